"""`erase`."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank import identity
from brain_inject.bank.agent import Agent
from brain_inject.bank.caches import caches_of
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import user_settings
from brain_inject.cli.terminal import echo, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.harnesses.claude_code.plugin import remove_launcher
from brain_inject.harnesses.table import HARNESSES
from brain_inject.history.recall_log import RecallLog
from brain_inject.system.daemon_lock import stop_daemon
from brain_inject.system.home import Home


def erase(
    name: Annotated[
        str | None, typer.Argument(help="Its name or id.", show_default="this project's")
    ] = None,
    *,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete, for good, all that this machine keeps of an agent. The team's notes stay.

    brain-inject erase old-shop
    """
    home = Home.find()
    registry = Registry(home)
    agent = _named(name or this_agent().id, registry)
    what = (
        f"the private notes, store, feedback, learning and indexes of {agent.name} ({agent.root})"
    )
    if not (yes or sys.stdin.isatty()):
        raise UsageError(f"this would delete {what}; add --yes if you mean it")
    if not yes:
        typer.confirm(f"Delete {what} for good?", abort=True)
    if is_there := identity.is_in_place(agent):
        agent = registry.find(Path(agent.root))  # which takes an old bank's data out of it
    for harness in HARNESSES.values() if is_there else [HARNESSES["letta"]]:
        harness.uninstall(agent)
    identity.unmark(agent)  # so that no hook brings it back to life meanwhile
    stop_daemon(home)
    _delete_files(agent, home)
    with registry.editing() as agents:
        agents.pop(agent.id, None)
    echo(f"Erased {agent.name}.")
    with suppress(UsageError):
        if user_settings(home).store_url:
            warn(f"Its entries on your PostgreSQL server stay, under the agent {agent.id}.")


def _named(name: str, registry: Registry) -> Agent:
    found = [each for each in registry.agents().values() if name in (each.id, each.name, each.root)]
    if len(found) > 1:
        choices = ", ".join(f"{each.id} ({each.root})" for each in found)
        raise UsageError(f"{name!r} fits {len(found)} agents; give one's id: {choices}")
    if not found:
        raise UsageError(f"there is no agent {name!r}; `doctor` lists those whose project is gone")
    return found[0]


def _delete_files(agent: Agent, home: Home) -> None:
    from brain_inject.store.access_tokens import AccessTokens

    AccessTokens(home).revoke(agent.id)
    remove_launcher(agent, home)
    log = RecallLog(home, agent).file
    for file in log.parent.glob(f"{log.name}*"):
        file.unlink()
    for folder in (*caches_of(home, agent.id), agent.paths.outbox, agent.paths.private):
        if folder.exists():
            shutil.rmtree(folder)
