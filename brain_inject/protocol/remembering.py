"""Finish `remember`: index the new fragment, and say what its writer should know."""

from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.fragment_paths import path_in_bank
from brain_inject.bank.remember import secret_warning
from brain_inject.errors import DaemonError
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client, SandboxError


def index_and_advise(agent: Agent, client: Client, file: Path, text: str) -> list[str]:
    """Give one line for a secret that was left out, and one for a fragment that is very near."""
    lines = [warning] if (warning := secret_warning(text)) else []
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
