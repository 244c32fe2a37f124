"""Read notes through the daemon or, in a sandbox, straight from their files."""

from typing import cast

from brain_inject.cli.terminal import bank_client, this_agent, warn
from brain_inject.protocol.client import SandboxError
from brain_inject.protocol.operations import Argument, Operation, Result
from brain_inject.protocol.search import Query


def read_notes(operation: Operation[Argument, Result], argument: Argument) -> Result:
    """Search, list, show or walk."""
    client = bank_client()
    try:
        return client.call(operation, argument)
    except SandboxError as error:
        from brain_inject.walker.without_daemon import answer

        if isinstance(argument, Query) and argument.mode == "hybrid":
            warn(f"Only keywords are searched: {error}.")
        return cast("Result", answer(client.home, this_agent(), argument))
