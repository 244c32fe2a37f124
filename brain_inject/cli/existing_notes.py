"""What `init` and `install` do about collections: join the team's, and offer those they find."""

import shlex
import sys
from pathlib import Path

import typer

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.registry import Registry
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.terminal import echo, warn
from brain_inject.errors import UsageError
from brain_inject.harnesses.instructions import Instructions
from brain_inject.harnesses.table import HARNESSES
from brain_inject.protocol.client import Client
from brain_inject.system.home import Home
from brain_inject.text.printing import counted


def join_the_team(agent: Agent, home: Home) -> Agent:
    """Add the collections that the team lists, and give the agent with them."""
    from brain_inject.bank.collections import join_team_collections

    try:
        refused = join_team_collections(home, agent)
    except UsageError as error:
        refused = [str(error)]
    for line in refused:
        warn(f"warning: {line}")
    joined = Registry(home).find(Path(agent.root))
    for each in joined.collections:
        if each not in agent.collections:
            echo(f"Added the team's collection {each.name}: {each.path}")
    return joined


def offer_existing_notes(agent: Agent, home: Home, harness: str, *, ask: bool) -> None:
    """Name the notes that are there already. On a terminal, offer to add them all."""
    from brain_inject.importing.finding import find_notes

    in_use = {harness, *(name for name, each in HARNESSES.items() if each.files_in_project(agent))}
    loaded = [Instructions(agent, harness=name) for name in in_use]
    if not (found := list(find_notes(agent, _auto_memory(agent, home), loaded))):
        return
    echo("\nNotes that are here already. As collections, they stay where they are, and up to date:")
    for each in found:
        is_near = each.folder.is_relative_to(Path.cwd())
        folder = each.folder.relative_to(Path.cwd()) if is_near else each.folder
        glob = ["--glob", each.glob] if each.glob else []
        options = shlex.join([str(folder), "--name", each.name, "--tier", OWN, *glob])
        echo(f"  {counted(each.count, 'note'):10} brain-inject collection add {options}")
    if ask and sys.stdin.isatty() and typer.confirm("Add them all?", default=True):
        from brain_inject.bank.collections import add_collection
        from brain_inject.bank.team_collections import share

        for each in found:
            try:
                share(agent, [add_collection(home, agent, each.folder, each.name, OWN, each.glob)])
            except UsageError as error:
                warn(f"warning: {error}")
        bring_up_to_date(Client(home, Path(agent.root)))


def _auto_memory(agent: Agent, home: Home) -> Path | None:
    from brain_inject.harnesses.claude_code.past import auto_memory

    if any((each / "imported" / "auto-memory").is_dir() for each in agent.notes.folders):
        return None
    try:
        return auto_memory(agent, Registry(home))
    except (UsageError, OSError) as error:
        warn(str(error))
        return None
