"""The base class for harnesses that run shell commands as hooks."""

import json
import shlex
import sys
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import Harness, HookEvent, HookProblem, HookTrial, Moment
from brain_inject.harnesses.hook_files import is_below_top, neighbours_of
from brain_inject.harnesses.hook_settings import (
    Hook,
    hook_command,
    installed_hooks,
    mentions_our_hook,
    set_hooks,
)
from brain_inject.harnesses.transcripts.records import clean_text
from brain_inject.harnesses.transcripts.tool_calls import ToolUse, calls_in, keys_in
from brain_inject.system.git_exclude import stop_ignoring
from brain_inject.system.home import Home


class UnknownEventError(Exception):
    """Says that an installed hook is for an event that the user's harness does not have."""


class CommandHookHarness(Harness):
    """A harness whose hooks are shell commands, listed in a JSON file of the project.

    Payloads and output have Claude Code's shape. A subclass names its file and its events, and
    reads its own transcript.
    """

    settings: ClassVar[str]
    """The file that lists the hooks, relative to the project's root."""
    moments: ClassVar[Mapping[str, Moment]]
    """The events that we hook, by the harness's names for them."""
    matchers: ClassVar[Mapping[Moment, str]] = {"command": "Bash"}
    """For a moment that concerns only some tools, a pattern for their names."""

    @abstractmethod
    def options(self, moment: Moment) -> dict[str, Any]:
        """Give the fields of a hook's handler besides its command, such as a timeout."""

    def hooks(self) -> list[Hook]:
        """Give the hooks to install."""
        return [Hook(name, at, self.matchers.get(at, "")) for name, at in self.moments.items()]

    def expected_hooks(self, installed: Collection[Hook]) -> list[Hook]:
        """Give the hooks that `doctor` should find. It may raise `UnknownEventError`."""
        return self.hooks()

    def moment_of(self, payload: dict[str, Any]) -> Moment | None:
        """Give a payload's moment, or None if we ignore it."""
        return self.moments.get(payload["hook_event_name"])

    def tool_uses(self, payload: dict[str, Any]) -> list[ToolUse]:
        """Read the tool calls of a payload at the moment `command`, `delegate` or `tools`."""
        return [ToolUse(payload["tool_name"], payload["tool_input"], payload.get("tool_response"))]

    def event_name(self, moment: Moment) -> str:
        """Give the harness's name for a moment."""
        return next(name for name, each in self.moments.items() if each == moment)

    def disabling_setting(self, agent: Agent) -> tuple[Path, str] | None:
        """Give the file and the setting that keep the harness from running our hooks, if any do."""
        return None

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read a payload. Only Claude Code passes a `project`, as its `cwd` changes with `cd`."""
        if (moment := self.moment_of(payload)) is None:
            return None
        uses = self.tool_uses(payload) if moment in ("command", "delegate", "tools") else []
        calls = [
            (use.id, call) for use in uses for call in calls_in([use], payload.get("cwd") or "")
        ]
        transcript = payload.get("transcript_path")
        return HookEvent(
            moment,
            session=payload["session_id"],
            project=project or Path(payload["cwd"]),
            cwd=str(payload.get("cwd") or ""),
            text=clean_text(payload.get("prompt") or "") if moment == "prompt" else "",
            transcript=Path(transcript) if transcript else None,
            name=payload["hook_event_name"],
            calls=tuple(call for _, call in calls),
            call_ids=tuple(call_id for call_id, _ in calls),
            in_context=keys_in(uses) if moment == "tools" else {},
            subagent=str(payload.get("agent_id") or ""),
            emptied=payload.get("source") in ("compact", "clear"),
        )

    def output(self, event: HookEvent, block: str, notice: str) -> bytes:
        """Write the JSON that adds context, or that stops a command."""
        added = {"additionalContext": block}
        if event.moment == "command" and block:
            added = {"permissionDecision": "deny", "permissionDecisionReason": block}
        output = {"hookSpecificOutput": {"hookEventName": event.name, **added}} if block else {}
        return json.dumps(output | ({"systemMessage": notice} if notice else {})).encode()

    def settings_files(self, agent: Agent) -> list[Path]:
        """Give the files that must list the hooks."""
        return [Path(agent.root, self.settings)]

    def files_in_project(self, agent: Agent) -> list[Path]:
        """Give the settings files that have hooks of ours."""
        return list(filter(mentions_our_hook, self.settings_files(agent)))

    def install(self, agent: Agent, home: Home) -> Path:
        """Add the hooks."""
        handlers = {
            hook: {"type": "command", "command": command} | self.options(hook.moment)
            for hook, command in self._commands(self.hooks(), agent, home).items()
        }
        for file in (files := self.settings_files(agent)):
            set_hooks(file, handlers)
        self.keep_out_of_git(agent)
        return files[0]

    def uninstall(self, agent: Agent) -> bool:
        """Remove the hooks, and their file and folder if that leaves them empty."""
        self.installed_flag(agent).unlink(missing_ok=True)
        file = Path(agent.root, self.settings)
        # A file that we could not rewrite is no obstacle if it holds nothing of ours.
        if not (mentions_our_hook(file) and set_hooks(file, {})):
            return False
        stop_ignoring(file)
        if file.read_bytes() == b"{}\n" and not file.is_symlink():
            file.unlink()
            with suppress(OSError):
                file.parent.rmdir()
        return True

    def check_hooks(self, agent: Agent, home: Home) -> Iterator[HookProblem | HookTrial]:
        """Compare the installed hooks with those that `install` would write.

        A repository may bring such a file, so only a command that we would write is ever run.
        """
        if any(map(mentions_our_hook, files := self.settings_files(agent))):
            checks = [each for file in files for each in self._check_file(file, agent, home)]
            yield from [each for each in checks if isinstance(each, HookProblem)] or checks[:1]
        elif self.was_cleaned_away(agent):
            message = f"{files[0]} has lost its hooks, as after `git clean -x`"
            yield self.reinstall_problem(message, agent, home)

    def _commands(self, hooks: Iterable[Hook], agent: Agent, home: Home) -> dict[Hook, str]:
        """Write each hook's command. In a monorepo, one file may serve several banks."""
        only = None if is_below_top(agent) or neighbours_of(agent, Registry(home)) else agent
        return {hook: hook_command(self.name, hook.moment, only, home) for hook in hooks}

    def _check_file(
        self, file: Path, agent: Agent, home: Home
    ) -> Iterator[HookProblem | HookTrial]:
        try:
            installed = installed_hooks(file)
            hooks = self.expected_hooks(installed)
        except UnknownEventError as error:
            yield self.reinstall_problem(f"in {file}, {error}", agent, home)
            return
        except UsageError as error:
            yield HookProblem(str(error), f"mend it, then run `brain-inject install {self.name}`")
            return
        expected = self._commands(hooks, agent, home)
        wrong = [
            hook
            for hook, command in expected.items()
            if installed.get(hook) not in _command_variants(command)
        ]
        if wrong:
            state = "belong to another installation" if installed.keys() & wrong else "are missing"
            events = ", ".join(dict.fromkeys(hook.event for hook in wrong))
            yield self.reinstall_problem(f"in {file}, the hooks for {events} {state}", agent, home)
        else:
            commands = {hook.moment: installed[hook] for hook in expected}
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
    before, _, after = command.partition(shlex.quote(sys.executable))
    python = Path(sys.executable)
    aliases = [p for p in python.parent.glob("python*") if p.resolve() == python.resolve()]
    return {command, *(before + shlex.quote(str(alias)) + after for alias in aliases)}
