"""`index` and `status`, and the functions with which other commands update the index."""

from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.embedding_model import (
    LANGUAGE_FIX,
    fetch_model,
    language_problem,
    switch_to_multilingual,
)
from brain_inject.bank.notices import take_notices
from brain_inject.bank.settings import bank_settings
from brain_inject.cli.daemon import describe_daemon
from brain_inject.cli.terminal import (
    JsonFlag,
    bank_client,
    echo,
    print_json,
    progress_bar,
    this_agent,
    warn,
)
from brain_inject.errors import DaemonError
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client, SandboxError
from brain_inject.protocol.status import BankStatus
from brain_inject.system.home import Home
from brain_inject.text.printing import counted


def index(
    *,
    multilingual: Annotated[
        bool,
        typer.Option(
            "--multilingual", help="First switch all your banks to a model for 50 languages."
        ),
    ] = False,
) -> None:
    """Bring the index up to date, and return when it is."""
    client = bank_client()
    if multilingual:
        switch_to_multilingual(client.home)
    bank = bring_up_to_date(client)
    echo(f"Indexed {counted(bank.fragments, 'fragment')} in {counted(bank.chunks, 'chunk')}.")


def status(*, as_json: JsonFlag = False) -> None:
    """Show what this project's bank holds and how the daemon is."""
    client = bank_client()
    settings = bank_settings(client.home, this_agent())
    daemon = client.call(operations.DAEMON_STATUS, 0)
    bank = client.call(operations.BANK_STATUS, None)
    if as_json:
        print_json({"bank": bank, "daemon": daemon, "settings": settings})
        return
    waiting = f", {bank.unembedded:,} awaiting vectors" if bank.unembedded else ""
    echo(f"Agent    {bank.name}", bold=True)
    echo(f"Bank     {Path(bank.folder)}")
    echo(f"Private  {bank.private_folder}")
    echo(
        f"Index    {counted(bank.fragments, 'fragment')}, {counted(bank.chunks, 'chunk')}{waiting}"
    )
    echo(f"Recall   {settings.strategy}, {settings.eagerness}, from {', '.join(settings.tiers)}")
    echo(f"Daemon   {describe_daemon(daemon)}")
    for problem in bank.problems:
        warn(f"warning: {problem}")


def finish_setup(agent: Agent, home: Home) -> None:
    """Fetch the model, index a new bank for the first time, and print that it is ready."""
    fetch_model(home, warn)
    bank = bring_up_to_date(Client(home, Path(agent.root)))
    for line in take_notices(agent):
        warn(line)
    echo(f"{agent.name} is ready.", bold=True)
    if agent.main_root:
        echo(f"  This worktree shares the agent of {agent.main_root}, with its own branch's notes.")
    echo(f"  Bank    {agent.fragments} ({counted(bank.fragments, 'fragment')})")
    echo(f"  Private {agent.paths.private}")


def request_reindex() -> None:
    """Ask the daemon to index changed files. If it is down, only warn: the next one rescans."""
    try:
        bank_client().call(operations.REFRESH, None)
    except SandboxError:
        pass  # the daemon outside sees the change by itself
    except DaemonError as error:
        warn(f"It is saved, but not indexed yet: {error}")


def bring_up_to_date(client: Client) -> BankStatus:
    """Index a bank, with a progress bar on a terminal, and warn of files that were left out."""
    from rich.progress import MofNCompleteColumn, Progress

    with progress_bar(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        task = progress.add_task("Indexing", total=None)
        client.call(operations.REFRESH, None)
        daemon = client.wait_for_model()
        while not (bank := client.call(operations.BANK_STATUS, None)).up_to_date:
            progress.update(task, total=bank.chunks, completed=bank.chunks - bank.unembedded)
    if bank.failure:
        raise DaemonError(f"the index is not up to date: {bank.failure}")
    for problem in bank.problems:
        warn(f"warning: {problem}")
    if daemon.model_problem:
        warn(f"Only keywords are searched for now: {daemon.model_problem}")
    if language := language_problem(bank.unreadable_share, "fragments"):
        warn(f"warning: {language}. {LANGUAGE_FIX}.")
    return bank
