"""Find an agent's past conversations in every harness, and read them with their tool calls."""

import datetime as dt
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.table import HARNESSES
from brain_inject.harnesses.transcripts.lines import parse_lines
from brain_inject.harnesses.transcripts.past import TranscriptFile, short_id
from brain_inject.harnesses.transcripts.records import MAX_TEXT_CHARS, Record, group_turns
from brain_inject.harnesses.transcripts.steps import Step, steps_of
from brain_inject.protocol.chat import ToolRequest
from brain_inject.protocol.conversation import AgentCall
from brain_inject.text.secrets import redact

_UUID_CHARS = 32
_MIN_CUT_BYTES = MAX_TEXT_CHARS
"""No text in a shorter line loses its middle."""

_R = TypeVar("_R")


@dataclass(frozen=True, slots=True)
class WorkedTurn:
    """One turn: what was said, and what the agent did. It may hold secrets."""

    id: str
    """The same in every fork that holds the turn."""
    number: int
    date: dt.date | None
    prompt: str
    reply: str
    steps: tuple[Step, ...]

    @property
    def calls(self) -> list[AgentCall]:
        """The calls that ran."""
        return [each for each in self.steps if isinstance(each, AgentCall)]

    def without_plain_output(self) -> "WorkedTurn":
        """Drop the output of the calls that worked, which is most of a turn's size."""
        steps = (
            replace(each, output="") if isinstance(each, AgentCall) and not each.failed else each
            for each in self.steps
        )
        return replace(self, steps=tuple(steps))


def find_conversations(agent: Agent, registry: Registry) -> list[TranscriptFile]:
    """Find the transcripts of an agent's own conversations, the one that ended last at the end."""
    found = [each for h in HARNESSES.values() for each in h.find_transcripts(agent, registry)]
    return sorted(found, key=lambda each: each.modified_ns)


def transcript_in(file: Path) -> TranscriptFile:
    """Find out which harness has written a file."""
    session = file.resolve().parent.name if file.stem == "messages" else file.stem  # as in Letta
    for name in HARNESSES:
        if read_conversation(transcript := TranscriptFile.at(file, session, name)):
            return transcript
    raise UsageError(f"{file} holds no turn of a conversation in {', '.join(HARNESSES)}")


def read_conversation(transcript: TranscriptFile) -> list[WorkedTurn]:
    """Read the turns in which the agent said or did something, without those that were rewound."""

    def lines(parse: Callable[[Any], _R | None]) -> Iterator[_R]:
        def parse_with_time(line: Any) -> Any:
            record = parse(line)
            opens_turn = isinstance(record, Record) and record.kind in ("prompt", "cause")
            return replace(record, time=str(line.get("timestamp", ""))) if opens_turn else record  # type: ignore[type-var]

        with suppress(FileNotFoundError), transcript.file.open("rb") as stream:  # cleared out
            yield from parse_lines(map(_without_private_text, stream), parse_with_time)

    turns: list[WorkedTurn] = []
    harness = HARNESSES[transcript.harness]
    for records in _by_turn(harness.read_transcript(lines)):
        opening, said = records[0], group_turns(records)[-1]
        if transcript.rewound_from is not None and int(opening.id) >= transcript.rewound_from:
            break
        steps = tuple(_steps_in(records, harness.refusal))
        if said.replies or steps:
            # A harness that only counts its records gives the same ids in every conversation.
            name = opening.id if len(opening.id) >= _UUID_CHARS else (opening.id, opening.time)
            number, date = len(turns) + 1, _date(opening.time)
            turns.append(WorkedTurn(short_id(name), number, date, said.prompt, said.reply, steps))
    return turns


def _without_private_text(line: bytes) -> bytes:
    """Redact a long line now, before a text loses its middle and a `<private>` tag with it."""
    if len(line) < _MIN_CUT_BYTES or not (b"<private" in line.lower() or b"PRIVATE KEY" in line):
        return line
    for value in parse_lines([line], _redacted):
        return json.dumps(value).encode()
    return line


def _redacted(value: Any) -> Any:
    match value:
        case str():
            return redact(value)
        case list():
            return list(map(_redacted, value))
        case dict():
            return {name: _redacted(each) for name, each in value.items()}
    return value


def _by_turn(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Give each turn's records, its opening first. Whatever precedes the first is passed over."""
    turn: list[Record] = []
    for record in records:
        if record.kind in ("prompt", "cause"):
            yield from [turn] if turn else ()
            turn = [record]
        elif turn:
            turn.append(record)
    yield from [turn] if turn else ()


def _steps_in(records: Iterable[Record], refusal: str) -> Iterator[Step]:
    waiting: dict[str, ToolRequest] = {}
    for event in (event for record in records for event in record.tools):
        if isinstance(event, ToolRequest):
            waiting[event.id] = event
        elif request := waiting.pop(event.id, None):
            yield from steps_of(request, event, refusal)


def _date(time: str) -> dt.date | None:
    with suppress(ValueError, OverflowError):
        return dt.datetime.fromisoformat(time).astimezone().date()
    return None
