"""Finish `remember`: index the new fragment, and say what its writer should know."""

from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.fragment_paths import path_in_bank
from brain_inject.bank.remember import front_matter_warning, secret_warning
from brain_inject.errors import DaemonError
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client, SandboxError


def index_and_advise(
    agent: Agent, client: Client, file: Path, text: str, *, not_secret: bool = False
) -> list[str]:
    """Give a line each for a secret that was left out, bad front matter and a very near note."""
    warnings = secret_warning(text, not_secret=not_secret), front_matter_warning(text)
    lines = list(filter(None, warnings))
    path = path_in_bank(agent, str(file))
    try:
        if near := client.call(operations.FIND_TWIN, path):
            lines.append(
                f"{near} is very near; if the new note takes its place, forget it,"
                " or remember again with `replaces`"
            )
    except SandboxError:
        pass  # the daemon outside sees the file by itself
    except DaemonError as error:
        lines.append(f"it is saved, but not indexed yet: {error}")
    return lines
