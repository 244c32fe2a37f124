"""The stores that a daemon has open, on whichever back end the user has chosen."""

import asyncio
import datetime as dt
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from brain_inject.bank.settings import UserSettings
from brain_inject.protocol.status import StoreStatus
from brain_inject.protocol.survey import StoreView, StoreViewRequest
from brain_inject.store.backends.database import Clock, Database
from brain_inject.store.backends.sqlite import SqliteDatabase
from brain_inject.store.engine._index import EntryIndex
from brain_inject.store.engine._write_queue import WriteQueue
from brain_inject.store.engine.threads import in_search_thread, in_thread
from brain_inject.store.entries import STATUSES, Entry
from brain_inject.store.errors import ClosingError
from brain_inject.store.requests import MAX_PAGE, Select
from fragments_indexer import Index

if TYPE_CHECKING:
    from brain_inject.store.backends.postgres import Postgres

_WRITE_TIMEOUT_S, _SAVE_TIMEOUT_S = 2, 1
"""How long closing waits for writes, and then for indexes. The next daemon waits for this one."""
_LISTEN_TIMEOUT_S = 3
_VIEWED, _VIEWED_DONE = 2000, 200


@dataclass(frozen=True, slots=True)
class OpenStore:
    """One agent's entries, and their index."""

    database: Database
    queue: WriteQueue
    index: EntryIndex

    async def catch_up(self) -> None:
        """Wait until the index can find every entry."""
        await in_search_thread(lambda: self.index.walker(self.database.head(), vectors=True))

    async def status(self) -> StoreStatus:
        """Count the entries, and the passages that lack a vector."""
        counts = await in_thread(self.database.counts)
        unembedded = await in_thread(self.index.count_unembedded)
        unreadable = await in_thread(self.index.unreadable_share)
        return StoreStatus(str(self.database), counts, unembedded, self.index.idle, unreadable)

    async def view(self, request: StoreViewRequest) -> StoreView | None:
        """Give what the page shows of a scope. No status of tasks can push out another."""
        database = self.database
        if (version := f"{database.epoch} {await in_thread(database.head)}") == request.known:
            return None
        entries: list[Entry] = []
        if request.scope == "tasks":
            for status in STATUSES:
                limit = _VIEWED_DONE if status == "done" else _VIEWED
                entries += await in_thread(database.with_status, [status], limit)
        else:
            page = Select("graph", limit=MAX_PAGE)
            for _ in range(_VIEWED // MAX_PAGE):
                if entries := entries + await in_thread(database.select, page):
                    page = replace(page, after=("graph", entries[-1].key, None))
        return StoreView(version, entries, (await in_thread(database.counts)).get(request.scope, 0))

    async def close(self) -> None:
        """Finish the writes under way, and close the files."""
        await self.queue.close()
        await in_thread(self.index.close)
        await in_thread(self.database.close)


class Stores:
    """Opens each agent's store on first use, and keeps it open. It lives on one event loop."""

    def __init__(
        self,
        settings: UserSettings,
        file_of: Callable[[str], Path],
        index_of: Callable[[str], Index],
        clock: Clock = lambda: dt.datetime.now(dt.UTC),
    ) -> None:
        """`file_of` names an agent's SQLite file, and `index_of` opens its index of entries."""
        self.clock = clock
        self.opened: dict[str, OpenStore] = {}
        self._settings, self._file_of, self._index_of = settings, file_of, index_of
        self._opening: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._shared: tuple[Postgres, asyncio.Task[None]] | None = None
        self._closed = False

    async def of(self, agent: str) -> OpenStore:
        """Give an agent's store."""
        if (store := self.opened.get(agent)) and store.database.is_in_place():
            return store
        return await asyncio.shield(self._open(agent))  # a caller that leaves must leak nothing

    async def close(self) -> None:
        """Close every store, in a bounded time. An index that is not saved refills when opened."""
        self._closed = True
        if finishing := [asyncio.create_task(self._finish(a)) for a in self._opening if a]:
            await asyncio.wait(finishing, timeout=_WRITE_TIMEOUT_S)
        stores = sorted(self.opened.values(), key=lambda store: -store.index.chunks)
        self.opened.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_SAVE_TIMEOUT_S):
                for store in stores:
                    await in_thread(store.index.close)
        for store in stores:
            store.database.close()  # so that a copy of the one file holds everything
        if self._shared:
            postgres, listener = self._shared
            listener.cancel()
            await asyncio.wait([listener])
            postgres.close()

    async def is_polling(self) -> bool:
        """Say whether other machines' changes are polled for, since no notification arrives."""
        if not self._shared:
            return False
        with suppress(TimeoutError):
            await asyncio.wait_for(self._shared[0].has_tried_listening.wait(), _LISTEN_TIMEOUT_S)
        return self._shared[0].is_polling

    async def _finish(self, agent: str) -> None:
        async with self._opening[agent]:
            if store := self.opened.get(agent):
                store.index.stop()
                await store.queue.close()

    async def _open(self, agent: str) -> OpenStore:
        async with self._opening[agent]:
            if self._closed:
                raise ClosingError
            if (store := self.opened.get(agent)) and store.database.is_in_place():
                return store
            if store:
                await self.opened.pop(agent).close()
            database = await self._database(agent)
            head = await in_thread(database.head)
            queue = WriteQueue(database, head, dt.timedelta(days=self._settings.change_log_days))
            index = EntryIndex(database, partial(self._index_of, agent))
            queue.feed.listeners.add(index.wake)
            self.opened[agent] = OpenStore(database, queue, index)
            return self.opened[agent]

    async def _database(self, agent: str) -> Database:
        if not self._settings.store_url:
            return await in_thread(SqliteDatabase, self._file_of(agent), agent, self.clock)
        async with self._opening[None]:
            if self._shared is None:
                postgres = await in_thread(_connect, self._settings.store_url)
                self._shared = postgres, asyncio.create_task(postgres.listen(self._on_change))
        return await in_thread(self._shared[0].open, agent, self.clock)

    def _on_change(self, changed: str | None) -> None:
        for agent, store in self.opened.items():
            if changed in (agent, None):
                store.queue.recheck()


def _connect(url: str) -> "Postgres":
    from brain_inject.store.backends.postgres import Postgres  # needs an extra

    return Postgres(url)
