"""What the person is to be told once about an agent, by the next command or prompt."""

from contextlib import suppress

from brain_inject.bank.agent import Agent
from brain_inject.system.files import replace_file
from brain_inject.text.printing import on_one_line


def leave_notice(agent: Agent, topic: str, line: str) -> None:
    """Keep a line for later, in place of any on the same topic."""
    replace_file(agent.paths.notices / topic, on_one_line(line).encode(errors="replace"))


def take_notices(agent: Agent) -> list[str]:
    """Give the lines that are waiting, and forget them."""
    lines = []
    with suppress(OSError):  # another process has taken them, or this is a sandbox
        for file in sorted(agent.paths.notices.iterdir()):
            line = file.read_text("utf-8")
            file.unlink()
            lines.append(line)
    return lines
