"""The daemon's store, which is loaded on first use, since SQLAlchemy is slow to import."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from starlette.types import ASGIApp, Receive, Scope, Send

from brain_inject.bank.agent import Agent
from brain_inject.daemon.core import DaemonCore
from brain_inject.errors import BrainInjectError, UsageError
from brain_inject.protocol.status import StoreStatus

if TYPE_CHECKING:
    from brain_inject.daemon.store.host import StoreHost
    from brain_inject.recall.store_entries import StoreEntries
    from brain_inject.store.engine.stores import OpenStore

_T = TypeVar("_T")
_Work = Callable[["OpenStore"], Coroutine[Any, Any, _T]]

_RETRY_S = 30

_log = logging.getLogger(__name__)


class LazyStore:
    """An ASGI app for the store's routes, and the store's part in the daemon's life.

    Its coroutines run on the server's loop, and its other methods on the threads of requests.
    """

    loop: asyncio.AbstractEventLoop
    """The server's event loop, on which all stores live."""

    def __init__(self, core: DaemonCore) -> None:
        self.host: StoreHost | None = None
        self._core = core
        self._app: ASGIApp | None = None
        self._attempts: dict[str, tuple[float, Future[object]]] = {}
        self._problems: dict[str, str] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request to the store."""
        host = await self.open()
        from brain_inject.daemon.store.routes import local_app

        self._app = self._app or local_app(host)
        await self._app(scope, receive, send)

    async def open(self) -> "StoreHost":
        """Load the store, without holding up the requests that do not need it."""
        if self.host is None:
            host_class = await asyncio.to_thread(_import_store)
            self.host = self.host or host_class(self._core)
            gc.freeze()  # as at the start: no collection should walk SQLAlchemy
        return self.host

    def status(self, agent: Agent) -> StoreStatus:
        """Count an agent's entries, opening its store if need be."""
        if not self.is_used_by(agent):
            return StoreStatus(place=None, entries={})

        async def report(store: "OpenStore") -> StoreStatus:
            is_polling = await (await self.open()).stores.is_polling()
            return replace(await store.status(), is_polling=is_polling)

        return self.run(agent, report)

    def run(self, agent: Agent, work: _Work[_T]) -> _T:
        """Do some work on an agent's store, opening it if need be, and wait for the result."""
        try:
            return asyncio.run_coroutine_threadsafe(self._run(agent, work), self.loop).result()
        except BrainInjectError as error:  # the database's fault, which needs no traceback
            raise UsageError(str(error)) from None

    def is_used_by(self, agent: Agent) -> bool:
        """Say, without loading anything, whether an agent may have entries."""
        return bool(self._core.settings.store_url) or agent.paths.store.exists()

    def prepare(self, agent: Agent, timeout: float = 0) -> None:
        """Have an agent's store opened, if it has one. One that has failed is not waited for."""
        if self._open_store(agent) or not self.is_used_by(agent):
            self._problems.pop(agent.id, None)
            return
        began, attempt = self._attempts.get(agent.id, (0, None))
        may_retry = agent.id not in self._problems or time.monotonic() - began > _RETRY_S
        if attempt is None or (attempt.done() and may_retry):
            attempt = self._in_background(agent, lambda _store: asyncio.sleep(0))
            self._attempts[agent.id] = time.monotonic(), attempt
        if timeout > 0 and agent.id not in self._problems:
            wait([attempt], timeout)

    def problem(self, agent: Agent) -> str | None:
        """Say why an agent's store could not be opened."""
        return None if self._open_store(agent) else self._problems.get(agent.id)

    def entries(
        self, agent: Agent, session: str | None, timeout: float, *, with_tasks: bool = False
    ) -> "StoreEntries | None":
        """Give what recall may take from an agent's own store, if that is open."""
        if (store := self._open_store(agent)) is None:
            return None
        from brain_inject.recall.store_entries import StoreEntries

        return StoreEntries(store, session, timeout, with_tasks=with_tasks)

    def catch_up(self, agent: Agent) -> None:
        """Wait until an agent's store, if it has one, is open and all of it can be found."""
        if self.is_used_by(agent):
            self._in_background(agent, lambda store: store.catch_up()).result()

    def end_session(self, agent: Agent, session: str, timeout: float) -> None:
        """Delete a conversation's working entries. That goes on if it outlasts the timeout."""
        if self.is_used_by(agent):
            ending = self._in_background(agent, lambda store: store.queue.end_session(session))
            wait([ending], timeout)

    def is_indexing(self) -> bool:
        """Say whether entries are still being indexed or embedded."""
        return any(not store.index.idle for store in self._opened())

    def refresh(self) -> None:
        """Embed the entries that came before the model did."""
        for store in self._opened():
            store.index.wake()

    async def close(self) -> None:
        """Finish the writes under way, and send subscribers away to reconnect."""
        if self.host:
            await self.host.close()

    def _open_store(self, agent: Agent) -> "OpenStore | None":
        store = self.host.stores.opened.get(agent.id) if self.host else None
        return store if store and store.database.is_in_place() else None

    def _in_background(self, agent: Agent, work: _Work[object]) -> Future[object]:
        async def run() -> object:
            try:
                return await self._run(agent, work)
            except Exception as error:  # noqa: BLE001 - a background job's outer edge
                _log.warning("%s", error, exc_info=not isinstance(error, BrainInjectError))
                self._problems[agent.id] = str(error)
                return None

        return asyncio.run_coroutine_threadsafe(run(), self.loop)

    async def _run(self, agent: Agent, work: _Work[_T]) -> _T:
        with self._core.busy():
            return await work(await (await self.open()).stores.of(agent.id))

    def _opened(self) -> "list[OpenStore]":
        return list(self.host.stores.opened.values()) if self.host else []


def _import_store() -> "type[StoreHost]":
    from brain_inject.daemon.store.host import StoreHost

    return StoreHost
