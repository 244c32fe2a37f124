"""What Codex and Gemini CLI share: command hooks after Claude Code's pattern, in a project file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from brain_inject._agent import Agent
from brain_inject._home import Home
from brain_inject.harnesses._harness import Event, Moment
from brain_inject.harnesses._hook_settings import added_context, hook_command, set_hooks
from brain_inject.harnesses._records import spoken


class Hooked:
    """A harness but for its transcript."""

    every = 1
    name: ClassVar[str]
    settings: ClassVar[str]
    """The file of hooks, from the project's root."""
    moments: ClassVar[Mapping[str, Moment]]

    def options(self, moment: Moment) -> dict[str, Any]:
        """Give what a handler holds besides its command."""
        raise NotImplementedError

    def event(self, payload: dict[str, Any], project: Path | None) -> Event | None:  # noqa: ARG002
        """Read a payload. Its `cwd` is where the harness was started, whatever the agent does."""
        moment = self.moments.get(payload["hook_event_name"])
        if moment is None:
            return None
        transcript = payload.get("transcript_path")
        return Event(
            moment,
            session=payload["session_id"],
            project=Path(payload["cwd"]),
            # By the time of a stop, the reply is in the transcript.
            text=spoken(payload["prompt"]) if moment == "prompt" else "",
            transcript=Path(transcript) if transcript else None,
            emptied=payload.get("source") in ("compact", "clear"),
        )

    def output(self, event: Event, block: str, notice: str) -> bytes:
        """Write the JSON that adds context."""
        return added_context(self.moments, event.moment, block, notice)

    def install(self, agent: Agent, home: Home) -> Path:
        """Add the hooks."""
        handlers = {
            name: {"type": "command", "command": hook_command(self.name, moment, home)}
            | self.options(moment)
            for name, moment in self.moments.items()
        }
        set_hooks(file := Path(agent.root, self.settings), handlers)
        return file

    def uninstall(self, agent: Agent) -> bool:
        """Remove the hooks, and their file and folder if that leaves them empty."""
        file = Path(agent.root, self.settings)
        # A file that we could not rewrite is no obstacle if it holds nothing of ours.
        if not (file.is_file() and b"hooks/client.py" in file.read_bytes() and set_hooks(file, {})):
            return False
        if file.read_bytes() == b"{}\n" and not file.is_symlink():
            file.unlink()
            with suppress(OSError):
                file.parent.rmdir()
        return True
