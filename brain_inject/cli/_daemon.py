"""`daemon start`, `stop` and `status`."""

from pathlib import Path

import msgspec
import typer

from brain_inject._home import Home
from brain_inject._messages import DaemonStatus
from brain_inject.cli._terminal import JsonFlag, counted, say, say_json
from brain_inject.daemon._client import Client

app = typer.Typer(no_args_is_help=True, help="Start, stop or ask after the daemon.")


@app.command()
def start() -> None:
    """Start the daemon, and return when it can answer."""
    say(describe(wait_for_model(Client(Home.find(), Path.cwd()))))


@app.command()
def stop() -> None:
    """Stop the daemon. The next prompt or command starts it again."""
    from brain_inject.daemon import _claim

    say("stopped" if _claim.stop(Home.find()) else "not running")


@app.command()
def status(*, as_json: JsonFlag = False) -> None:
    """Say whether the daemon is running, without starting it. Exit 1 if it is not."""
    from brain_inject.daemon import _claim

    home = Home.find()
    daemon = None
    if _claim.running(home):
        daemon = Client(home, Path.cwd()).call("daemon_status", 0, DaemonStatus)
    if as_json:
        say_json({"running": bool(daemon), **(msgspec.to_builtins(daemon) or {})})
    else:
        say(describe(daemon) if daemon else "not running")
    raise typer.Exit(0 if daemon else 1)


def wait_for_model(client: Client) -> DaemonStatus:
    """Return when the model has loaded or failed to."""
    while (daemon := client.call("daemon_status", 5, DaemonStatus)).model_state == "loading":
        pass
    return daemon


def describe(daemon: DaemonStatus) -> str:
    """Sum the daemon up in a line."""
    model = daemon.model_problem or f"{daemon.model} {daemon.model_state}"
    banks, conversations = (
        counted(daemon.banks, "bank"),
        counted(daemon.conversations, "conversation"),
    )
    return (
        f"running (pid {daemon.pid}, version {daemon.version}), {banks}, {conversations}; {model}"
    )
