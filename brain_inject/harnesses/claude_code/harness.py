"""The harness for Claude Code."""

import re
import shlex
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.harnesses._command_hooks import CommandHookHarness, UnknownEventError
from brain_inject.harnesses.base import HookEvent, HookProblem, HookTrial, Moment
from brain_inject.harnesses.claude_code._records import MACHINE_PREFIXES, MACHINE_SOURCES
from brain_inject.harnesses.claude_code._settings import (
    SETTINGS,
    config_folder,
    hooks_disabled_by,
)
from brain_inject.harnesses.claude_code._transcript import read_history
from brain_inject.harnesses.claude_code._versions import ASSUMED, Version, oldest_version
from brain_inject.harnesses.claude_code._whole_transcript import read_whole
from brain_inject.harnesses.claude_code.mcp_server import unregister
from brain_inject.harnesses.claude_code.plugin import check_plugin, remove_launcher, write_launcher
from brain_inject.harnesses.hook_files import neighbours_of, repository_top
from brain_inject.harnesses.hook_settings import Hook, mentions_our_hook, set_hooks
from brain_inject.harnesses.transcripts.lines import LineReader
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.records import Record, clean_text
from brain_inject.harnesses.transcripts.tool_calls import ToolUse, calls_in
from brain_inject.recall.session import RecentHistory
from brain_inject.system.files import replace_file
from brain_inject.system.git_exclude import stop_ignoring
from brain_inject.system.home import Home, bundled

_SKILL = "skills/brain-inject/SKILL.md"
_BATCH = "PostToolBatch"
_SINGLE = ("PostToolUse", "PostToolUseFailure")
"""These come for each call, so they are installed only where `_BATCH` may be unknown."""
_SUBAGENT_TOOLS = ("Agent", "Task")
_SUBAGENT_ID = re.compile(r"""\bagentId['"]?: ['"]?(\w+)""")
_TOOL_ERROR = re.compile(r"<tool_use_error>|(?:MCP )?[Ee]rror\b|File does not exist|E[A-Z]{4,}: ")
"""How the result of a failed call begins. A batch has no other sign of failure."""


class ClaudeCode(CommandHookHarness):
    """Claude Code, with hooks in the project's local settings."""

    name = "claude-code"
    settings = SETTINGS
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "command",
        **dict.fromkeys((_BATCH, *_SINGLE), "tools"),
        "SubagentStart": "subagent",
        "Stop": "stop",
        "PreCompact": "stop",
        "SessionEnd": "end",
    }
    next_step = "Work in Claude Code as usual."
    instruction_names = ("CLAUDE.md", "CLAUDE.local.md")
    refusal = (
        r"(?:The user doesn't want to (?:proceed with this tool use|take this action)"
        r"|Permission for this tool use was denied\. The tool use was rejected)"
        r"(?:.*?[Tt]he user said:(?P<reason>.*))?"
    )

    def options(self, moment: Moment) -> dict[str, Any]:
        """Give a timeout in seconds."""
        return {"timeout": 10}

    def hooks(self) -> list[Hook]:
        """Give the hooks that every `claude` on the PATH knows."""
        version = oldest_version() or ASSUMED
        return self._hooks_for(version, batches=version.knows(_BATCH))

    def expected_hooks(self, installed: Collection[Hook]) -> list[Hook]:
        """Accept either way of hearing of tool calls, as long as Claude Code may know it."""
        version = oldest_version()
        batches = any(hook.event == _BATCH for hook in installed)
        if version and (unknown := {h.event for h in installed if not version.knows(h.event)}):
            raise UnknownEventError(
                f"Claude Code {version} does not know {', '.join(sorted(unknown))},"
                " and may ignore the whole file"
            )
        return self._hooks_for(version or ASSUMED, batches=batches)

    def _hooks_for(self, version: Version, *, batches: bool) -> list[Hook]:
        delegate = Hook("PreToolUse", "delegate", "|".join(_SUBAGENT_TOOLS))
        left_out = _SINGLE if batches else (_BATCH,)
        hooks = [hook for hook in (*super().hooks(), delegate) if hook.event not in left_out]
        return [hook for hook in hooks if hook.event == _BATCH or version.knows(hook.event)]

    def moment_of(self, payload: dict[str, Any]) -> Moment | None:
        """Tell the two uses of `PreToolUse` apart."""
        moment = super().moment_of(payload)
        delegates = moment == "command" and payload["tool_name"] in _SUBAGENT_TOOLS
        return "delegate" if delegates else moment

    def tool_uses(self, payload: dict[str, Any]) -> list[ToolUse]:
        """Read a batch of calls, or a single one."""
        batch = payload["hook_event_name"] == _BATCH
        return [_tool_use(call) for call in (payload["tool_calls"] if batch else [payload])]

    def disabling_setting(self, agent: Agent) -> tuple[Path, str] | None:
        """Look in the user's settings, the project's and an administrator's."""
        in_settings = any(map(mentions_our_hook, self.settings_files(agent)))
        return hooks_disabled_by(agent, in_plugin=not in_settings)

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read a payload. At a stop, the reply may not be in the transcript yet."""
        event = super().event(payload, project)
        if event is None or (event.moment == "prompt" and _nobody_typed(payload)):
            return None
        return replace(
            event,
            text=event.text or clean_text(payload.get("last_assistant_message") or ""),
            compacting=payload["hook_event_name"] == "PreCompact",
            # A fork has its parent's context, but as yet no transcript to tell what that holds.
            accepts_context=event.moment == "start" and payload.get("source") != "fork",
            transcript=_own_transcript(event),
            role=_role(payload, event.moment),
            launched=_launched(self.tool_uses(payload)) if event.moment == "tools" else {},
        )

    def history(self, event: HookEvent, replies: int) -> RecentHistory:
        """Read the transcript's end; further back when nobody is waiting."""
        if not event.transcript:
            return RecentHistory()
        return read_history(
            event.transcript, replies, event.lookback_bytes, subagent=bool(event.subagent)
        )

    def read_transcript(self, lines: LineReader) -> Iterable[Record]:
        """Read the records of the branch that the conversation ended on."""
        return read_whole(lines)

    def find_transcripts(self, agent: Agent, registry: Registry) -> list[TranscriptFile]:
        """Find the conversations that began in the project, a subfolder or a worktree."""
        from brain_inject.harnesses.claude_code import past  # which is slow to import

        return past.find_transcripts(agent, registry)

    def instruction_folders(self, root: Path) -> list[Path]:
        """Give the project's `.claude`, and the user's."""
        return [root / ".claude", config_folder()]

    def is_instruction_file(self, file: Path, letta_agent: str) -> bool:
        """Say whether a file is the auto-memory's index or a rule."""
        return file.match("memory/MEMORY.md") or "/.claude/rules/" in str(file)

    def check_hooks(self, agent: Agent, home: Home) -> Iterator[HookProblem | HookTrial]:
        """Check the hooks in the project's settings, and then the plugin's."""
        yield from super().check_hooks(agent, home)
        if trial := check_plugin(agent, home):
            yield self.disabled_problem(agent) or trial

    def settings_files(self, agent: Agent) -> list[Path]:
        """Give the project's file and the repository's.

        In a subfolder or a worktree, Claude Code reads the latter, and none that lies between.
        """
        roots = dict.fromkeys((Path(agent.main_root or agent.root), repository_top(agent)))
        return [root / SETTINGS for root in roots]

    def files_in_project(self, agent: Agent) -> list[Path]:
        """Give the settings files and the skill."""
        skill = Path(agent.main_root or agent.root, ".claude", _SKILL)
        return [*super().files_in_project(agent), *([skill] if skill.exists() else [])]

    def install(self, agent: Agent, home: Home) -> Path:
        """Add the hooks, the skill and the plugin's launcher."""
        file = super().install(agent, home)
        for root in filter(None, (agent.root, agent.main_root)):
            replace_file(Path(root, ".claude", _SKILL), _skill_text().encode())
        self.keep_out_of_git(agent)
        write_launcher(agent, home)
        return file

    def uninstall(self, agent: Agent) -> bool:
        """Remove the hooks, the skill, the MCP server and the plugin's launcher."""
        home = Home.find()
        self.installed_flag(agent).unlink(missing_ok=True)
        in_use = {
            file
            for other in neighbours_of(agent, Registry(home))
            if Path(other.root, ".claude", _SKILL).exists()
            for file in self.settings_files(other)
        }
        removed = remove_launcher(agent, home)
        for file in {Path(agent.root, SETTINGS), *self.settings_files(agent)}:
            if file not in in_use:
                removed |= set_hooks(file, {})
        for root in filter(None, (agent.root, agent.main_root)):
            (skill := Path(root, ".claude", _SKILL)).unlink(missing_ok=True)
            stop_ignoring(skill)
            with suppress(OSError):  # a folder that holds anything else stays
                skill.parent.rmdir()
                skill.parent.parent.rmdir()
        return unregister(agent, home) or removed


def _nobody_typed(payload: dict[str, Any]) -> bool:
    prompt = (payload.get("prompt") or "").lstrip()
    return payload.get("source") in MACHINE_SOURCES or prompt.startswith(MACHINE_PREFIXES)


def _own_transcript(event: HookEvent) -> Path | None:
    """Give a subagent's transcript. Its payloads name its parent's."""
    if event.transcript and event.subagent and event.transcript.parent.name != "subagents":
        return event.transcript.with_suffix("") / "subagents" / f"agent-{event.subagent}.jsonl"
    return event.transcript


def _role(payload: dict[str, Any], moment: Moment) -> str:
    if moment == "delegate":
        return str(payload["tool_input"].get("subagent_type") or "general-purpose")
    return str(payload.get("agent_type", ""))


def _launched(uses: Iterable[ToolUse]) -> dict[str, str]:
    """Give the subagent's id for each task. A result has it as a field, or else in its text."""
    return {
        call.subject: found[1]
        for use in uses
        if use.tool in _SUBAGENT_TOOLS and (found := _SUBAGENT_ID.search(str(use.result)))
        for call in calls_in([use])
    }


def _tool_use(call: dict[str, Any]) -> ToolUse:
    tool, result = call["tool_name"], call.get("error") or call.get("tool_response")
    reads_as_error = tool != "Bash" and isinstance(result, str) and _TOOL_ERROR.match(result)
    failed = bool("error" in call or reads_as_error)
    return ToolUse(tool, call["tool_input"], result, failed, id=str(call.get("tool_use_id", "")))


def _skill_text() -> str:
    """Give the skill, with the command spelt out if the agent's shell may not find it."""
    text = bundled(_SKILL).read_text(encoding="utf-8")
    found, ours = shutil.which("brain-inject"), Path(sys.executable).with_name("brain-inject")
    if (found and Path(found) != ours) or not ours.exists():
        return text
    return f"{text}\nIf the shell does not find `brain-inject`, run {shlex.quote(str(ours))}.\n"


HARNESS = ClaudeCode()
