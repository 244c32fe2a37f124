"""A whole transcript, of whichever harness, as it stood at each of its prompts."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from brain_inject._chat import read_messages
from brain_inject.errors import UsageError
from brain_inject.harnesses import _codex, _gemini
from brain_inject.harnesses._claude_records import parse_record
from brain_inject.harnesses._claude_transcript import branch_of
from brain_inject.harnesses._records import Record, exchanges_in, remembered_in, spoken
from brain_inject.harnesses._tail import MISSHAPEN
from brain_inject.recall import Conversation, Held

MAX_TRANSCRIPT_BYTES = 512 * 1024 * 1024
_LOOKBACK_RECORDS = 4000

_R = TypeVar("_R")


def records_in(file: Path) -> list[Record]:
    """Read a transcript, or a list of chat messages. Rewound branches are left out."""
    if not file.is_file():
        raise UsageError(f"{file} is not a file")
    if file.stat().st_size > MAX_TRANSCRIPT_BYTES:
        raise UsageError(f"{file} is over {MAX_TRANSCRIPT_BYTES >> 20} MB")
    readers: list[Callable[[], list[Record]]] = [
        lambda: branch_of(list(_lines(file, parse_record))),
        lambda: list(_lines(file, _codex.parse_line)),
        lambda: _gemini.as_it_happened(list(_lines(file, _gemini.parse_line))),
        lambda: [record for found in _lines(file, _chat) for record in found],
        lambda: _chat(json.loads(file.read_bytes())),
    ]
    for read in readers:
        with suppress(*MISSHAPEN, UsageError):
            records = read()
            if any(record.kind == "prompt" for record in records):
                return records
    raise UsageError(
        f"{file} holds no prompt; give a transcript of Claude Code, Codex or Gemini CLI,"
        " or chat messages in JSON"
    )


def prompts_in(records: Sequence[Record], replies: int, held: Held) -> Iterator[Conversation]:
    """Give each prompt's moment. The caller adds what it injects to `held`.

    What was injected at the time is not counted, but what the agent read or wrote itself is.
    """
    turn = 0
    for at, record in enumerate(records):
        if record.kind == "compaction":
            held.clear()
        elif record.kind == "prompt":
            turn += 1
            exchanges = exchanges_in(records[max(at - _LOOKBACK_RECORDS, 0) : at])[-replies:]
            yield Conversation(record.text, tuple(exchanges), turn, dict(held))
        held |= {mark: 0 for mark, cost in record.held.items() if not cost and mark not in held}


def _lines(file: Path, parse: Callable[[Any], _R | None]) -> Iterator[_R]:
    with file.open("rb") as stream:
        for text in stream:
            with suppress(*MISSHAPEN, UsageError):
                if (parsed := parse(json.loads(text))) is not None:
                    yield parsed


def _chat(found: Any) -> list[Record]:
    """Read a message, a list of them, or a request that holds such a list."""
    messages = found if isinstance(found, list) else found.get("messages", [found])
    return [
        Record("", None, held=remembered_in(each.text))
        if each.speaker == "other"
        else Record("", None, "prompt" if each.speaker == "user" else "reply", spoken(each.text))
        for each in read_messages(messages)
    ]
