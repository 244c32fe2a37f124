"""One agent's entries while a daemon has them open: writes, expiry and the feed of changes."""

import asyncio
import datetime as dt
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from brain_inject.errors import UsageError
from brain_inject.store._batch import Batch, LoggedChange
from brain_inject.store.backends.database import MAX_ROWS, Database, Lookups
from brain_inject.store.engine._feed import EncodedChange, Feed
from brain_inject.store.engine.threads import in_thread
from brain_inject.store.errors import AgedOutError, ClosingError

_T = TypeVar("_T")

_MAX_SLEEP_S = 30.0
"""The longest sleep before a deadline is checked. The loop's clock stops while a laptop sleeps."""
_RETRY_S = 1.0
_TRIM_INTERVAL = dt.timedelta(hours=1)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _QueuedWrite:
    address: tuple[str, str]
    apply: Callable[[Batch], Any]
    done: asyncio.Future[Any]


class WriteQueue:
    """Commits one agent's writes in batches, expires its entries and feeds its subscribers.

    It lives on one event loop. Writes that arrive during a commit share the next one.
    """

    def __init__(self, database: Database, head: int, log_retention: dt.timedelta) -> None:
        self.database = database
        self.feed = Feed(head)
        self.closed = False
        self._log_retention = log_retention
        self._waiting: list[_QueuedWrite] = []
        self._writer: asyncio.Task[None] | None = None
        self._behind = True
        self._next_expiry: dt.datetime | None = database.clock()
        self._trimmed_at = dt.datetime.min.replace(tzinfo=dt.UTC)
        self._wakeup = asyncio.Event()
        self._maintainer = asyncio.create_task(self._maintain_forever())

    async def close(self) -> None:
        """Finish the queued writes, and end the subscriptions."""
        self.closed = True
        self._wakeup.set()
        self.feed.extend(self.feed.head, [])
        await asyncio.gather(self._maintainer, *filter(None, [self._writer]))

    def change(self, scope: str, key: str, apply: Callable[[Batch], _T]) -> asyncio.Future[_T]:
        """Apply one step to what is under a key. The future is done once that is on disk."""
        if self.closed:
            raise ClosingError
        done = asyncio.get_running_loop().create_future()
        self._waiting.append(_QueuedWrite((scope, key), apply, done))
        self._writer = self._writer or asyncio.create_task(self._write())
        return done

    async def end_session(self, session: str) -> int:
        """Delete a conversation's working entries, and count them."""
        count = 0
        while True:
            lookups = self.database.lookup_session(session)
            (deleted,), changes = await self._commit(lookups, [Batch.delete_all])
            count += int(deleted)
            if len(changes) < MAX_ROWS:
                return count

    async def since(self, place: int) -> list[EncodedChange]:
        """Give the next changes after a place, if there are any yet."""
        if (lines := self.feed.since(place)) is not None:
            return lines
        return [EncodedChange.of(change) for change in await in_thread(self.database.since, place)]

    def recheck(self) -> None:
        """Have the log read again, because another daemon may have written."""
        self._behind = True
        self._wakeup.set()

    async def _write(self) -> None:
        while steps := self._waiting[:MAX_ROWS]:
            del self._waiting[:MAX_ROWS]
            lookups = self.database.lookup_keys([step.address for step in steps])
            try:
                results, _ = await self._commit(lookups, [step.apply for step in steps])
            except Exception as error:  # noqa: BLE001 - each waiting caller is handed it
                results = [error] * len(steps)
            for step, result in zip(steps, results, strict=True):
                if not step.done.cancelled():
                    failed = isinstance(result, Exception)
                    (step.done.set_exception if failed else step.done.set_result)(result)
        self._writer = None

    async def _commit(
        self, lookups: Lookups, steps: Sequence[Callable[[Batch], Any]]
    ) -> tuple[list[Any], list[LoggedChange]]:
        def commit() -> tuple[Batch, list[Any]]:
            with self.database.changing(lookups) as batch:
                return batch, [_attempt(step, batch) for step in steps]

        batch, results = await in_thread(commit)
        if batch.after > self.feed.head:
            self.recheck()
        self._publish(batch.after, batch.changes)
        return results, batch.changes

    def _publish(self, after: int, changes: Sequence[LoggedChange]) -> None:
        self.feed.extend(after, changes)
        written = [change.entry for change in changes if change.type == "write"]
        self._schedule_expiry([entry.expires_at for entry in written])

    def _schedule_expiry(self, times: Sequence[dt.datetime | None]) -> None:
        due = min(filter(None, [self._next_expiry, *times]), default=None)
        if due != self._next_expiry:
            self._next_expiry = due
            self._wakeup.set()

    async def _maintain_forever(self) -> None:
        while not self.closed:
            self._wakeup.clear()
            try:
                await self._maintain()
                due = self._next_expiry
                left = due - self.database.clock() if due else dt.timedelta.max
                delay = min(left.total_seconds(), _MAX_SLEEP_S)
            except Exception:  # noqa: BLE001 - a background job's outer edge
                _log.exception("cannot tend the store")
                self._behind, delay = True, _RETRY_S
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._wakeup.wait()

    async def _maintain(self) -> None:
        database, now = self.database, self.database.clock()
        recheck, self._behind = self._behind, False
        if recheck:
            await self._catch_up()
        if self._next_expiry and self._next_expiry <= now:
            self._next_expiry, recheck = None, True
            await self._commit(database.lookup_expired(), [])
        if recheck:
            self._schedule_expiry([await in_thread(database.next_expiry)])
        if now - self._trimmed_at > _TRIM_INTERVAL:
            self._trimmed_at = now
            await in_thread(database.trim_log, now - self._log_retention)

    async def _catch_up(self) -> None:
        try:
            while changes := await in_thread(self.database.since, after := self.feed.head):
                self._publish(after, changes)
        except AgedOutError:
            self._publish(await in_thread(self.database.head), [])


def _attempt(step: Callable[[Batch], _T], batch: Batch) -> _T | UsageError:
    try:
        return step(batch)
    except UsageError as error:
        return error
