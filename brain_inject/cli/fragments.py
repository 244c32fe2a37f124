"""`list`, `show`, `walk` and `forget`."""

import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank import forget as forgetting
from brain_inject.bank.agent import ALL
from brain_inject.cli.index import request_reindex
from brain_inject.cli.reading import read_notes
from brain_inject.cli.terminal import JsonFlag, echo, print_json, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.protocol import operations, search_options
from brain_inject.protocol.browsing import Selection, Walk
from brain_inject.system.files import true_path

_MAX_ADDRESS_WIDTH = 60
_WALK_DEFAULTS = Walk("")


def list_fragments(
    *,
    tiers: search_options.Tiers = None,
    collections: search_options.Collections = None,
    buckets: search_options.Buckets = None,
    tags: search_options.Tags = None,
    since: search_options.Since = None,
    until: search_options.Until = None,
    forgotten: Annotated[
        bool, typer.Option("--forgotten", help="List what `forget --undo` can put back.")
    ] = False,
    files: search_options.FilesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List fragments.

    brain-inject list --bucket decisions --since 2026-01-01
    """
    if files and as_json:
        raise UsageError("--files prints only paths; leave out --json")
    if forgotten:
        if tiers or collections or buckets or tags or since or until or files:
            raise UsageError("--forgotten takes no other option but --json")
        _list_forgotten(as_json=as_json)
        return
    selection = Selection(
        tiers=search_options.tiers_meant(tiers, collections),
        collections=tuple(collections or ()),
        buckets=tuple(buckets or ()),
        tags=tuple(tags or ()),
        since=since,
        until=until,
    )
    listed = read_notes(operations.LIST, selection)
    if as_json:
        print_json(listed)
    elif not listed:
        warn("There are no such fragments.")
    elif files:
        echo("\n".join(search_options.files_of(listed, this_agent())))
    else:
        width = min(max(len(each.address) for each in listed), _MAX_ADDRESS_WIDTH)
        for each in listed:
            labels = "".join(f" #{tag}" for tag in each.tags)
            labels += f"  [{each.audience}]" if each.audience else ""
            echo(f"{each.address:{width}}  {each.date or ''!s:10}  {each.title}{labels}")


def show(
    fragment: Annotated[str, typer.Argument(help="Its address, its file or just its name.")],
    *,
    first: Annotated[int, typer.Option("--from", min=1, help="The first line to print.")] = 1,
    lines: Annotated[int | None, typer.Option("-l", min=1, help="The most lines.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a fragment.

    brain-inject show pitfalls/migrations-hang.md
    """
    shown = read_notes(operations.SHOW, resolve_name(fragment))
    text = "\n".join(shown.text.split("\n")[first - 1 :][:lines])
    if as_json:
        print_json(replace(shown, text=text))
    else:
        if shown.audience not in (None, "team") or (shown.audience and sys.stdout.isatty()):
            warn(f"{shown.address} ({shown.audience}): {shown.file}")  # stdout is the file alone
        echo(text.removesuffix("\n"))


def walk(
    start: Annotated[str, typer.Argument(help="A fragment, or else a query.")],
    *,
    depth: Annotated[int, typer.Option(help="How many steps to go.")] = _WALK_DEFAULTS.depth,
    near: Annotated[
        int, typer.Option(help="The most neighbours of each fragment; 0 follows only links.")
    ] = _WALK_DEFAULTS.near,
    min_similarity: Annotated[
        float, typer.Option(help="The least cosine similarity of a neighbour.")
    ] = _WALK_DEFAULTS.min_similarity,
    limit: Annotated[int, typer.Option("-n", help="The most fragments.")] = _WALK_DEFAULTS.limit,
    tiers: Annotated[
        list[str] | None,
        typer.Option("--tier", help="A tier to keep to; may be repeated.", show_default=ALL),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Go along links and nearest neighbours, and draw the tree.

    brain-inject walk "how orders are paid" --depth 3
    """
    request = Walk(
        resolve_name(start),
        tiers=tuple(tiers or [ALL]),
        depth=depth,
        near=near,
        min_similarity=min_similarity,
        limit=limit,
    )
    trail = read_notes(operations.WALK, request)
    if as_json:
        print_json(trail)
    elif trail.steps:
        echo(str(trail))
    else:
        warn("Nothing matches.")


def forget(
    fragment: Annotated[
        str | None, typer.Argument(help="Its path in the bank, or its file.")
    ] = None,
    *,
    undo: Annotated[
        bool, typer.Option("--undo", help="Put it back; without a name, the last one forgotten.")
    ] = False,
) -> None:
    """Take a fragment out of the bank, recoverably.

    brain-inject forget decisions/old-queue.md
    brain-inject forget --undo
    """
    agent, name = this_agent(), fragment and resolve_name(fragment)
    if undo:
        echo(f"Restored {forgetting.restore(agent, name)}")
    elif name:
        gone = forgetting.forget(agent, name)
        path, where = gone.path, " in all your projects" * (gone.audience == "everywhere")
        argument = shlex.quote(f"brain:{path}" if path.startswith("-") else path)
        echo(f"Forgot {path}{where}. To put it back: brain-inject forget --undo {argument}")
    else:
        raise UsageError("name the fragment to forget; `brain-inject list` gives the names")
    request_reindex()


def _list_forgotten(*, as_json: bool) -> None:
    forgotten = forgetting.forgotten(this_agent())
    if as_json:
        print_json(forgotten)
    elif not forgotten:
        warn("Nothing has been forgotten.")
    else:
        for each in forgotten:
            whose = "" if each.audience == "team" else f" ({each.audience})"
            echo(f"{each.when.astimezone():%Y-%m-%d %H:%M}  {each.path}{whose}")


def resolve_name(name: str) -> str:
    """Make a path from the current folder absolute, unless it is an address in the bank too."""
    agent = this_agent()
    folders = [*agent.notes.folders, *(Path(each.path) for each in agent.collections)]
    with suppress(OSError):  # a query may be too long for a file's name
        file = true_path(Path(name).parent) / Path(name).name
        is_path = name.startswith(("/", ".")) or (
            file.is_file() and not agent.notes.file_of(name).is_file()
        )
        if is_path and any(file.is_relative_to(folder) for folder in folders):
            return str(file)
    return name
