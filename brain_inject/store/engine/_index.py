"""One agent's entries in an index of their own, kept in step by following the change log."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Sequence

from brain_inject.store._batch import LoggedChange
from brain_inject.store.backends.database import MAX_ROWS, Database
from brain_inject.store.engine._walker import EntryWalker, bucket_of
from brain_inject.store.entries import SCOPES, Entry
from brain_inject.store.entry_text import names_of_texts, text_of
from brain_inject.store.errors import AgedOutError, ClosingError
from fragments_indexer import Fragment, Index, IndexerError, Passage, Source

_DEBOUNCE_S = 0.05
_RETRY_S = 15
_BURST_CHANGES = 32
"""More changes than this at a time are a burst, which indexing waits out to slow no writer."""
_BURST_POLL_S = 0.2
_MAX_LAG_CHANGES = 10_000
"""The most changes that may pile up during a burst, since a query has to index what is left."""
_KEY_SEPARATOR = re.compile(r"[:/_\s-]+")

_log = logging.getLogger(__name__)


class EntryIndex:
    """Indexes one agent's entries on a thread. A caller can make it catch up at once."""

    def __init__(self, database: Database, open_index: Callable[[], Index]) -> None:
        self.place: int | None = None
        """How far into the log all is searchable by keyword; None until the index is open."""
        self.idle = False
        self.restore_count = 0
        """Counts the times that the index began to be refilled. A search across one may miss."""
        self._restoring = False
        self._database = database
        self._open_index = open_index
        self._walker: EntryWalker | None = None
        self._unembedded = 0
        self._lock = threading.Lock()
        self._wakeup, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="entries", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Wake the thread, because the log has grown or the model has loaded."""
        self.idle = False
        self._wakeup.set()

    @property
    def chunks(self) -> int:
        """How many passages there are to be found."""
        return self._walker.index.chunks if self._walker else 0

    def stop(self) -> None:
        """Have the thread end at its next safe point."""
        self._stopping.set()
        self._wakeup.set()

    def close(self) -> None:
        """Stop, and save the index."""
        self.stop()
        self._thread.join()
        with self._lock:
            if self._walker:
                self._walker.index.close()

    def walker(self, head: int, *, vectors: bool) -> EntryWalker:
        """Give the Word Walker, once it can find all that the log held at a place.

        With `vectors`, a few new entries are embedded first. A backlog is never waited for.
        """
        walker = self._walker
        ready = walker and walker.index.healthy and not (self._restoring or walker.index.outage)
        if not (walker and ready and (place := self.place) is not None and place >= head):
            walker = self._catch_up(head)
        while (
            vectors and 0 < self._unembedded <= _BURST_CHANGES and self._embed_batch(walker.index)
        ):
            pass
        if outage := walker.index.outage:
            raise IndexerError(outage)
        return walker

    def backlog(self, head: int) -> int:
        """Estimate how many changes up to a place are still to be indexed or embedded."""
        return max(head - (self.place or 0), 0) + self._unembedded

    def walker_for_session(self, session: str | None) -> EntryWalker | None:
        """Give a conversation's Word Walker at once, unless there is nothing for it to find."""
        if self._walker and self.place is not None and self.chunks:
            return self._walker.for_session(session)
        return None

    def count_unembedded(self) -> int:
        """Count the passages that can be found only by keyword so far."""
        return self._walker.index.census().unembedded if self._walker else 0

    def unreadable_share(self) -> float:
        """Estimate the share of the entries that are in a language the model cannot read."""
        return self._walker.index.unreadable_share() if self._walker else 0

    def entries_of(self, passages: Iterable[Passage]) -> dict[int, Entry]:
        """Give each passage's entry by the passage's id, unless it has changed or expired since."""
        versions = {passage.id: int(passage.digest.partition("@")[0]) for passage in passages}
        found = {e.version: e for e in self._database.at_versions(set(versions.values()))}
        return {chunk: found[version] for chunk, version in versions.items() if version in found}

    def _on_failure(self) -> None:
        if threading.current_thread() is not self._thread:  # which retries at its own pace
            self.wake()

    def _run(self) -> None:
        while not self._stopping.is_set():
            timeout = None
            self.idle = False
            self._wakeup.clear()
            try:
                start_place = self.place or 0
                index = self._catch_up(self._wait_for_write_burst()).index
                calm = (self.place or 0) - start_place <= _BURST_CHANGES
                while (calm or not self._wakeup.wait(_DEBOUNCE_S)) and self._embed_batch(index):
                    calm = True
                    if self._wakeup.is_set():
                        break
                timeout = _RETRY_S if index.outage else None
            except Exception:  # noqa: BLE001 - a background job's outer edge
                timeout = _RETRY_S  # no event tells that a full disk has room again
                if not self._stopping.is_set():
                    _log.exception("indexing the store failed")
            self.idle = not self._wakeup.is_set()
            self._wakeup.wait(timeout)
            self._stopping.wait(_DEBOUNCE_S)

    def _wait_for_write_burst(self) -> int:
        """Wait out a burst of writes, which indexing would slow by half; give the log's head."""
        before, head = self.place, self._database.head()
        while before is not None and head - before > _BURST_CHANGES:
            if head - (self.place or 0) > _MAX_LAG_CHANGES or self._stopping.wait(_BURST_POLL_S):
                break
            before, head = head, self._database.head()
        return head

    def _embed_batch(self, index: Index) -> bool:
        if not index.embedder.ready or self._stopping.is_set():
            return False
        pending = self._unembedded
        if not (done := index.embed_batch()):
            self._unembedded = max(self._unembedded - pending, 0)
        return bool(done)

    def _catch_up(self, head: int) -> EntryWalker:
        """Open or repair the index if need be, and apply the log up to a place."""
        while True:
            with self._lock:  # taken anew for each page, so that a query can slip in between
                self._check_open()
                if self._walker is None:
                    index = self._open_index()
                    index.on_failure = self._on_failure
                    self._walker = EntryWalker(index)
                index = self._walker.index
                self._restore(index)
                if self.place is None:
                    self.place = self._reconcile(index)
                if self.place >= head:
                    return self._walker
                try:
                    changes = self._database.since(self.place)
                except AgedOutError:
                    self.place = None
                    continue
                self._apply(index, changes)
                self.place = changes[-1].place if changes else head

    def _restore(self, index: Index) -> None:
        if not index.healthy:
            self._restoring = True
            self.restore_count += 1
        open_count = index.open_count
        try:
            index.restore()
        finally:
            if index.open_count != open_count:
                self.place = None  # it may have come back empty
            self._restoring = False

    def _reconcile(self, index: Index) -> int:
        """Compare every entry with the index, and give the place from which to follow."""
        head = self._database.head()
        wanted = {_digest(*written): written[0] for written in self._database.versions().items()}
        for scope in SCOPES:
            indexed = index.versions(scope).items()
            index.remove(scope, [path for path, (_, d) in indexed if not wanted.pop(d, None)])
        missing = sorted(wanted.values())
        for start in range(0, len(missing), MAX_ROWS):
            self._check_open()
            index.put(map(_source, self._database.at_versions(missing[start : start + MAX_ROWS])))
        index.prune()
        self._unembedded = index.census().unembedded
        return head

    def _apply(self, index: Index, changes: Sequence[LoggedChange]) -> None:
        last = {(change.entry.scope, _path(change.entry)): change for change in changes}
        for scope in SCOPES:
            gone = [path for (s, path), c in last.items() if s == scope and c.type != "write"]
            index.remove(scope, gone)
        sources = [_source(change.entry) for change in last.values() if change.type == "write"]
        before = index.chunks
        index.put(sources)
        self._unembedded += max(len(sources), index.chunks - before)

    def _check_open(self) -> None:
        if self._stopping.is_set():
            raise ClosingError


def _path(entry: Entry) -> str:
    return f"{bucket_of(entry.session)}/{entry.key}" if entry.scope == "working" else entry.key


def _digest(version: int, written: float) -> str:
    """Identify a write. A version alone could recur in a database restored from a backup."""
    return f"{version}@{written!r}"


def _source(entry: Entry) -> Source:
    title = _KEY_SEPARATOR.sub(" ", entry.key).strip()
    day, names = entry.updated_at.date(), frozenset(names_of_texts(entry))
    fragment = Fragment(title, text_of(entry), tags=entry.tags, date=day, field_names=names)
    digest = _digest(entry.version, entry.updated_at.timestamp())
    return Source(entry.scope, _path(entry), stamp="", digest=digest, content=fragment)
