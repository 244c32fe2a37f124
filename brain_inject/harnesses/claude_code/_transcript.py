"""Read a Claude Code transcript as the model sees it: one branch, since the last compaction."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from brain_inject.harnesses.claude_code._records import parse_record
from brain_inject.harnesses.transcripts.records import Record, context_of, exchanges_in, injected_by
from brain_inject.harnesses.transcripts.tail import Tail
from brain_inject.recall.session import RecentHistory


def read_history(
    file: Path, replies: int, min_bytes: int = 0, *, subagent: bool = False
) -> RecentHistory:
    """Read the transcript's end: more than `replies` turns, and at least `min_bytes`."""

    def enough(records: Sequence[Record]) -> bool:
        confirmed = _since_last_gap(active_branch(records))
        return len(exchanges_in(confirmed)) > replies  # the oldest may have lost its start

    records = _tail(file, subagent=subagent).read(enough, min_bytes)
    branch = active_branch(records)
    compaction = next((record for record in reversed(branch) if record.kind == "compaction"), None)
    in_context = context_of(_records_in_context(branch, compaction))
    since = records[records.index(compaction) :] if compaction else records
    return RecentHistory(
        exchanges=tuple(exchanges_in(branch)),
        in_context=in_context,
        abandoned=injected_by(since) - in_context.keys(),
        compaction=compaction.id if compaction else None,
    )


@lru_cache(32)
def _tail(file: Path, *, subagent: bool) -> Tail[Record]:
    return Tail(file, partial(parse_record, subagent=subagent))


def active_branch(records: Sequence[Record]) -> list[Record]:
    """Give the records that were not rewound."""
    return list(iter_active_branch(lambda: records))


def iter_active_branch(read: Callable[[], Iterable[Record]]) -> Iterator[Record]:
    """Give the newest record and its ancestors, the oldest first.

    Nearly every record follows its parent, so only the others are held, and the records are read
    up to three times instead. A parent that was never written is taken to be the record before.
    """
    forks, count = _forks(read())
    parents = set(filter(None, forks.values()))
    positions = {r.id: i for i, r in enumerate(read() if parents else ()) if r.id in parents}
    jumps, next_position, reached = {}, 0, count
    for position, parent in reversed(forks.items()):
        if position <= reached and parent is None:
            next_position = position
            break
        if position <= reached and parent and positions.get(parent, position) < position:
            reached = positions[parent]
            jumps[reached] = position
    for position, record in enumerate(islice(read(), count)):  # a file may have grown since
        if position == next_position:
            yield record
            next_position = jumps.get(position, position + 1)


def _forks(records: Iterable[Record]) -> tuple[dict[int, str | None], int]:
    """Give the parents that are not the record before, by their child's position, and the count.

    None stands for a rewind past all earlier records.
    """
    forks: dict[int, str | None] = {}
    position, previous, linked = -1, None, False
    for position, record in enumerate(records):
        restarts = record.parent is None and record.kind == "prompt" and linked
        if restarts or (record.parent and record.parent != previous):
            forks[position] = record.parent
        previous, linked = record.id, linked or bool(record.parent)
    return forks, position + 1


def _since_last_gap(branch: list[Record]) -> list[Record]:
    """Drop what precedes a prompt whose parent is yet to be read, for it may have been rewound."""
    for position in range(len(branch) - 1, 0, -1):
        record = branch[position]
        if record.kind == "prompt" and record.parent not in (None, branch[position - 1].id):
            return branch[position:]
    return branch


def _records_in_context(branch: list[Record], compaction: Record | None) -> Iterator[Record]:
    reached = compaction is None
    for record in branch:
        reached = reached or record is compaction
        if reached or (compaction and record.id in compaction.preserved):
            yield record
