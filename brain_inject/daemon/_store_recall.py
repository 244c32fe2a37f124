"""What a turn takes from an open store. It never waits long for the database or the index."""

import logging
from collections.abc import Callable
from typing import TypeVar

from brain_inject.errors import BrainInjectError
from brain_inject.recall._entries import Entries
from brain_inject.store._entries import Entry
from brain_inject.store._stores import OpenStore
from brain_inject.store._threads import within
from fragments_indexer import IndexerError, Passage

_T = TypeVar("_T")

_UNDER_WAY = ("in-progress", "blocked")
_MOST_TASKS = 5
_FEW = 8
"""A turn waits for so many new entries to be indexed and embedded, but not for more."""

_log = logging.getLogger(__name__)


def entries_in(store: OpenStore, session: str | None, patience: float, *, brief: bool) -> Entries:
    """Call this before the turn's urgent part, for which indexing would pause."""
    index, database = store.index, store.database

    def attempt(work: Callable[[], _T]) -> _T | None:
        try:
            return within(patience, work)
        except (TimeoutError, BrainInjectError, IndexerError) as error:
            _log.warning("a turn goes on without the store: %r", error)
            return None

    tasks = attempt(lambda: database.with_status(_UNDER_WAY, _MOST_TASKS)) if brief else None
    stalled = brief and tasks is None

    def current(passage: Passage) -> Entry | None:
        nonlocal stalled
        found = None if stalled else attempt(lambda: index.entries_of([passage]))
        stalled = found is None
        return found.get(passage.id) if found else None

    if patience and not stalled and 0 < index.backlog(head := store.ledger.feed.head) <= _FEW:
        attempt(lambda: index.walker(head, vectors=True))
    return Entries(index.seen_from(session), current, tasks)
