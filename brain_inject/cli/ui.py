"""`ui`."""

import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from brain_inject.cli.terminal import bank_client, echo, warn


def ui(
    *,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port.", show_default="any free one")
    ] = 0,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the browser.")] = True,
) -> None:
    """Open a local page: what surfaced and why, fragments, tasks, the graph and learning."""
    from brain_inject.web.app import listen, make_server
    from brain_inject.web.guard import LOOPBACK, Keys

    client, keys = bank_client(), Keys()
    with listen(port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        address = f"http://{LOOPBACK}:{port}/#key="
        echo(address + keys.token)
        warn("Whoever has this address can read and edit the bank. Ctrl-C ends it.")
        if browser:  # some browsers do not return until they are closed
            arguments = [address + keys.ticket]
            threading.Thread(target=webbrowser.open, args=arguments, daemon=True).start()
        make_server(client, port, keys).run([listener])
