"""Read notes through the daemon or, in a sandbox, straight from their files."""

from pathlib import Path
from typing import cast

from brain_inject.cli.terminal import this_agent, warn
from brain_inject.protocol.client import Client, SandboxError
from brain_inject.protocol.operations import Argument, Operation, Result
from brain_inject.protocol.search import Query
from brain_inject.system.home import Home


def read_notes(operation: Operation[Argument, Result], argument: Argument) -> Result:
    """Search, list, show or walk."""
    agent, client = this_agent(), Client(Home.find(), Path.cwd())  # a package has its own order
    try:
        return client.call(operation, argument)
    except SandboxError as error:
        from brain_inject.walker.without_daemon import answer

        if isinstance(argument, Query) and argument.mode == "hybrid":
            warn(f"Only keywords are searched: {error}.")
        return cast("Result", answer(client.home, agent, argument))
