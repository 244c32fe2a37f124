"""`init`."""

import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.project_files import add_readme
from brain_inject.bank.registry import Registry
from brain_inject.bank.restoring import possible_predecessors, restore_agent
from brain_inject.bank.settings import bank_settings
from brain_inject.cli.existing_notes import join_the_team, offer_existing_notes
from brain_inject.cli.index import finish_setup
from brain_inject.cli.install import install_hooks
from brain_inject.cli.terminal import echo
from brain_inject.harnesses.claude_code import mcp_server
from brain_inject.harnesses.claude_code.plugin import write_launcher
from brain_inject.harnesses.table import HARNESSES
from brain_inject.system.home import Home
from brain_inject.text.printing import counted

_NEXT_STEPS = """
Next:
  Add a note      brain-inject remember "Deploys need the VPN; without it ssh just hangs."
                  or drop Markdown files into .brain/fragments
  Try a search    brain-inject search "ssh hangs"
  Then work in Claude Code as usual. A note surfaces when the conversation comes near it."""


def init(
    name: Annotated[
        str | None, typer.Option(help="The agent's name; the folder's by default.")
    ] = None,
    *,
    hooks: Annotated[
        bool, typer.Option(help="Install the hooks. With the plugin they are not needed.")
    ] = True,
    mcp: Annotated[
        bool | None,
        typer.Option(help="Register the MCP server with Claude Code.", show_default="ask"),
    ] = None,
    everywhere: Annotated[
        bool | None,
        typer.Option(help="Read the notes that you keep for all projects.", show_default="yes"),
    ] = None,
    restore: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Take up the agent whose private folder this is."),
    ] = None,
) -> None:
    """Make this project's bank and install the Claude Code hooks. Safe to repeat."""
    registry = Registry(home := Home.find())
    if restore:
        restore_agent(home, Path.cwd(), restore.expanduser())
    known, predecessors = registry.agents(), possible_predecessors(registry, Path.cwd())
    agent = registry.register(Path.cwd(), name)
    if everywhere is not None:
        registry.set_everywhere(agent, on=everywhere)
    if agent.id in known and not agent.main_root:
        _share_with_team(agent)
    agent = join_the_team(agent, home)
    bank_settings(home, agent)
    write_launcher(agent, home)
    hooks_status = (
        install_hooks(HARNESSES["claude-code"], agent, home) if hooks else "left as they were"
    )
    for harness in HARNESSES.values():
        if hooks and harness.was_cleaned_away(agent):
            hooks_status = f"{hooks_status}, {install_hooks(harness, agent, home)}"
    mcp_status = _offer_mcp(agent, home, wanted=mcp, ask=hooks)
    finish_setup(agent, home)
    echo(f"  Hooks   {hooks_status}")
    echo(f"  MCP     {mcp_status}")
    if agent.id not in known:
        _point_to_predecessors(predecessors)
    offer_existing_notes(agent, home, "claude-code", ask=agent.id not in known)
    _point_to_conversations(agent, registry)
    echo(_NEXT_STEPS)


def _share_with_team(agent: Agent) -> None:
    """Write, for a bank of an earlier release, what teammates need in order to join."""
    from brain_inject.bank.team_collections import share

    if agent.paths.format.exists() and not agent.paths.collections.exists():
        share(agent, agent.collections)
    add_readme(agent.paths)


def _point_to_predecessors(agents: Iterable[Agent]) -> None:
    for each in agents:
        echo(f"\nThis is a new agent. To go on here with the one that has worked in {each.root}:")
        echo(f"  brain-inject init --restore {shlex.quote(str(each.paths.private))}")


def _point_to_conversations(agent: Agent, registry: Registry) -> None:
    from brain_inject.harnesses.conversations import find_conversations

    found = find_conversations(agent, registry)
    if found and not agent.paths.learning.exists():
        echo(f"\nTurn the corrections in {counted(len(found), 'past conversation')} into notes:")
        echo("  brain-inject learn")
    if not agent.keeps_sessions and (count := sum(f.harness == "claude-code" for f in found)):
        echo(f"\nMake {counted(count, 'past conversation')} searchable:")
        echo("  brain-inject import --sessions")


def _offer_mcp(agent: Agent, home: Home, *, wanted: bool | None, ask: bool) -> str:
    """Register the MCP server if that is wanted, and return its status for printing."""
    registered = mcp_server.is_registered(agent)
    if wanted is None and not registered and ask and sys.stdin.isatty() and shutil.which("claude"):
        question = "Give Claude Code tools to search and save notes (MCP)?"
        wanted = typer.confirm(question, default=True)
    if wanted:
        mcp_server.register(agent, home)
    if wanted or registered:
        return "registered with Claude Code"
    return "`brain-inject init --mcp` gives Claude Code tools to search and save notes"
