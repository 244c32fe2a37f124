"""The base class for harnesses that run shell commands as hooks."""

import json
import shlex
import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from brain_inject.bank.agent import Agent
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import Harness, HookEvent, HookProblem, HookTrial, Moment
from brain_inject.harnesses.hook_settings import (
    hook_command,
    installed_hooks,
    mentions_our_hook,
    set_hooks,
)
from brain_inject.harnesses.transcripts.records import clean_text
from brain_inject.system.home import Home


class CommandHookHarness(Harness):
    """A harness whose hooks are shell commands, listed in a JSON file of the project.

    Payloads and output have Claude Code's shape. A subclass names its file and its events, and
    reads its own transcript.
    """

    settings: ClassVar[str]
    """The file that lists the hooks, relative to the project's root."""
    moments: ClassVar[Mapping[str, Moment]]
    """The events that we hook, by the harness's names for them."""

    @abstractmethod
    def options(self, moment: Moment) -> dict[str, Any]:
        """Give the fields of a hook's handler besides its command, such as a timeout."""

    def event_name(self, moment: Moment) -> str:
        """Give the harness's name for a moment."""
        return next(name for name, each in self.moments.items() if each == moment)

    def disabling_setting(self, agent: Agent) -> tuple[Path, str] | None:
        """Give the file and the setting that keep the harness from running our hooks, if any do."""
        return None

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read a payload. Only Claude Code passes a `project`, as its `cwd` changes with `cd`."""
        moment = self.moments.get(payload["hook_event_name"])
        if moment is None:
            return None
        transcript = payload.get("transcript_path")
        return HookEvent(
            moment,
            session=payload["session_id"],
            project=project or Path(payload["cwd"]),
            text=clean_text(payload.get("prompt") or "") if moment == "prompt" else "",
            transcript=Path(transcript) if transcript else None,
            emptied=payload.get("source") in ("compact", "clear"),
        )

    def output(self, event: HookEvent, block: str, notice: str) -> bytes:
        """Write the JSON that adds context."""
        added = {"hookEventName": self.event_name(event.moment), "additionalContext": block}
        output = {"hookSpecificOutput": added} | ({"systemMessage": notice} if notice else {})
        return json.dumps(output).encode()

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
        if not (mentions_our_hook(file) and set_hooks(file, {})):
            return False
        if file.read_bytes() == b"{}\n" and not file.is_symlink():
            file.unlink()
            with suppress(OSError):
                file.parent.rmdir()
        return True

    def check_hooks(self, agent: Agent, home: Home) -> Iterator[HookProblem | HookTrial]:
        """Compare the installed hooks with those that `install` would write.

        A repository may bring such a file, so only a command that we would write is ever run.
        """
        if not mentions_our_hook(file := Path(agent.root, self.settings)):
            return
        try:
            installed = installed_hooks(file)
        except UsageError as error:
            yield HookProblem(str(error), f"mend it, then run `brain-inject install {self.name}`")
            return
        commands = {moment: installed.get(event, "") for event, moment in self.moments.items()}
        wrong = [
            event
            for event, moment in self.moments.items()
            if commands[moment] not in _command_variants(hook_command(self.name, moment, home))
        ]
        if wrong:
            state = "belong to another installation" if installed.keys() & wrong else "are missing"
            message = f"in {file}, the hooks for {', '.join(wrong)} {state}"
            yield self.reinstall_problem(message, agent, home)
        else:
            yield self.disabled_problem(agent) or HookTrial(self.name, commands)

    def trial_payload(self, agent: Agent, moment: Moment, session: str, prompt: str) -> object:
        """Make up a payload that names no transcript."""
        common = {"session_id": session, "cwd": agent.root}
        return {"hook_event_name": self.event_name(moment), "prompt": prompt, **common}

    def disabled_problem(self, agent: Agent) -> HookProblem | None:
        """Describe the setting that keeps the harness from running our hooks, if there is one."""
        if not (found := self.disabling_setting(agent)):
            return None
        file, setting = found
        return HookProblem(f"{self.name}: `{setting}` turns the hooks off", f"change it in {file}")


def _command_variants(command: str) -> set[str]:
    """Give a command under each of the names that this environment's Python goes by."""
    rest = command.removeprefix(shlex.quote(sys.executable))
    python = Path(sys.executable)
    aliases = [p for p in python.parent.glob("python*") if p.resolve() == python.resolve()]
    return {command, *(shlex.quote(str(alias)) + rest for alias in aliases)}
