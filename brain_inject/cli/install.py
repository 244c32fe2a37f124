"""`install` and `uninstall`."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import bank_settings
from brain_inject.cli.existing_notes import join_the_team, offer_existing_notes
from brain_inject.cli.index import finish_setup
from brain_inject.cli.terminal import echo, warn
from brain_inject.errors import NoBankError, UsageError
from brain_inject.harnesses.base import Harness
from brain_inject.harnesses.letta import agent_at_work
from brain_inject.harnesses.table import HARNESSES
from brain_inject.system.git import is_tracked
from brain_inject.system.home import Home

_HARNESS_NAMES = ", ".join(HARNESSES)
_LETTA_ID = re.compile(r"agent-[\w-]{1,100}", re.ASCII)


def install(
    harness: Annotated[str, typer.Argument(help=f"One of {_HARNESS_NAMES}.")],
    *,
    letta_agent: Annotated[
        str | None,
        typer.Option(
            "--agent",
            metavar="ID",
            help="The Letta agent to bind to the bank.",
            show_default="the last to have worked here",
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--bank",
            metavar="FOLDER",
            help="The folder that holds .brain, or is to get one.",
            show_default="this project",
        ),
    ] = None,
    everywhere: Annotated[
        bool | None,
        typer.Option(
            help="Read the notes that you keep for all projects.", show_default="not for Letta"
        ),
    ] = None,
) -> None:
    """Give a harness recall from this project's bank, making one if need be. Safe to repeat.

    brain-inject install codex

    brain-inject install letta --agent agent-1234 --bank ~/agents/builder
    """
    chosen, home = _find_harness(harness, letta_agent), Home.find()
    registry = Registry(home)
    if folder and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder; make it first, or leave out --bank")
    known = _agent_at(registry, folder or Path.cwd())
    if folder and known and not folder.samefile(known.root):
        known = None
    if harness == "letta" and not letta_agent and not (known and known.letta):
        letta_agent = _guess_letta_agent(registry)
    agent = registry.register(folder or Path(known.root if known else "."))
    if harness == "letta" and not known:
        registry.set_everywhere(agent, on=False)
    if not known:
        agent = join_the_team(agent, home)
    bank_settings(home, agent)
    file = install_hooks(chosen, agent, home)
    if letta_agent:
        _bind(letta_agent, agent, registry)
    if everywhere is not None:
        readers = [letta_agent] if letta_agent else agent.letta if harness == "letta" else ()
        registry.set_everywhere(agent, readers, on=everywhere)
    finish_setup(agent := registry.find(Path(agent.root)), home)
    if harness == "letta":
        echo(f"  Read by {', '.join(agent.letta)}")
    echo(f"  Hooks   {file}")
    if harness != "letta":
        offer_existing_notes(agent, home, harness, ask=not known)
    echo(f"\n{chosen.next_step}")


def install_hooks(harness: Harness, agent: Agent, home: Home) -> Path:
    """Install a harness's hooks, and warn if that has changed a file that git tracks."""
    file = harness.install(agent, home)
    for each in filter(is_tracked, harness.files_in_project(agent)):
        warn(f"warning: git tracks {each}, which now names this machine's paths; do not commit it")
    return file


def uninstall(
    harness: Annotated[
        str | None, typer.Argument(help=f"One of {_HARNESS_NAMES}.", show_default="all")
    ] = None,
    *,
    letta_agent: Annotated[
        str | None, typer.Option("--agent", metavar="ID", help="Unbind only this Letta agent.")
    ] = None,
) -> None:
    """Take our hooks out of this project. The fragments stay."""
    if harness is None and letta_agent is not None:
        harness = "letta"
    chosen = HARNESSES if harness is None else {harness: _find_harness(harness, letta_agent)}
    registry = Registry(Home.find())
    if letta_agent:
        HARNESSES["letta"].uninstall(agent := _agent_bound_to(letta_agent, registry))
        echo(f"{letta_agent} no longer reads {agent.fragments}.")
        return
    # A copied project has hooks, but is not registered.
    nobody = Agent(id="none", name="", root=str(Path.cwd()), data=Home.find().data)
    agent = _agent_at(registry, Path.cwd()) or nobody
    removed, problems = [], []
    for name, each in chosen.items():
        try:
            if each.uninstall(agent):
                removed.append(name)
        except (UsageError, OSError) as error:  # one broken file must not keep the others' hooks in
            problems.append(str(error))
    if removed:
        echo(
            f"Removed the hooks of {', '.join(removed)}. Your fragments stay in {agent.fragments}."
        )
    if problems:
        raise UsageError("; ".join(problems))
    if not removed:
        echo("There were no hooks of ours here.")


def _find_harness(name: str, letta_agent: str | None) -> Harness:
    if name not in HARNESSES:
        raise UsageError(f"there is no harness {name!r}; choose one of {_HARNESS_NAMES}")
    if letta_agent is not None and name != "letta":
        raise UsageError(f"--agent names a Letta agent; leave it out for {name}")
    if letta_agent is not None and not _LETTA_ID.fullmatch(letta_agent):
        raise UsageError(
            f"{letta_agent!r} is not a Letta agent's id, which starts with `agent-`;"
            " `letta agents list` shows them"
        )
    return HARNESSES[name]


def _agent_at(registry: Registry, folder: Path) -> Agent | None:
    with suppress(NoBankError):
        return registry.find(folder)
    return None


def _bind(letta_agent: str, agent: Agent, registry: Registry) -> None:
    if (previous := registry.bound_to(letta_agent)) and previous.id != agent.id:
        warn(f"{letta_agent} no longer reads {previous.fragments}.")
    registry.bind(letta_agent, agent)


def _guess_letta_agent(registry: Registry) -> str:
    """Return the last Letta agent to have worked here. Refuse one that is bound to a bank."""
    name = agent_at_work(Path.cwd())
    if not name or not _LETTA_ID.fullmatch(name):
        raise UsageError(
            "no Letta agent has worked in this folder; name one with --agent ID"
            " (`letta agents list` shows the ids)"
        )
    if owner := registry.bound_to(name):
        raise UsageError(f"{name} reads {owner.fragments}; to move it, pass --agent {name}")
    return name


def _agent_bound_to(letta_agent: str, registry: Registry) -> Agent:
    """Return the agent that a Letta agent is bound to, with no other Letta agent listed."""
    if not (agent := registry.bound_to(letta_agent)):
        raise UsageError(
            f"{letta_agent} is bound to no bank; check the id with `letta agents list`"
        )
    return replace(agent, letta=(letta_agent,))
