"""Read any harness's transcript, or a file of chat messages, for `replay`."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from brain_inject.errors import UsageError
from brain_inject.harnesses.table import HARNESSES
from brain_inject.harnesses.transcripts.lines import PARSE_ERRORS, parse_lines
from brain_inject.harnesses.transcripts.records import Record, clean_text
from brain_inject.harnesses.transcripts.tool_calls import keys_of_tool_result
from brain_inject.protocol.chat import ChatItem, ToolAnswer, ToolRequest, read_messages

MAX_TRANSCRIPT_BYTES = 512 * 1024 * 1024

_R = TypeVar("_R")


def records_in(file: Path, damaged: set[int]) -> Iterator[Record]:
    """Read a transcript, or a list of chat messages, lazily.

    Rewound branches are left out. So are lines that are not JSON, whose numbers go in `damaged`.
    """
    if not file.is_file():
        raise UsageError(f"{file} is not a file")
    if file.stat().st_size > MAX_TRANSCRIPT_BYTES:
        raise UsageError(f"{file} is over {MAX_TRANSCRIPT_BYTES >> 20} MB")

    def lines(parse: Callable[[Any], _R | None]) -> Iterator[_R]:
        with file.open("rb") as stream:
            yield from parse_lines(stream, parse, damaged)

    def read_as_document() -> list[Record]:
        """Read the file as one JSON value. Try this before lines, as a few of those may parse."""
        try:
            records = _chat_records(json.loads(file.read_bytes())) if damaged else []
        except PARSE_ERRORS as error:
            causes.append(f" ({error})" if isinstance(error, ValueError | UsageError) else "")
            return []
        damaged.clear()
        return records

    causes: list[str] = []
    readers: list[Callable[[], Iterable[Record]]] = [
        *(partial(harness.read_transcript, lines) for harness in HARNESSES.values()),
        read_as_document,
        lambda: chain.from_iterable(lines(_chat_records)),
    ]
    for read in readers:
        if records := _if_has_prompt(read()):
            return records
    raise UsageError(
        f"{file} holds no prompt that can be read{''.join(causes)}; give a harness's transcript,"
        " or chat messages with `role` and `content` in JSON"
    )


def _if_has_prompt(records: Iterable[Record]) -> Iterator[Record] | None:
    """Give all the records, having read no further than the first prompt; or None without one."""
    rest, head = iter(records), []
    for record in rest:
        head.append(record)
        if record.kind == "prompt":
            return chain(head, rest)
    return None


def _chat_records(value: Any) -> list[Record]:
    """Read a message, a list of them, or a request that holds such a list."""
    messages = value if isinstance(value, list) else value.get("messages", [value])
    return [_chat_record(message) for message in read_messages(messages)]


def _chat_record(message: ChatItem) -> Record:
    if isinstance(message, ToolRequest):
        return Record("", tools=(message,))
    if isinstance(message, ToolAnswer):
        return Record("", in_context=keys_of_tool_result(message.text), tools=(message,))
    if message.speaker == "other":
        return Record("", in_context=keys_of_tool_result(message.text))
    text = clean_text(message.text)
    return Record("", kind="prompt" if message.speaker == "user" else "reply", text=text)
