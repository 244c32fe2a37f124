"""Recall from an agent's own store. Only an agent that has a store loads this module."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from brain_inject.bank.settings import Settings
from brain_inject.errors import BrainInjectError
from brain_inject.recall._block_builder import Offer
from brain_inject.recall._cues import Cue
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.recall.block import BlockItem
from brain_inject.store.assembly import scope_ranks
from brain_inject.store.engine.stores import OpenStore
from brain_inject.store.engine.threads import call_with_timeout
from brain_inject.store.entries import Entry
from brain_inject.store.entry_text import text_of
from fragments_indexer import IndexerError, Passage

_T = TypeVar("_T")
_ACTIVE_STATUSES = ("in-progress", "blocked")
_MAX_TASKS, _MAX_TASK_CHARS = 5, 160
_MAX_AWAITED_ENTRIES = 8
"""A turn waits for new entries to be indexed and embedded only if there are at most so many."""

_log = logging.getLogger(__name__)


class StoreEntries:
    """One turn's view of an open store. No call to the database outlasts `timeout`."""

    def __init__(
        self, store: OpenStore, session: str | None, timeout: float, *, with_tasks: bool
    ) -> None:
        """Read the tasks, and wait for new entries. Call this before `urgent()` pauses indexing."""
        self._index, self._timeout = store.index, timeout
        tasks = None
        if with_tasks:
            tasks = self._try_call(lambda: store.database.with_status(_ACTIVE_STATUSES, _MAX_TASKS))
        self._stalled = with_tasks and tasks is None
        self.tasks = None if tasks is None else list(map(_offer_of_task, tasks))
        """The tasks under way, if they were asked for and could be read."""

        head = store.queue.feed.head
        if timeout and not self._stalled and 0 < self._index.backlog(head) <= _MAX_AWAITED_ENTRIES:
            self._try_call(lambda: self._index.walker(head, vectors=True))
        self.walker = self._index.walker_for_session(session)
        """Searches the entries alone, so that their number does not change a fragment's score."""

    def merged_with(
        self, fragments: list[Offer], cues: Sequence[Cue], settings: Settings
    ) -> list[Offer]:
        """Add the entries that pass the gate, and order all by scope and then by score.

        A fragment is a lasting fact, so it ranks with the semantic entries.
        """
        if self.walker is None:
            return fragments
        strategy = STRATEGIES[settings.strategy]
        pool = strategy.search(cues, self.walker, settings, frozenset())
        passed = [c for c in strategy.judge(pool, settings) if not c.barred_by] if pool else []
        entries = self._read([each.passage for each in passed])
        rank = scope_ranks(settings.scope_order)
        ranked = [(rank["semantic"], -o.candidate.score, o) for o in fragments if o.candidate]
        ranked += [
            (rank[entry.scope], -each.score, _offer_of_match(entry, each.passage, each.score))
            for each in passed
            if (entry := entries.get(each.passage.id))
        ]
        return [offer for *_, offer in sorted(ranked, key=lambda row: row[:2])]

    def _read(self, passages: Sequence[Passage]) -> dict[int, Entry]:
        """Give the entries that have not changed since they were indexed, by passage id."""
        if self._stalled or not passages:
            return {}
        return self._try_call(lambda: self._index.entries_of(passages)) or {}

    def _try_call(self, work: Callable[[], _T]) -> _T | None:
        try:
            return call_with_timeout(self._timeout, work)
        except (TimeoutError, BrainInjectError, IndexerError) as error:
            _log.warning("a turn goes on without the store: %r", error)
            return None


def _offer_of_task(task: Entry) -> Offer:
    item = _item(task, text_of(task))
    too_long = len(item.text) > _MAX_TASK_CHARS
    return Offer.of_entry(item.cut_to(_MAX_TASK_CHARS) if too_long else item)


def _offer_of_match(entry: Entry, passage: Passage, score: float) -> Offer:
    """Offer all of a short entry, and the part that matched of a long one."""
    if passage.chunk_count > 1:
        return Offer.of_entry(_item(entry, passage.text, excerpt="true"), score)
    return Offer.of_entry(_item(entry, text_of(entry).strip()), score)


def _item(entry: Entry, text: str, **attributes: str) -> BlockItem:
    if entry.scope == "episodic":
        attributes["date"] = entry.updated_at.date().isoformat()
    return BlockItem("entry", {"scope": entry.scope, "key": entry.key, **attributes}, text)
