"""`daemon start`, `stop` and `status`."""

from pathlib import Path

import msgspec
import typer

from brain_inject.cli.terminal import JsonFlag, echo, print_json
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.protocol.status import DaemonStatus
from brain_inject.system.daemon_lock import daemon_pid, stop_daemon
from brain_inject.system.home import Home
from brain_inject.text.printing import counted

app = typer.Typer(no_args_is_help=True, help="Start, stop or ask after the daemon.")


@app.command()
def start() -> None:
    """Start the daemon, and return when it can answer."""
    echo(describe_daemon(Client(Home.find(), Path.cwd()).wait_for_model()))


@app.command()
def stop() -> None:
    """Stop the daemon. The next prompt or command starts it again."""
    echo("stopped" if stop_daemon(Home.find()) else "not running")


@app.command()
def status(*, as_json: JsonFlag = False) -> None:
    """Say whether the daemon is running, without starting it. Exit 1 if it is not."""
    home = Home.find()
    daemon = None
    if daemon_pid(home):
        daemon = Client(home, Path.cwd()).call(operations.DAEMON_STATUS, 0)
    if as_json:
        print_json({"running": bool(daemon), **(msgspec.to_builtins(daemon) or {})})
    else:
        echo(describe_daemon(daemon) if daemon else "not running")
    raise typer.Exit(0 if daemon else 1)


def describe_daemon(daemon: DaemonStatus) -> str:
    """Describe the daemon in one line."""
    model = daemon.model_problem or f"{daemon.model} {daemon.model_state}"
    banks = counted(daemon.banks, "bank")
    conversations = counted(daemon.conversations, "conversation")
    return (
        f"running (pid {daemon.pid}, version {daemon.version}), {banks}, {conversations}; {model}"
    )
