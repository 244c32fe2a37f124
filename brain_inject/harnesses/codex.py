"""The harness for Codex CLI, which calls its transcript a rollout."""

import glob
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.harnesses._command_hooks import CommandHookHarness
from brain_inject.harnesses.base import MID_TURN, HookEvent, Moment
from brain_inject.harnesses.transcripts.batches import with_tools
from brain_inject.harnesses.transcripts.lines import PARSE_ERRORS, LineReader
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.records import (
    Record,
    clean_text,
    exchanges_in,
    history_of,
    injected_by,
)
from brain_inject.harnesses.transcripts.tail import Tail
from brain_inject.harnesses.transcripts.tool_calls import (
    ToolUse,
    as_dictionary,
    keys_of_tool_call,
    keys_of_tool_result,
)
from brain_inject.protocol.chat import ChatItem, ToolAnswer, ToolRequest, read_messages
from brain_inject.recall.block import keys_in_text
from brain_inject.recall.session import RecentHistory

_MAX_REWINDS = 8
_OUTPUT_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Original token|Exit code).*\n)+Output:\n"
)
_FAILURE = re.compile(r"(?:exited with code|Exit code:) -?[1-9]")
_HARNESS_PREFIXES = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
)
"""How Codex's own messages begin. Older rollouts have no other sign of them."""


class Codex(CommandHookHarness):
    """Codex CLI, with hooks in the project's `.codex/hooks.json`."""

    name = "codex"
    settings = ".codex/hooks.json"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "command",
        "PostToolUse": "tools",
        "SubagentStart": "subagent",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    next_step = "Start Codex here, trust the folder, and approve the hooks under /hooks."
    instruction_names = ("AGENTS.md", "AGENTS.override.md")
    refusal = r"(?:exec command |patch )?rejected by user"

    def options(self, moment: Moment) -> dict[str, Any]:
        """Give a timeout in seconds. Codex has a shorter one of its own for a session's end."""
        return {} if moment == "end" else {"timeout": 10}

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read a payload. A subagent's task comes as its prompt, just after `SubagentStart`."""
        event = super().event(payload, project)
        if event is None or not event.subagent or event.moment in MID_TURN:
            return event
        return replace(event, moment="subagent") if event.moment == "prompt" else None

    def tool_uses(self, payload: dict[str, Any]) -> list[ToolUse]:
        """Read a call. Only the rollout has a command's exit code."""
        (use,) = super().tool_uses(payload)
        if self.moment_of(payload) != "tools" or not (rollout := payload.get("transcript_path")):
            return [use]
        failures = _failures(Path(rollout)).read(enough=lambda _: True)
        return [replace(use, failed=payload.get("tool_use_id") in failures)]

    def history(self, event: HookEvent, replies: int) -> RecentHistory:
        """Read the rollout's end. A compaction keeps none of what hooks have added."""
        if not event.transcript:
            return RecentHistory()
        kept, rewound = _read_records(event.transcript, replies, event.lookback_bytes)
        history = history_of(kept)
        return replace(history, abandoned=injected_by(rewound) - history.in_context.keys())

    def read_transcript(self, lines: LineReader) -> Iterable[Record]:
        """Read a rollout's records."""
        return lines(with_tools(parse_line, _tool_events))

    def find_transcripts(self, agent: Agent, registry: Registry) -> list[TranscriptFile]:
        """Find the rollouts that began in the project. A subagent's names no plain source."""
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        files = home.glob("*sessions/**/rollout-*.jsonl")  # the archived ones too
        found, rewinds = [], dict[str, int]()
        for file in sorted(files, key=lambda each: each.name, reverse=True):
            with suppress(OSError, *PARSE_ERRORS), file.open("rb") as stream:
                about = json.loads(stream.readline())["payload"]
                session, is_subagent = str(about["id"]), isinstance(about.get("source"), dict)
                if not is_subagent and registry.is_folder_of(agent, about["cwd"]):
                    transcript = TranscriptFile.at(file, session, self.name)
                    found.append(replace(transcript, rewound_from=rewinds.get(session)))
                    if base := about.get("history_base"):  # a rewind keeps the id, a fork does not
                        end = int(base["end_ordinal_exclusive"])
                        rewinds[session] = min(end, rewinds.get(session, end))
        return found[::-1]


def _read_records(file: Path, replies: int, min_bytes: int) -> tuple[list[Record], list[Record]]:
    """Give the conversation's last records, and those that were rewound.

    After a rewind or a fork Codex begins a new file, which names the place in an earlier one that
    it goes on from.
    """
    kept: list[Record] = []
    rewound: list[Record] = []
    end = math.inf

    def before_end(records: Sequence[Record]) -> list[Record]:
        return [record for record in records if int(record.id) < end]

    def enough(records: Sequence[Record]) -> bool:
        return len(exchanges_in(before_end(records) + kept)) > replies

    for _ in range(_MAX_REWINDS):
        records = _tail(file).read(enough, min_bytes)
        kept[:0] = before_end(records)
        rewound += [record for record in records if int(record.id) >= end]
        if not (records and records[0].parent and (base := _find_rollout(file, records[0].parent))):
            break
        file, end = base, min(end, int(records[0].id))
    return kept, rewound


@lru_cache(32)
def _tail(file: Path) -> Tail[Record]:
    return Tail(file, parse_line)


@lru_cache(32)
def _failures(file: Path) -> Tail[str]:
    return Tail(file, _id_of_failed_command)


def _id_of_failed_command(line: dict[str, Any]) -> str | None:
    item = line["payload"]["item"]
    return str(item["id"]) if item["exit_code"] else None


@lru_cache(32)
def _find_rollout(sibling: Path, name: str) -> Path | None:
    """Find a rollout by its id. They are filed under year, month and day."""
    found = sibling.parent.glob(f"../../../*/*/*/rollout-*{glob.escape(Path(name).name)}.jsonl")
    return next((file.resolve() for file in found), None)


def parse_line(line: dict[str, Any]) -> Record | None:
    """Parse one line of a rollout. The record's id is its ordinal in the conversation."""
    ordinal, payload = str(int(line.get("ordinal", 0))), line["payload"]
    match line["type"], payload.get("type"):
        case "session_meta", _ if base := payload.get("history_base"):
            return Record(str(int(base["end_ordinal_exclusive"])), parent=str(base["thread_id"]))
        case "compacted", _:
            return Record(ordinal, kind="compaction")
        case "response_item", "message":
            is_summary = (line.get("metadata") or {}).get("compaction_output")
            return None if is_summary else _message(ordinal, payload)
        case "response_item", "function_call":
            keys = keys_of_tool_call(payload["name"], payload["arguments"])
            return Record(ordinal, in_context=keys)
        case "response_item", "custom_tool_call":  # such as `apply_patch`, which writes files
            return Record(ordinal, in_context=keys_of_tool_call(payload["name"], payload))
        case "response_item", "function_call_output" | "custom_tool_call_output":
            output = str(payload["output"])  # which is our block, if the command was held
            return Record(ordinal, in_context=keys_of_tool_result(output) | keys_in_text(output))
    return None


def _tool_events(line: dict[str, Any]) -> Iterator[ChatItem]:
    """Read a line's call or result as the hooks report it."""
    for item in read_messages([line["payload"]] if "call_id" in line["payload"] else ()):
        if isinstance(item, ToolAnswer) and (header := _OUTPUT_HEADER.match(item.text)):
            yield ToolAnswer(item.id, item.text[header.end() :], bool(_FAILURE.search(header[0])))
        elif isinstance(item, ToolRequest) and (patch := _patch_given_to_shell(item)):
            yield ToolRequest(item.id, "apply_patch", patch)
        else:
            yield item


def _patch_given_to_shell(request: ToolRequest) -> str:
    command = str(as_dictionary(request.arguments).get("cmd"))
    return command if command.startswith("apply_patch") else ""


def _message(ordinal: str, message: dict[str, Any]) -> Record | None:
    text = "\n\n".join(part["text"] for part in message["content"] if "text" in part)
    metadata = message.get("internal_chat_message_metadata_passthrough") or {}
    # Codex speaks as the user too, to pass on AGENTS.md and the environment.
    if kinds := metadata.get("content_item_kinds"):
        typed = any(kind.startswith("user.") for kind in kinds)
    else:
        typed = not text.startswith(_HARNESS_PREFIXES)
    match message["role"]:
        case "assistant":
            return Record(ordinal, kind="reply", text=clean_text(text))
        case "user" if typed:
            return Record(ordinal, kind="prompt", text=clean_text(text))
        case "developer":
            return Record(ordinal, in_context=keys_in_text(text))
    return None


HARNESS = Codex()
