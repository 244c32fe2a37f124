"""`store ...`: the commands that read and change entries."""

import json
import os
import sys
from typing import Annotated, Any, cast

import msgspec
import typer

from brain_inject.bank.outbox import LEFT_FOR_DAEMON, leave_request
from brain_inject.bank.settings import Scope
from brain_inject.cli.terminal import JsonFlag, echo, print_json, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.protocol.client import SandboxError
from brain_inject.store import Entry, Status, Store
from brain_inject.store.entry_text import text_of
from brain_inject.store.limits import MAX_REQUEST_BYTES, MAX_VALUE_DEPTH
from brain_inject.store.requests import DEFAULT_BUDGET, Write

app = typer.Typer(
    no_args_is_help=True, help="Structured memory: tasks, working, graph, semantic and episodic."
)

_SCOPE_HELP = "tasks, working, graph, semantic or episodic."

ScopeName = Annotated[str, typer.Argument(help=_SCOPE_HELP)]
AnyScope = Annotated[str | None, typer.Argument(help=f"{_SCOPE_HELP} The default is all.")]
Key = Annotated[str, typer.Argument(help="The entry's name in its scope.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A tag; may be repeated.")]
Prefix = Annotated[str, typer.Option(help="Only keys that begin with this.")]
Owner = Annotated[str | None, typer.Option(help="Whose entries: a teammate's name or id.")]
IfVersion = Annotated[
    int | None, typer.Option("--if-version", help="Only at this version; 0 means no entry.")
]
Session = Annotated[
    str | None,
    typer.Option(envvar="CLAUDE_CODE_SESSION_ID", help="The conversation, for working entries."),
]
Depth = Annotated[int, typer.Option(help="The most relationships to follow in a row.")]
LinkType = Annotated[str | None, typer.Option("--type", help="Follow only this type.")]


def open_store() -> Store:
    """Open this project's store, or the one that BRAIN_INJECT_URL and _TOKEN name."""
    if url := os.environ.get("BRAIN_INJECT_URL"):
        return Store(url=url, token=os.environ.get("BRAIN_INJECT_TOKEN"))
    return Store()


@app.command(context_settings={"ignore_unknown_options": True})  # so that VALUE can be -1
def write(
    scope: ScopeName,
    key: Key,
    value: Annotated[str, typer.Argument(help="JSON. `-` reads it from stdin.")],
    *,
    text: Annotated[bool, typer.Option("--text", help="VALUE is plain text.")] = False,
    tags: Tags = None,
    ttl: Annotated[float | None, typer.Option(help="Seconds until it expires.")] = None,
    session: Session = None,
    expected: IfVersion = None,
    owner: Owner = None,
) -> None:
    """Create or replace an entry, and print it.

    brain-inject store write semantic drew:updates --text "Drew wants updates short"

    brain-inject store write tasks migrate '{"title": "Move to Postgres", "status": "blocked"}'
    """
    value = _read_stdin() if value == "-" else value
    content = value if text else _parse_json(value)
    request = Write(scope, key, content, tuple(tags or ()), ttl, session, expected, owner)
    try:
        with open_store() as store:
            print_json(store.write(**msgspec.structs.asdict(request)))
    except SandboxError:
        if expected is not None:  # the caller must know whether it has won
            raise
        leave_request(this_agent(), "store-write", request)
        warn(LEFT_FOR_DAEMON)


@app.command()
def read(scope: ScopeName, key: Key, session: Session = None, owner: Owner = None) -> None:
    """Print an entry as JSON, or null."""
    with open_store() as store:
        print_json(store.read(cast("Scope", scope), key, session=session, owner=owner))


@app.command()
def delete(scope: ScopeName, key: Key, session: Session = None, expected: IfVersion = None) -> None:
    """Remove an entry."""
    with open_store() as store:
        found = store.delete(cast("Scope", scope), key, session=session, expected_version=expected)
    echo("deleted" if found else "no such entry")


@app.command("list")
def list_entries(
    scope: AnyScope = None,
    *,
    prefix: Prefix = "",
    tags: Tags = None,
    status: Annotated[
        str | None, typer.Option(help="Only tasks that are pending, in-progress, blocked or done.")
    ] = None,
    session: Session = None,
    owner: Owner = None,
    limit: Annotated[int | None, typer.Option("-n", help="The most entries.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List entries by scope and key.

    brain-inject store list tasks --status blocked
    """
    with open_store() as store:
        entries = store.list(
            cast("Scope | None", scope),
            prefix=prefix,
            tags=tags or (),
            status=cast("Status | None", status),
            session=session,
            owner=owner,
            limit=limit,
        )
    if as_json:
        print_json(entries)
    else:
        for entry in entries:
            echo(" ".join(f"{entry.scope} {entry.key}: {text_of(entry)[:100]}".split()))


@app.command()
def query(
    text: Annotated[str, typer.Argument(help="A question, or some words.")],
    *,
    budget: Annotated[int, typer.Option(help="The most tokens in the context.")] = DEFAULT_BUDGET,
    tags: Tags = None,
    scopes: Annotated[
        list[str] | None, typer.Option("--scope", help="Only this scope; may be repeated.")
    ] = None,
    session: Session = None,
    owner: Owner = None,
    as_json: JsonFlag = False,
) -> None:
    """Search the team's entries, and print a context that is ready for a prompt.

    brain-inject store query "how does Drew like updates" --budget 500
    """
    with open_store() as store:
        answer = store.query(
            text,
            budget=budget,
            tags=tags or (),
            scopes=cast("list[Scope]", scopes or []),
            session=session,
            owner=owner,
        )
    if as_json:
        print_json(answer)
    elif answer.context:
        echo(answer.context)
    else:
        warn("Nothing matches within the budget.")


@app.command()
def claim(key: Key, owner: Owner = None) -> None:
    """Take a pending task and print it. Exit 1 if another agent was first."""
    with open_store() as store:
        print_json(store.claim(key, owner=owner))


@app.command()
def end_session(session: Annotated[str, typer.Argument(help="The conversation's id.")]) -> None:
    """Delete a conversation's working entries. The hook does this by itself."""
    with open_store() as store:
        echo(f"deleted {store.end_session(session):,}")


@app.command()
def neighbours(
    entity: str,
    *,
    depth: Depth = 1,
    link_type: LinkType = None,
    owner: Owner = None,
    as_json: JsonFlag = False,
) -> None:
    """List the entities near one in the graph.

    brain-inject store neighbours "David Cohen" --depth 2
    """
    with open_store() as store:
        found = store.neighbours(entity, depth=depth, type=link_type, owner=owner)
    if as_json:
        print_json(found)
    else:
        for neighbour in found:
            echo(f"{neighbour.depth}  {neighbour.entity}  ({_format_relationship(neighbour.via)})")


@app.command()
def paths(
    start: str,
    end: str,
    *,
    depth: Depth = 3,
    link_type: LinkType = None,
    owner: Owner = None,
    as_json: JsonFlag = False,
) -> None:
    """List the chains of relationships between two entities, the shortest first."""
    with open_store() as store:
        found = store.paths(start, end, depth=depth, type=link_type, owner=owner)
    if as_json:
        print_json(found)
    else:
        for path in found:
            echo("; ".join(map(_format_relationship, path)))


def _format_relationship(entry: Entry) -> str:
    link = entry.relationship
    return f"{link.source} {link.type} {link.target}" if link else entry.key


def _read_stdin() -> str:
    content = sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)
    if len(content) > MAX_REQUEST_BYTES:
        raise UsageError("the value is over the limit of 1 MB")
    return content.decode(errors="surrogateescape")


def _parse_json(value: str) -> Any:
    try:
        return json.loads(value)
    except RecursionError:
        raise UsageError(f"the value is nested more than {MAX_VALUE_DEPTH} deep") from None
    except ValueError as error:
        raise UsageError(f"VALUE is not JSON ({error}); for plain text, add --text") from None
