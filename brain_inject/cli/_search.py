"""`search`, and the filters that it shares with `list`."""

import datetime as dt
import textwrap
from typing import Annotated, Literal

import typer

from brain_inject._agent import BRAIN
from brain_inject._messages import Hit, Query
from brain_inject.cli._terminal import JsonFlag, say, say_json, this_agent, this_bank, warn
from brain_inject.errors import UsageError

_SNIPPET_CHARS = 280
_INDENT = " " * 6
_MOST_HITS = 1000

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
"""The command line with this command alone."""
app.callback()(lambda: None)


def day(text: str) -> dt.date:
    """Read a date of the command line."""
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a date; write it as YYYY-MM-DD") from None


Tiers = Annotated[
    list[str] | None,
    typer.Option("--tier", help="A tier, or `all`; may be repeated.", show_default=BRAIN),
]
Collections = Annotated[
    list[str] | None, typer.Option("--collection", "-c", help="A collection; may be repeated.")
]
Buckets = Annotated[
    list[str] | None, typer.Option("--bucket", help="A subfolder; repeat it for any of several.")
]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A tag; repeat it to need them all.")]
Since = Annotated[
    dt.date | None, typer.Option(parser=day, metavar="YYYY-MM-DD", help="Dated this day or later.")
]
Until = Annotated[
    dt.date | None, typer.Option(parser=day, metavar="YYYY-MM-DD", help="Dated up to this day.")
]
FilesFlag = Annotated[bool, typer.Option("--files", help="Print only each file's absolute path.")]


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="A question, some words or an error message.")],
    *,
    limit: Annotated[int, typer.Option("-n", help="The most results.")] = 5,
    every: Annotated[bool, typer.Option("--all", help="Up to 1,000 results.")] = False,
    min_score: Annotated[float, typer.Option(help="The least score, from 0 to 1.")] = 0.0,
    mode: Annotated[
        Literal["hybrid", "keyword", "vector"], typer.Option(help="What to search by.")
    ] = "hybrid",
    tiers: Tiers = None,
    collections: Collections = None,
    buckets: Buckets = None,
    tags: Tags = None,
    since: Since = None,
    until: Until = None,
    passages: Annotated[
        bool, typer.Option("--passages", help="Rank passages; a fragment may come more than once.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Print whole fragments.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show what made each score.")] = False,
    files: FilesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Search this project's fragments by meaning and by keyword.

    brain-inject search "why do deploys hang" -n 3
    brain-inject search ECONNRESET --mode keyword --tier all --files
    """
    if files and (as_json or full or explain):
        raise UsageError("--files prints only paths; leave out --json, --full and --explain")
    asked = Query(
        query,
        tiers=tiers_meant(tiers, collections),
        limit=_MOST_HITS if every else limit,
        min_score=min_score,
        mode=mode,
        collections=tuple(collections or ()),
        buckets=tuple(buckets or ()),
        tags=tuple(tags or ()),
        since=since,
        until=until,
        passages=passages,
        full=full,
    )
    hits = this_bank().call("search", asked, list[Hit])
    if as_json:
        say_json(hits)
    elif not hits:
        warn("Nothing matches.")
    elif files:
        say_files([(hit.collection, hit.path) for hit in hits])
    else:
        for hit in hits:
            _show(hit, uncut=full or passages, explain=explain)


def tiers_meant(tiers: list[str] | None, collections: list[str] | None) -> tuple[str, ...]:
    """A collection that is named is found in whichever tier it is."""
    return tuple(tiers or (() if collections else [BRAIN]))


def say_files(fragments: list[tuple[str, str]]) -> None:
    """Print the file of each collection and path, once."""
    agent = this_agent()
    folders = {BRAIN: str(agent.fragments)} | {each.name: each.path for each in agent.collections}
    for collection, path in dict.fromkeys(fragments):
        say(f"{folders[collection]}/{path}")


def _show(hit: Hit, *, uncut: bool, explain: bool) -> None:
    say(f"{hit.score:.2f}  {hit.title}", bold=True)
    say(f"{_INDENT}{hit.address}", dim=True)
    if explain:
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in hit.explanation.items())
        cosine = "no vectors" if hit.similarity is None else f"similarity {hit.similarity:.2f}"
        say(f"{_INDENT}{parts} ({cosine})", dim=True)
    if uncut:
        say(textwrap.indent(hit.text, _INDENT) + "\n")
    else:
        snippet = " ".join(hit.text.split())
        if len(snippet) > _SNIPPET_CHARS:  # text without spaces is cut too, not dropped
            snippet = f"{snippet[:_SNIPPET_CHARS].rstrip()}…"
        say(textwrap.fill(snippet, 96, initial_indent=_INDENT, subsequent_indent=_INDENT) + "\n")
