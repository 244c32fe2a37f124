"""Keep an index fresh, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter

from apscheduler.schedulers.base import BaseScheduler

from fragments_indexer._collection import Collection
from fragments_indexer._index import Index
from fragments_indexer._sync import sync
from fragments_indexer._watching import make_watcher

RECONCILE_HOURS = 4
_DEBOUNCE_S = 0.1
_RETRY_S = 15.0
_FILES_PER_REMOVAL = 100

_log = logging.getLogger(__name__)


class _StoppedError(Exception):
    """Ends a sync that nobody needs any more."""


class Refresher:
    """Syncs at its start, after each change on disk and every four hours; embeds in between."""

    def __init__(
        self,
        index: Index,
        collections: Sequence[Collection],
        scheduler: BaseScheduler,
        after_sync: Callable[[], None] = lambda: None,
    ) -> None:
        self.failure: str | None = None
        """Why the last sync failed, if it did."""
        self.on_request: Callable[[], object] = lambda: None
        """Called whenever a sync has been asked for, as after a change on disk."""
        self._index = index
        self._collections = collections
        self._after_sync = after_sync
        self._changed = threading.Condition()
        # Syncs are numbered: the last one requested, the last indexed and the last embedded.
        self._requested, self._synced, self._embedded = 1, 0, 0
        self._due = 0.0
        self._thorough = False
        self._dropped: list[tuple[str, str]] | None = None
        self._stopping = False
        self._watcher = make_watcher((f for c in collections for f in c.folders), self._on_change)
        # A laptop sleeps through its schedule, so a late run must still count.
        self._job = scheduler.add_job(
            self.reconcile, "interval", hours=RECONCILE_HOURS, misfire_grace_time=None
        )
        self._thread = threading.Thread(target=self._run, name="refresher", daemon=True)
        index.on_failure = self._on_failure
        self._thread.start()

    @property
    def has_synced(self) -> bool:
        """Whether the first sync is over."""
        return self._synced > 0

    @property
    def is_watching(self) -> bool:
        """Whether the folders are watched for edits, rather than polled."""
        return self._watcher.armed

    def refresh(self) -> None:
        """Ask for a sync now."""
        with self._changed:
            self._requested += 1
            self._due = 0.0
            self._changed.notify_all()
        self.on_request()

    def reconcile(self) -> None:
        """Ask for a sync that trusts no stamp and reads every file."""
        with self._changed:
            self._thorough = True
            self.refresh()

    def wait(self, timeout: float | None = None, *, vectors: bool = False) -> bool:
        """Wait until all that was asked for so far is searchable; say whether it is."""
        with self._changed:
            requested = self._requested
            return self._changed.wait_for(
                lambda: (
                    self._stopping or (self._embedded if vectors else self._synced) >= requested
                ),
                timeout,
            )

    def close(self) -> None:
        """Stop at the next safe point. The index stays open."""
        self._job.remove()
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._thread.join()
        self._watcher.close()

    def _on_change(self) -> None:
        with self._changed:
            if self._due < time.monotonic():
                self._due = time.monotonic() + _DEBOUNCE_S  # saving a file is several events
            self._requested += 1
            self._changed.notify_all()
        self.on_request()

    def _on_failure(self) -> None:
        if threading.current_thread() is not self._thread:  # which retries at its own pace
            self._on_change()

    def _run(self) -> None:
        failures = 0
        while True:
            # No event tells that a full disk has room again, or that a watch can now be had.
            pause = min(failures or _RETRY_S, _RETRY_S)
            timeout = pause if self.failure or not self._watcher.armed else None
            with self._changed:
                self._changed.wait_for(
                    lambda: self._stopping or self._requested > self._synced, timeout
                )
            time.sleep(max(0.0, self._due - time.monotonic()))
            with self._changed:
                if self._stopping:
                    return
                requested, thorough, self._thorough = self._requested, self._thorough, False
            try:
                self._sync_and_embed(requested, thorough=thorough)
                failures = failures + 1 if self.failure else 0
            except _StoppedError:
                return
            except Exception as error:  # noqa: BLE001 - a background job's outer edge
                _log.exception("indexing failed")
                self.failure, failures = str(error), failures + 1
                self._report_progress(requested, embedded=True)

    def _sync_and_embed(self, requested: int, *, thorough: bool) -> None:
        was_away = bool(self._index.outage) and self._index.healthy
        if not was_away:
            self._index.restore()
        self._remove_dropped()
        self._watcher.before_scan()
        try:
            for collection in self._collections:
                watch, check = self._watcher.watch, self._check_open
                sync(self._index, collection, thorough=thorough, watch=watch, checkpoint=check)
        finally:
            self._watcher.after_scan()
        self._after_sync()
        self.failure = self._index.outage
        self._report_progress(requested, embedded=False)
        if was_away:  # only now, so that nobody waits for a server that may still hang
            self._index.restore()
        if thorough:
            self._index.prune()
        while self._remove_dropped() or (self._index.embedder.ready and self._index.embed_batch()):
            if self._stopping or self._requested > requested:
                return
        self.failure = self._index.outage
        self._report_progress(requested, embedded=True)

    def _remove_dropped(self) -> bool:
        """Remove some files of collections that are no longer wanted; say whether there were any.

        No search asks for them, so the rest can wait until the wanted ones are up to date.
        """
        if self._dropped is None:
            names = self._index.collections() - {each.name for each in self._collections}
            self._dropped = [(name, path) for name in names for path in self._index.versions(name)]
        some, rest = self._dropped[:_FILES_PER_REMOVAL], self._dropped[_FILES_PER_REMOVAL:]
        for name, files in groupby(some, key=itemgetter(0)):
            self._index.remove(name, map(itemgetter(1), files))
        self._dropped = rest
        return bool(some)

    def _check_open(self) -> None:
        if self._stopping:
            raise _StoppedError

    def _report_progress(self, requested: int, *, embedded: bool) -> None:
        with self._changed:
            self._synced = requested
            self._embedded = requested if embedded else self._embedded
            self._changed.notify_all()
