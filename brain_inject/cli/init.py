"""`init`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import bank_settings
from brain_inject.cli.importing import print_importable
from brain_inject.cli.index import finish_setup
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
) -> None:
    """Make this project's bank and install the Claude Code hooks. Safe to repeat."""
    home = Home.find()
    agent = Registry(home).register(Path.cwd(), name)
    bank_settings(home, agent)
    write_launcher(agent, home)
    hooks_status = HARNESSES["claude-code"].install(agent, home) if hooks else "left as they were"
    mcp_status = _offer_mcp(agent, home, wanted=mcp, ask=hooks)
    finish_setup(agent, home)
    echo(f"  Hooks   {hooks_status}")
    echo(f"  MCP     {mcp_status}")
    print_importable(agent, home)
    _point_to_learn(agent, home)
    echo(_NEXT_STEPS)


def _point_to_learn(agent: Agent, home: Home) -> None:
    from brain_inject.harnesses.conversations import find_conversations

    found = find_conversations(agent, Registry(home))
    if found and not agent.paths.learning.exists():
        echo(f"\nTurn the corrections in {counted(len(found), 'past conversation')} into notes:")
        echo("  brain-inject learn")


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
