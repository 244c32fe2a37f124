"""`ui`."""

import threading
from contextlib import suppress
from typing import Annotated

import typer

from brain_inject.cli._terminal import say, this_bank, warn


def ui(
    *,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port.", show_default="any free one")
    ] = 0,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the browser.")] = True,
) -> None:
    """Open a local page: what surfaced and why, fragments, tasks, the graph and learning."""
    import webbrowser

    from brain_inject.web._app import listen, make_server
    from brain_inject.web._guard import LOOPBACK, Keys

    bank, keys = this_bank(), Keys()
    with listen(port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        address = f"http://{LOOPBACK}:{port}/#key="
        say(address + keys.token)
        warn("Whoever has this address can read and edit the bank. Ctrl-C ends it.")
        if browser:  # some browsers do not return until they are closed
            opening = [address + keys.ticket]
            threading.Thread(target=webbrowser.open, args=opening, daemon=True).start()
        make_server(bank, port, keys).run([listener])
