"""The harness for Letta Code, where a mod runs the hook and hands it the history."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import Harness, HookEvent, HookProblem, HookTrial, Moment
from brain_inject.harnesses.hook_settings import (
    Hook,
    hook_argv,
    installed_hooks,
    mentions_our_hook,
    read_setting,
    set_hooks,
)
from brain_inject.harnesses.transcripts.batches import with_tools
from brain_inject.harnesses.transcripts.lines import PARSE_ERRORS, LineReader
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.records import NOTIFICATION, Record, clean_text, history_of
from brain_inject.harnesses.transcripts.tool_calls import (
    ToolUse,
    calls_in,
    keys_in,
    keys_of_tool_call,
    keys_of_tool_result,
)
from brain_inject.protocol.chat import ToolAnswer, ToolEvent, ToolRequest
from brain_inject.recall.block import keys_in_text
from brain_inject.recall.session import RecentHistory
from brain_inject.system.files import replace_file
from brain_inject.system.home import Home, bundled

MOMENTS: dict[str, Moment] = {
    moment: moment for moment in ("start", "prompt", "command", "tools", "subagent", "end")
}
_MOD = "mods/brain-inject.ts"
_SIGNATURE = b"// The brain-inject mod for Letta Code."
_PLACEHOLDER = "const INSTALLED: Installation | null = null;"
_AFTER_BASH = Hook("PostToolUse", "tools", matcher="Bash")
"""A mod gets no `tool_end` for `Bash`, so this one hook goes in Letta Code's settings."""
_WITH_SENDERS = (
    '[ -z "$BRAIN_INJECT_SENDERS" ] ||'
    """ { printf '{"senders": %s, "hook": ' "$BRAIN_INJECT_SENDERS"; cat; echo "}"; } | "$@\""""
)
"""That hook's payload names no conversation, so the mod lists whose calls are under way."""
_NOTIFICATIONS = re.compile(
    rf"{NOTIFICATION}.*?(?:</task-notification>|\Z)(?:\s*Full transcript available at:[^\n]*)?",
    re.DOTALL,
)


class Letta(Harness):
    """Letta Code, with one mod for all agents. The agent's id picks the bank, not a folder."""

    name = "letta"
    every = 5
    next_step = "Start Letta Code anew, so that it loads the mod."
    refusal = r"Error: request to call tool denied(?:.*?User reason:(?P<reason>.*))?"

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read what the mod sends, or what the hook after `Bash` does."""
        if "hook" in payload and not (payload := _as_sent_by_mod(**payload)):
            return None
        record = _user_record("", "\n\n".join(map(_text, payload.get("input", ()))))
        if record.kind == "cause":
            return None
        moment = MOMENTS[payload["moment"]]
        uses = [_tool_use(payload["call"])] if "call" in payload else []
        calls = calls_in(uses, payload.get("cwd") or "")
        wants_history = moment in ("prompt", "subagent") and "history" not in payload
        return HookEvent(
            moment,
            session=payload["session_id"],
            project=None,
            cwd=str(payload.get("cwd") or ""),
            text=record.text,
            name=payload.get("event", ""),
            calls=calls,
            call_ids=tuple(use.id for use in uses for _ in calls),
            in_context=keys_in(uses) if moment == "tools" else {},
            subagent=str(payload.get("subagent") or ""),
            emptied=bool(payload.get("compacted")),
            letta_agent=str(payload["agent_id"]),
            history=history_of([_record(message) for message in payload.get("history", ())]),
            request_for_history=b'{"due": true}' if wants_history else b"",
            pid=int(payload["pid"]),
        )

    def history(self, event: HookEvent, replies: int) -> RecentHistory:
        """Give what came with the event."""
        return event.history

    def output(self, event: HookEvent, block: str, notice: str) -> bytes:
        """Give the mod the block, and the lines for the user."""
        if event.name == _AFTER_BASH.event:
            return json.dumps({"additionalContext": block}).encode()
        return json.dumps({"context": block, "systemMessage": notice}).encode()

    def install(self, agent: Agent, home: Home) -> Path:
        """Copy the mod to where Letta Code loads it from, with the hook's commands filled in."""
        file = mod_file()
        if file.is_symlink() or (file.exists() and not _is_ours(file)):
            raise UsageError(f"{file} is not ours and was left alone; move it away first")
        handler = {"type": "command", "command": _command_after_bash(home), "quiet": True}
        set_hooks(_settings_file(), {_AFTER_BASH: handler})
        commands = {name: hook_argv("letta", moment, home) for name, moment in MOMENTS.items()}
        files = {"registry": str(Registry(home).file), "noHolds": str(home.no_holds_flag(""))}
        installation = json.dumps({"commands": commands, **files})
        source = bundled(_MOD).read_text(encoding="utf-8")
        filled_in = _PLACEHOLDER.replace("null;", f"{installation};")
        replace_file(file, source.replace(_PLACEHOLDER, filled_in).encode())
        return file

    def uninstall(self, agent: Agent) -> bool:
        """Unbind a bank's Letta agents, and delete the mod if no bank has a binding left."""
        registry = Registry(Home.find())
        for letta_agent in agent.letta:
            registry.bind(letta_agent, None)
        bound = (name for each in registry.agents().values() for name in each.letta)
        unused = _is_ours(mod_file()) and not any(map(registry.bound_to, bound))
        if unused:
            mod_file().unlink()
            if mentions_our_hook(_settings_file()):
                set_hooks(_settings_file(), {})
        return unused or bool(agent.letta)

    def check_hooks(self, agent: Agent, home: Home) -> Iterator[HookProblem | HookTrial]:
        """Check that the mod calls this installation, if any Letta agent reads the bank."""
        if not agent.letta:
            return
        argv = {moment: hook_argv(self.name, moment, home) for moment in MOMENTS.values()}
        file = mod_file()
        mod = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        missing = [moment for moment, each in argv.items() if json.dumps(each[1:])[1:] not in mod]
        if "prompt" in missing:
            state = "belongs to another installation" if mod else "is missing"
            yield self.reinstall_problem(f"{file} {state}", agent, home)
        elif missing:
            yield self.reinstall_problem(f"in {file}, the hooks for tools are missing", agent, home)
        else:
            commands = {moment: shlex.join(each) for moment, each in argv.items()}
            yield self._settings_problem(agent, home) or HookTrial(self.name, commands)

    def _settings_problem(self, agent: Agent, home: Home) -> HookProblem | None:
        file = _settings_file()
        try:
            command = installed_hooks(file).get(_AFTER_BASH, "")
        except UsageError as error:
            return HookProblem(str(error), "mend it, then run `brain-inject install letta`")
        if shlex.join(hook_argv(self.name, "tools", home)[1:]) not in command:
            return self.reinstall_problem(f"in {file}, the hook for Bash is missing", agent, home)
        if (file, True) in read_setting([file], "hooks", "disabled"):
            message = "letta: `hooks.disabled` turns recall after shell commands off"
            return HookProblem(message, f"change it in {file}")
        return None

    def trial_payload(self, agent: Agent, moment: Moment, session: str, prompt: str) -> object:
        """Make up what the mod would send for the bank's first Letta agent."""
        messages = [{"content": [{"text": prompt}]}] if prompt else []
        common = {"agent_id": agent.letta[0], "session_id": session, "pid": os.getpid()}
        return {"moment": moment, "input": messages, "history": [], **common}

    def read_transcript(self, lines: LineReader) -> Iterable[Record]:
        """Read the `messages.jsonl` of a conversation on the local backend."""
        return lines(with_tools(_stored_record, _stored_tool_events))

    def find_transcripts(self, agent: Agent, registry: Registry) -> list[TranscriptFile]:
        """Find the bound agents' conversations. Only the local backend keeps them on disk."""
        usual = Path.home() / ".letta" / "lc-local-backend"
        backend, found = Path(os.environ.get("LETTA_LOCAL_BACKEND_DIR") or usual), []
        for file in sorted(backend.glob("conversations/*/messages.jsonl")) if agent.letta else ():
            with suppress(OSError, *PARSE_ERRORS):
                about = json.loads(file.with_name("conversation.json").read_bytes())
                if about["agent_id"] in agent.letta:
                    session = f"{about['agent_id']}/{about['id']}"
                    found.append(TranscriptFile.at(file, session, self.name))
        return found

    def is_instruction_file(self, file: Path, letta_agent: str) -> bool:
        """Say whether a file is in the Letta agent's own system memory."""
        return bool(letta_agent) and f"/{letta_agent}/memory/system/" in str(file)


def agent_at_work(folder: Path) -> str | None:
    """Name the Letta agent whose shell this is, or else the last to have worked in a folder."""
    if name := os.environ.get("LETTA_AGENT_ID"):
        return name
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = json.loads((folder / ".letta" / "settings.local.json").read_bytes())["lastAgent"]
        return last if isinstance(last, str) else None
    return None


def mod_file() -> Path:
    """Give the mod's path. Letta Code ignores a project's `.letta/mods`, and skips links."""
    return Path.home() / ".letta" / _MOD


def _settings_file() -> Path:
    return Path.home() / ".letta" / "settings.json"


def _command_after_bash(home: Home) -> str:
    """Write the hook's command, which starts no Python unless the mod has named a sender."""
    words = ["sh", "-c", _WITH_SENDERS, "sh", *hook_argv("letta", "tools", home)]
    return f"{shlex.join(words)} 2>/dev/null || true"


def _as_sent_by_mod(senders: dict[str, Any], hook: dict[str, Any]) -> dict[str, Any]:
    """Restate the payload of the hook after `Bash`. Give nothing for an agent without a bank."""
    if not (sender := senders.get(call_id := hook["tool_call_id"])):
        return {}
    call = {"id": call_id, "tool": hook["tool_name"], "args": hook["tool_input"]}
    event = {"moment": "tools", "event": _AFTER_BASH.event, "cwd": hook["working_directory"]}
    return {**sender, **event, "call": call | hook["tool_result"]}


def _is_ours(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.read_bytes().startswith(_SIGNATURE)


def _tool_use(call: dict[str, Any]) -> ToolUse:
    failed, call_id = call.get("status") == "error", str(call.get("id") or "")
    return ToolUse(call["tool"], call["args"], call.get("output"), failed, call_id)


def _record(message: dict[str, Any]) -> Record:
    record_id = str(message.get("id"))
    match message.get("message_type"):
        case "user_message":
            return _user_record(record_id, _text(message))
        case "assistant_message":
            return Record(record_id, kind="reply", text=clean_text(_text(message)))
        case "summary_message":
            return Record(record_id, kind="compaction")
        case "tool_return_message":
            result = message["tool_return"]
            return Record(record_id, in_context=keys_of_tool_result(result) | keys_in_text(result))
    call = message.get("tool_call") or {}
    keys = keys_of_tool_call(call.get("name") or "", call.get("arguments"))
    return Record(record_id, in_context=keys)


def _stored_record(line: dict[str, Any]) -> Record | None:
    match line:
        case {"type": "compaction", "id": str(record_id)}:
            return Record(record_id, kind="compaction")
        case {"type": "message", "id": str(record_id), "message": {"role": role} as message}:
            if role == "user":
                return _user_record(record_id, _text(message))
            if role == "assistant":
                return Record(record_id, kind="reply", text=clean_text(_text(message)))
            return Record(record_id)
    return None


def _stored_tool_events(line: dict[str, Any]) -> Iterator[ToolEvent]:
    message = line.get("message") or {}
    if message.get("role") == "toolResult":
        yield ToolAnswer(message["toolCallId"], _text(message), bool(message.get("isError")))
    elif message.get("role") == "assistant":
        calls = (part for part in message["content"] if part.get("type") == "toolCall")
        yield from (ToolRequest(c["id"], c["name"], json.dumps(c["arguments"])) for c in calls)


def _user_record(record_id: str, text: str) -> Record:
    typed, notifications = _NOTIFICATIONS.subn("", text)
    prompt = clean_text(typed)
    if notifications and not prompt:
        return Record(record_id, kind="cause")
    return Record(record_id, kind="prompt", text=prompt, in_context=keys_in_text(text))


def _text(message: dict[str, Any]) -> str:
    return "\n\n".join(part["text"] for part in message["content"] if "text" in part)


HARNESS = Letta()
