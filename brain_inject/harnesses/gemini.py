"""The harness for Gemini CLI, in whose transcript later lines amend earlier ones."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.harnesses._command_hooks import CommandHookHarness
from brain_inject.harnesses.base import MID_TURN, HookEvent, Moment
from brain_inject.harnesses.hook_settings import read_setting
from brain_inject.harnesses.transcripts.batches import with_tools
from brain_inject.harnesses.transcripts.lines import LineReader
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.records import (
    Record,
    clean_text,
    context_of,
    exchanges_in,
    injected_by,
)
from brain_inject.harnesses.transcripts.tail import Tail
from brain_inject.harnesses.transcripts.tool_calls import (
    ToolUse,
    keys_of_tool_call,
    keys_of_tool_result,
)
from brain_inject.protocol.chat import ToolAnswer, ToolEvent, ToolRequest
from brain_inject.protocol.conversation import InContext
from brain_inject.recall.block import keys_in_text
from brain_inject.recall.session import RecentHistory
from brain_inject.system.files import first_line

_HOOK_CONTEXT = re.compile(r"<hook_context>([^<]*)</hook_context>")
_OUTPUT_OPENING = re.compile(r"\A(<untrusted_context>\n)?(Output: )?")
_OUTPUT_ENDING = re.compile(
    r"(\n(Exit Code|Signal|Background PIDs|Process Group PGID): .*|\n</untrusted_context>)+\Z"
)
_SHELL = "run_shell_command"
_ERRORS_THAT_GEMINI_HANDLES = ("no_space_left", "sandbox_expansion_required", "stop_execution")
"""These end the turn or ask the user, and must stay as they are."""
_FRAME_CHARS = 300
_MAX_SUBAGENTS = 8
"""How many of the latest subagents may still be at work."""
_HARNESS_PREFIXES = ("<session_context>", "<state_snapshot>")
_SUMMARY_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"


class Gemini(CommandHookHarness):
    """Gemini CLI, with hooks in the project's `.gemini/settings.json`."""

    name = "gemini"
    settings = ".gemini/settings.json"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "command",
        "AfterTool": "tools",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    matchers: ClassVar[Mapping[Moment, str]] = {"command": f"^{_SHELL}$"}
    next_step = "Start Gemini CLI in the project's root, and trust the folder if it asks."
    instruction_names = ("GEMINI.md",)
    refusal = r"\[Operation Cancelled\] (?:Reason: )?User denied"

    def options(self, moment: Moment) -> dict[str, Any]:
        """Give the name that Gemini CLI shows, and a timeout in milliseconds."""
        return {"name": f"brain-inject-{moment}", "timeout": 10_000}

    def disabling_setting(self, agent: Agent) -> tuple[Path, str] | None:
        """Look at `hooksConfig`. The project overrules the user, but their lists add up."""
        files = [_home() / self.settings, Path(agent.root, self.settings)]
        for file, enabled in read_setting(files, "hooksConfig", "enabled")[-1:]:
            if enabled is False:
                return file, "hooksConfig.enabled"
        for file, names in read_setting(files, "hooksConfig", "disabled"):
            if isinstance(names, list) and self.options("prompt")["name"] in names:
                return file, "hooksConfig.disabled"
        return None

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read a payload, without what other hooks have put before its prompt."""
        prompt = _HOOK_CONTEXT.sub("", payload.get("prompt", ""))
        event = super().event(payload | {"prompt": prompt}, project)
        if event is None or event.moment not in MID_TURN:
            return event
        error = (payload.get("tool_response") or {}).get("error") or {}
        if error.get("type") in _ERRORS_THAT_GEMINI_HANDLES:
            return None
        if payload["tool_name"] != _SHELL:
            event = replace(event, text=str(error.get("message") or ""))
        return _as_subagents(event, (payload["tool_name"], payload["tool_input"])) or event

    def tool_uses(self, payload: dict[str, Any]) -> list[ToolUse]:
        """Read a call, with the result that the model gets."""
        response = payload.get("tool_response") or {}
        error = (response.get("error") or {}).get("message")
        output, failed = _command_output(error or _text(response.get("llmContent") or ""))
        return [ToolUse(payload["tool_name"], payload["tool_input"], output, failed or bool(error))]

    def history(self, event: HookEvent, replies: int) -> RecentHistory:
        """Read the transcript's end, and apply its rewinds and compressions."""
        if not event.transcript:
            return RecentHistory()
        lines = _tail(event.transcript).read(
            lambda lines: len(exchanges_in(_apply_edits(lines))) > replies, event.lookback_bytes
        )
        in_context = context_of(context := _apply_edits(lines))
        removals = [line.removed[0] for line in lines if isinstance(line, _Patch) and line.removed]
        injected = injected_by(line for line in lines if isinstance(line, Record))
        return RecentHistory(
            exchanges=tuple(exchanges_in(context)),
            in_context=in_context,
            abandoned=injected - in_context.keys(),
            compaction=removals[-1] if removals else None,
        )

    def read_transcript(self, lines: LineReader) -> Iterable[Record]:
        """Read every message that was not rewound."""
        return full_history(lines(with_tools(parse_line, _tool_events)))

    def find_transcripts(self, agent: Agent, registry: Registry) -> list[TranscriptFile]:
        """Find the project's chats. Each project's folder has a file that names its root."""
        found = []
        for marker in sorted(_home().glob(".gemini/tmp/*/.project_root")):
            if registry.is_folder_of(agent, first_line(marker)):
                for file in sorted(marker.parent.glob("chats/*.jsonl")):
                    with suppress(OSError):
                        found.append(TranscriptFile.at(file, file.stem, self.name))
        return found

    def instruction_folders(self, root: Path) -> list[Path]:
        """Give the user's `.gemini`."""
        return [Path.home() / ".gemini"]

    def output(self, event: HookEvent, block: str, notice: str) -> bytes:
        """Write the output, with the block's `&lt;` and `&gt;` escaped once more.

        Gemini CLI escapes our tags but not `&`, so a note's own `<` would look like one of them.
        It does not escape the reason for a denial. That is how a command is held, and the only way
        to add to a tool's error (the event's `text`), after which added context is dropped.
        """
        error = event.text if event.moment == "tools" else ""
        if event.moment != "command" and not error:
            return super().output(event, re.sub("&(?=[lg]t;)", "&amp;", block), notice)
        denial = {"decision": "deny", "reason": f"{error}\n\n{block}".lstrip()} if block else {}
        return json.dumps(denial | ({"systemMessage": notice} if notice else {})).encode()


def _home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())


def _as_subagents(event: HookEvent, call: tuple[str, object]) -> HookEvent | None:
    """Give an event in the context of the subagent that made its call, if one did.

    The payload names only the parent, but each transcript shows the calls that it is waiting for.
    """
    if not event.transcript:
        return None
    files = list((event.transcript.parent / Path(event.session).name).glob("*.jsonl"))
    if not files or call in _unfinished_calls(event.transcript):
        return None
    for file in sorted(files, key=os.path.getmtime, reverse=True)[:_MAX_SUBAGENTS]:
        if call in _unfinished_calls(file):
            return replace(event, subagent=file.stem, transcript=file)
    return None


def _unfinished_calls(file: Path) -> list[tuple[str, object]]:
    """Give the name and arguments of each call that the latest reply is waiting for."""
    replies = _calls_tail(file).read(enough=lambda _: True)
    return replies[-1] if replies else []


@lru_cache(16)
def _calls_tail(file: Path) -> Tail[list[tuple[str, object]]]:
    return Tail(
        file, lambda line: [(c["name"], c["args"]) for c in line["toolCalls"] if "result" not in c]
    )


def _command_output(result: str) -> tuple[str, bool]:
    """Take Gemini CLI's framing off what a command printed, and say whether the command failed."""
    start, end = result[:_FRAME_CHARS], result[_FRAME_CHARS:]
    text = _OUTPUT_OPENING.sub("", start) + end
    if ending := _OUTPUT_ENDING.search(text, max(len(text) - _FRAME_CHARS, 0)):
        return text[: ending.start()], "\nExit Code: " in ending[0] or "\nSignal: " in ending[0]
    return text, False


@dataclass(frozen=True, slots=True)
class _Rewind:
    first_dropped: str


@dataclass(frozen=True, slots=True)
class _Patch:
    removed: tuple[str, ...]
    moved_to_end: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Checkpoint:
    """All the messages anew, which earlier releases of Gemini CLI wrote in place of a patch."""

    messages: tuple[Record, ...]


_Line = Record | _Rewind | _Patch | _Checkpoint


def _apply_edits(lines: Sequence[_Line]) -> list[Record]:
    """Give the messages that the model sees. One that is written again keeps its place."""
    messages: dict[str, Record] = {}
    for line in lines:
        match line:
            case Record():
                messages[line.id] = line
            case _Rewind():
                while messages and messages.popitem()[0] != line.first_dropped:
                    pass
            case _Checkpoint():
                messages = {message.id: message for message in line.messages}
            case _Patch():
                for record_id in line.removed:
                    messages.pop(record_id, None)
                for record_id in filter(messages.__contains__, line.moved_to_end):
                    messages[record_id] = messages.pop(record_id)
    return list(messages.values())


def full_history(lines: Iterable[_Line]) -> list[Record]:
    """Give every message that was not rewound, with a `compaction` record at each compression."""
    kept: list[_Line] = []
    prompts: set[str] = set()
    for line in lines:
        if isinstance(line, _Checkpoint):
            continue
        if isinstance(line, _Patch) and not prompts.isdisjoint(line.removed):
            # Just before this, the summary and copies of the latest turns were written.
            while not (isinstance(last := kept[-1], Record) and last.id in line.removed):
                kept.pop()
            kept.append(Record(f"without {line.removed[0]}", kind="compaction"))
            prompts.clear()
            continue
        kept.append(line)
        if isinstance(line, Record) and line.kind == "prompt":
            prompts.add(line.id)
    return _apply_edits(kept)


@lru_cache(16)
def _tail(file: Path) -> Tail[_Line]:
    return Tail(file, parse_line)


def parse_line(line: dict[str, Any]) -> _Line | None:
    """Parse one line of a transcript into a message, or into an edit of earlier ones."""
    match line:
        case {"$rewindTo": str(record_id)}:
            return _Rewind(record_id)
        case {"$patch": patch}:
            removed, order = patch.get("removeIds", ()), patch.get("orderIds", ())
            return _Patch(tuple(map(str, removed)), tuple(map(str, order)))
        case {"$set": {"messages": list(messages)}}:
            return _Checkpoint(tuple(r for r in map(parse_line, messages) if isinstance(r, Record)))
        case {"id": str(record_id), "type": "user"}:
            return _user_record(record_id, line)
        case {"id": str(record_id), "type": "gemini"}:
            text = clean_text(_text(line["content"]))
            reply = "" if text == _SUMMARY_ACKNOWLEDGEMENT else text
            return Record(record_id, kind="reply", text=reply, in_context=_tool_call_keys(line))
        case {"id": str(record_id)}:  # a notice, which a rewind can name
            return Record(record_id)
    return None


def _user_record(record_id: str, message: dict[str, Any]) -> Record:
    if results := _parts(message["content"], "functionResponse"):
        output = "\n".join(map(_result_text, results))
        blocks = keys_in_text(output) | keys_in_text(_added_by_hooks(output))
        return Record(record_id, in_context=keys_of_tool_result(output) | blocks)
    text = _text(message["content"])
    if text.lstrip().startswith(_HARNESS_PREFIXES):
        return Record(record_id, kind="cause")
    added = _added_by_hooks(text)
    # What is displayed lacks the files that an `@path` has pulled in.
    typed = _HOOK_CONTEXT.sub("", _text(message.get("displayContent") or text))
    # What a hook adds at the start of a session is a message by itself.
    kind: Literal["prompt", "other"] = "prompt" if typed.strip() or not added else "other"
    return Record(record_id, kind=kind, text=clean_text(typed), in_context=keys_in_text(added))


def _tool_events(message: dict[str, Any]) -> Iterator[ToolEvent]:
    """Read a message's calls and results. A result may be recorded with its call, or after it."""
    content = message.get("content") or []
    calls = message.get("toolCalls") or _parts(content, "functionCall")
    for call in calls:
        yield ToolRequest(str(call.get("id")), call["name"], json.dumps(call.get("args")))
    for parts in [content, *(call.get("result") or [] for call in calls)]:
        for result in _parts(parts, "functionResponse"):
            output, failed = _command_output(_HOOK_CONTEXT.sub("", _result_text(result)).rstrip())
            failed |= "error" in (result.get("response") or {})
            yield ToolAnswer(str(result.get("id")), output, failed)


def _added_by_hooks(text: str) -> str:
    return "".join(_HOOK_CONTEXT.findall(text)).replace("&lt;", "<").replace("&gt;", ">")


def _result_text(result: dict[str, Any]) -> str:
    response = result.get("response") or {}
    return str(response.get("error") or response.get("output") or "")


def _tool_call_keys(message: dict[str, Any]) -> InContext:
    calls = message.get("toolCalls") or _parts(message["content"], "functionCall")
    return {key: 0 for call in calls for key in keys_of_tool_call(call["name"], call.get("args"))}


def _parts(content: Any, kind: str) -> list[Any]:
    """Give content's parts of one kind. Content is a part or a list, and a part may be a string."""
    listed = content if isinstance(content, list) else [content]
    parts = ({"text": part} if isinstance(part, str) else part for part in listed)
    return [part[kind] for part in parts if kind in part and not part.get("thought")]


def _text(content: Any) -> str:
    return "\n\n".join(_parts(content, "text"))


HARNESS = Gemini()
