"""A Claude Code transcript, as the model sees it: one branch, and only so much since compaction."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from brain_inject.harnesses._claude_records import parse_record
from brain_inject.harnesses._harness import History
from brain_inject.harnesses._records import Record, exchanges_in, held_by, spent_on
from brain_inject.harnesses._tail import Tail


def read_history(file: Path, replies: int, at_least: int = 0) -> History:
    """Read back until `replies` whole turns, and `at_least` so many bytes, are in."""

    def enough(records: Sequence[Record]) -> bool:
        sure = _since_last_gap(branch_of(records))
        return len(exchanges_in(sure)) > replies  # the oldest may have lost its start

    records = _tail(file).read(enough, at_least)
    branch = branch_of(records)
    compaction = next((record for record in reversed(branch) if record.kind == "compaction"), None)
    held = held_by(_in_context(branch, compaction))
    since = records[records.index(compaction) :] if compaction else records
    return History(
        exchanges=tuple(exchanges_in(branch)),
        held=held,
        abandoned=spent_on(since) - held.keys(),
        compaction=compaction.id if compaction else None,
    )


@lru_cache(16)
def _tail(file: Path) -> Tail[Record]:
    return Tail(file, parse_record)


def branch_of(records: Sequence[Record]) -> list[Record]:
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


def _in_context(branch: list[Record], compaction: Record | None) -> Iterator[Record]:
    reached = compaction is None
    for record in branch:
        reached = reached or record is compaction
        if reached or (compaction and record.id in compaction.preserved):
            yield record
