"""`init` and `uninstall`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from brain_inject._agent import Agent, Registry
from brain_inject._home import Home
from brain_inject._settings import bank_settings, user_settings
from brain_inject.cli._index import bring_up_to_date
from brain_inject.cli._terminal import counted, say, this_agent, warn
from brain_inject.daemon._client import Client
from brain_inject.errors import NoBankError

_NEXT = """
Next:
  Add a note      brain-inject remember "Deploys need the VPN; without it ssh just hangs."
                  or drop Markdown files into .brain/fragments
  Try a search    brain-inject search "ssh hangs"
  Then work in Claude Code as usual. A note surfaces when the conversation comes near it."""


def init(
    name: Annotated[
        str | None, typer.Option(help="The agent's name; the folder's by default.")
    ] = None,
) -> None:
    """Make this project's bank and install the Claude Code hooks. Safe to repeat."""
    from brain_inject.harnesses import HARNESSES

    home = Home.find()
    agent = Registry(home).register(Path.cwd(), name)
    bank_settings(home, agent)
    hooks = HARNESSES["claude-code"].install(agent, home)
    fetch_model(home)
    bank = bring_up_to_date(Client(home, Path(agent.root)))
    say(f"{agent.name} is ready.", bold=True)
    say(f"  Bank    {agent.fragments} ({counted(bank.fragments, 'fragment')})")
    say(f"  Hooks   {hooks}")
    say(_NEXT)


def uninstall() -> None:
    """Take our hooks out of this project. The fragments stay."""
    from brain_inject.harnesses import HARNESSES

    agent = Agent("", "", str(Path.cwd()))  # a moved project has hooks, but is not registered
    with suppress(NoBankError):
        agent = this_agent()
    if HARNESSES["claude-code"].uninstall(agent):
        say(f"Removed the hooks. Your fragments stay in {agent.fragments}.")
    else:
        say("There were no hooks of ours here.")


def fetch_model(home: Home) -> None:
    """Download the model here rather than in the daemon, so that the person sees its progress."""
    from fragments_indexer import Embedder, ModelUnavailableError

    try:
        Embedder(user_settings(home).model, home.models).load()
    except ModelUnavailableError:
        warn("The model could not be fetched now; the daemon will keep trying.")
