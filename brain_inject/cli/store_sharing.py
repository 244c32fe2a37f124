"""`serve`, and the `store` commands that concern other agents, machines and back ends."""

import logging
import re
import sys
from contextlib import suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Annotated, cast

import msgspec
import typer

from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Scope, user_settings
from brain_inject.cli.store import AnyScope, Owner, Prefix, app, open_store
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, warn
from brain_inject.errors import UsageError
from brain_inject.protocol import operations
from brain_inject.store.access_tokens import AccessTokens
from brain_inject.store.entries import SCOPES
from brain_inject.store.export import pack, unpack
from brain_inject.store.requests import Restore
from brain_inject.system.files import replace_file
from brain_inject.system.home import Home
from brain_inject.text.printing import counted

__all__ = ["app", "serve"]

team = typer.Typer(no_args_is_help=True, help="Say which agents may read each other's entries.")
app.add_typer(team, name="team")

TeamName = Annotated[str, typer.Argument(metavar="TEAM", help="The team's name.")]
Members = Annotated[
    list[str] | None,
    typer.Argument(help="Project folders, or agents' ids. The default is this project."),
]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 7411,
) -> None:
    """Open the store's routes on TCP until this is stopped. Every request needs a token.

    brain-inject store token && brain-inject serve
    """
    from brain_inject.store.client.connection import serve_on_port

    if host not in ("127.0.0.1", "::1", "localhost"):
        warn("Tokens and entries travel unencrypted; beyond a private network, add a TLS proxy.")
    with suppress(KeyboardInterrupt):
        for bound_port in serve_on_port(Home.find(), host, port):
            echo(f"Serving the store at http://{f'[{host}]' if ':' in host else host}:{bound_port}")


@app.command()
def status(*, as_json: JsonFlag = False) -> None:
    """Show where this project's entries are kept, and how many there are."""
    found = bank_client().call(operations.STORE_STATUS, None)
    if as_json:
        print_json(found)
        return
    if found.place is None:
        echo("No store yet. The first write makes one.")
        return
    echo(found.place, bold=True)
    for scope in SCOPES:
        echo(f"{scope:<9}{found.entries.get(scope, 0):>9,}")
    if found.unembedded:
        echo(f"{counted(found.unembedded, 'passage')} can be found only by keyword so far.")


@app.command()
def watch(
    scope: AnyScope = None,
    prefix: Prefix = "",
    owner: Owner = None,
    after: Annotated[str | None, typer.Option(help="Go on from the event with this id.")] = None,
) -> None:
    """Print the team's writes, deletes and expiries as they happen, one line of JSON each.

    brain-inject store watch episodic --prefix call_8291:
    """
    notices = BufferingHandler(sys.maxsize)  # held back, since scripts read the first line
    logging.getLogger("brain_inject.store").addHandler(notices)
    with suppress(KeyboardInterrupt), open_store() as store:
        scope_filter = cast("Scope | None", scope)
        with store.subscribe(scope_filter, prefix=prefix, owner=owner, after=after) as events:
            warn(f"Watching from {events.last_id}")
            for notice in notices.buffer:
                warn(f"warning: {notice.getMessage()}")
            for event in events:
                typer.echo(msgspec.json.encode(event))


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="The default is stdout.")] = None,
) -> None:
    """Write out all of this agent's entries, as JSON Lines."""
    with open_store() as store:
        entries = store.list()
    if file is None or str(file) == "-":
        sys.stdout.buffer.write(pack(entries))
    elif file.exists() and not file.is_file():
        raise UsageError(f"{file} is not a plain file; leave it out to write to stdout")
    else:
        replace_file(file, pack(entries), mode=0o600)  # as private as the store
    warn(f"Entries exported: {len(entries):,}")


@app.command("import")
def import_entries(
    file: Annotated[Path | None, typer.Argument(help="An export. The default is stdin.")] = None,
) -> None:
    """Take in an export. Of two entries with one key, the one written later stays."""
    imported = total = 0
    source = sys.stdin.buffer if file is None or str(file) == "-" else file.open("rb")
    with source as export, open_store() as store:
        for batch in Restore.in_batches(unpack(export)):
            imported += store.restore(batch.entries)
            total += len(batch.entries)
    echo(f"Entries imported: {imported:,}; expired or already here: {total - imported:,}")


@app.command()
def token(
    agent: Annotated[
        str, typer.Argument(help="A project folder, or an agent's id.", show_default="this project")
    ] = ".",
    *,
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw all its tokens.")] = False,
) -> None:
    """Print a new token with which an agent can use `brain-inject serve`."""
    tokens = AccessTokens(Home.find())
    if revoke:
        echo(f"Revoked {counted(tokens.revoke(_agent_id(agent)), 'token')}")
    else:
        echo(tokens.issue(_agent_id(agent)))


@team.command("add")
def add_members(name: TeamName, agents: Members = None) -> None:
    """Put agents in a team, which is made if it is new.

    brain-inject store team add calls ~/transcriber ~/sentiment
    """
    from brain_inject.store.teams import change_team

    change_team(Home.find(), name, joining=[_agent_id(agent) for agent in agents or ["."]])
    list_teams()


@team.command("remove")
def remove_members(name: TeamName, agents: Members = None) -> None:
    """Take agents out of a team."""
    from brain_inject.store.teams import change_team

    change_team(Home.find(), name, leaving=[_agent_id(agent) for agent in agents or ["."]])
    list_teams()


@team.command("list")
def list_teams(*, as_json: JsonFlag = False) -> None:
    """Show each team's agents, with their ids."""
    home = Home.find()
    if as_json:
        print_json(user_settings(home).teams)
        return
    known = {agent.id: f"{agent.name}  {agent.root}" for agent in Registry(home).agents().values()}
    for each in user_settings(home).teams:
        echo(each.name, bold=True)
        for agent in each.agents:
            echo(f"  {agent}  {known.get(agent, '(not on this machine)')}")


def _agent_id(agent: str) -> str:
    if re.fullmatch("[0-9a-f]{32}", agent):
        return agent
    if not Path(agent).is_dir():
        raise UsageError(f"{agent!r} is neither a project folder nor an agent's id")
    return Registry(Home.find()).find(Path(agent)).id
