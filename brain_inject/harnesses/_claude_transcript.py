"""A Claude Code transcript, as the model sees it: one branch, and only so much since compaction."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from brain_inject.harnesses._claude_records import Record, parse_record
from brain_inject.harnesses._harness import History
from brain_inject.harnesses._tail import Tail
from brain_inject.recall import Exchange, Held


def read_history(file: Path, replies: int, at_least: int = 0) -> History:
    """Read back until `replies` whole turns, and `at_least` so many bytes, are in."""

    def enough(records: Sequence[Record]) -> bool:
        sure = _since_last_gap(_branch(records))
        return len(_exchanges(sure)) > replies  # the oldest may have lost its start

    records = _tail(file).read(enough, at_least)
    branch = _branch(records)
    compaction = next((record for record in reversed(branch) if record.kind == "compaction"), None)
    held = _held(_in_context(branch, compaction))
    since = records[records.index(compaction) :] if compaction else records
    return History(
        exchanges=tuple(_exchanges(branch)),
        held=held,
        abandoned=frozenset(mark for mark, cost in _held(since).items() if cost) - held.keys(),
        compaction=compaction.id if compaction else None,
    )


@lru_cache(16)
def _tail(file: Path) -> Tail[Record]:
    return Tail(file, parse_record)


def _branch(records: Sequence[Record]) -> list[Record]:
    """Follow parents from the newest record, which leaves out what was rewound."""
    places = {record.id: place for place, record in enumerate(records)}
    branch, place = [], len(records) - 1
    while place >= 0:
        branch.append(record := records[place])
        parent = places.get(record.parent or "", place)
        if record.kind == "prompt" and parent >= place and _starts_anew(record, records[:place]):
            break
        place = parent if parent < place else place - 1
    return branch[::-1]


def _since_last_gap(branch: list[Record]) -> list[Record]:
    """Drop what precedes a prompt whose parent is yet to be read, for it may have been rewound."""
    for place in range(len(branch) - 1, 0, -1):
        record = branch[place]
        if record.kind == "prompt" and record.parent not in (None, branch[place - 1].id):
            return branch[place:]
    return branch


def _starts_anew(prompt: Record, earlier: Sequence[Record]) -> bool:
    """Tell a rewind past all earlier records from a parent that was never written."""
    return prompt.parent is None and any(record.parent for record in earlier)


def _exchanges(branch: Sequence[Record]) -> list[Exchange]:
    turns: list[tuple[str, list[str]]] = [("", [])]
    for record in branch:
        if record.kind in ("prompt", "cause"):
            turns.append((record.text, []))
        elif record.kind == "reply" and record.text:
            turns[-1][1].append(record.text)
    *finished, (prompt, texts) = turns
    exchanges = [Exchange(prompt, "\n\n".join(texts)) for prompt, texts in finished if texts]
    return [*exchanges, Exchange(prompt, "\n\n".join(texts))] if prompt or texts else exchanges


def _in_context(branch: list[Record], compaction: Record | None) -> Iterator[Record]:
    reached = compaction is None
    for record in branch:
        reached = reached or record is compaction
        if reached or (compaction and record.id in compaction.preserved):
            yield record


def _held(records: Iterator[Record] | Sequence[Record]) -> Held:
    return {mark: cost for record in records for mark, cost in record.held.items()}
