"""What the commands share: finding the current project, and printing."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.notices import take_notices
from brain_inject.bank.registry import Registry
from brain_inject.errors import NoBankError
from brain_inject.protocol.client import Client
from brain_inject.system.home import Home
from brain_inject.text.printing import json_text, strip_control_codes

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Private = Annotated[
    bool, typer.Option("--private", help="Yours, in this project: never in git, on every branch.")
]
Everywhere = Annotated[bool, typer.Option("--everywhere", help="Yours, in all your projects.")]


def this_agent() -> Agent:
    """Return the agent of the current folder."""
    registry, folder = Registry(Home.find()), Path.cwd()
    try:
        agent = registry.find(folder)
    except NoBankError:
        if (root := registry.nearest_bank(folder)) is None:
            raise
        raise NoBankError(
            f"{folder} has no bank, since {root}/.brain is not registered, as after a clone or"
            f" a copy; if you trust it, run `brain-inject init` in {root}"
        ) from None
    for line in take_notices(agent):
        warn(line)
    return agent


def bank_client() -> Client:
    """Return a daemon client for the current folder's bank. Outside a bank, raise at once."""
    return Client(Home.find(), Path(this_agent().root))


def use_utf8() -> None:
    """Write stdout and stderr as UTF-8, whatever the locale, since notes are UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def echo(text: str = "", *, bold: bool = False, dim: bool = False) -> None:
    """Print a result. Style shows only on a terminal."""
    typer.secho(strip_control_codes(text), bold=bold, dim=dim)


def warn(text: str) -> None:
    """Print a warning or a status message to stderr."""
    typer.secho(strip_control_codes(text), fg="yellow", err=True)


def print_json(value: object) -> None:
    """Print a result as JSON."""
    typer.echo(json_text(value))


def progress_bar(*columns: "str | ProgressColumn") -> "Progress":
    """Make a progress bar that shows only on a terminal, and is erased when it ends."""
    from rich.console import Console
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden)
