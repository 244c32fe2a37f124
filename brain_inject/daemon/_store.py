"""The daemon's door to the store. SQLAlchemy is not imported until somebody goes through it."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from starlette.types import Receive, Scope, Send

from brain_inject._agent import Agent
from brain_inject._messages import StoreStatus
from brain_inject.errors import BrainInjectError, UsageError

if TYPE_CHECKING:
    from brain_inject.daemon._service import Service
    from brain_inject.daemon._store_host import StoreHost
    from brain_inject.recall._entries import Entries
    from brain_inject.store._stores import OpenStore

_T = TypeVar("_T")
_Work = Callable[["OpenStore"], Coroutine[Any, Any, _T]]

_RETRY_S = 30

_log = logging.getLogger(__name__)


def store_file(agent: Agent) -> Path:
    """Name the SQLite file of a bank's store."""
    return agent.brain / "store.sqlite"


class StoreDoor:
    """An ASGI app for the store's routes, and the store's part in the daemon's life.

    Its coroutines run on the server's loop, and its other methods on the threads of requests.
    """

    loop: asyncio.AbstractEventLoop
    """The server's, on which all stores live."""

    def __init__(self, service: "Service") -> None:
        self.host: StoreHost | None = None
        self._service = service
        self._attempts: dict[str, tuple[float, Future[object]]] = {}
        self._problems: dict[str, str] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request to the store."""
        await (await self.open()).app(scope, receive, send)

    async def open(self) -> "StoreHost":
        """Load the store, without holding up the requests that do not need it."""
        if self.host is None:
            module = await asyncio.to_thread(import_module, "brain_inject.daemon._store_host")
            make: Callable[[Service], StoreHost] = module.StoreHost
            self.host = self.host or make(self._service)
            gc.freeze()  # as at the start: no collection should walk SQLAlchemy
        return self.host

    def status(self, agent: Agent) -> StoreStatus:
        """Count an agent's entries, opening its store if need be."""
        if not self.is_used_by(agent):
            return StoreStatus(None, {})
        counting = self._run(agent, lambda store: store.status())
        return asyncio.run_coroutine_threadsafe(counting, self.loop).result()

    def is_used_by(self, agent: Agent) -> bool:
        """Say, without loading anything, whether an agent may have entries."""
        return bool(self._service.settings.store_url) or store_file(agent).exists()

    def prepare(self, agent: Agent, patience: float = 0) -> None:
        """Have an agent's store opened, if it has one. One that has failed is not waited for."""
        if self._open_store(agent) or not self.is_used_by(agent):
            self._problems.pop(agent.id, None)
            return
        began, attempt = self._attempts.get(agent.id, (0, None))
        rested = agent.id not in self._problems or time.monotonic() - began > _RETRY_S
        if attempt is None or (attempt.done() and rested):
            attempt = self._in_background(agent, lambda _store: asyncio.sleep(0))
            self._attempts[agent.id] = time.monotonic(), attempt
        if patience > 0 and agent.id not in self._problems:
            wait([attempt], patience)

    def problem(self, agent: Agent) -> str | None:
        """Say why an agent's store could not be opened."""
        return None if self._open_store(agent) else self._problems.get(agent.id)

    def entries(
        self, agent: Agent, session: str | None, patience: float, *, brief: bool = False
    ) -> "Entries | None":
        """Give what recall may take from an agent's own store, if that is open."""
        if (store := self._open_store(agent)) is None:
            return None
        from brain_inject.daemon._store_recall import entries_in

        return entries_in(store, session, patience, brief=brief)

    def catch_up(self, agent: Agent) -> None:
        """Wait until an agent's store, if it has one, is open and all of it can be found."""
        if self.is_used_by(agent):
            self._in_background(agent, lambda store: store.catch_up()).result()

    def end_session(self, agent: Agent, session: str, patience: float) -> None:
        """Delete a conversation's working entries. That goes on if it outlasts the patience."""
        if self.is_used_by(agent):
            ending = self._in_background(agent, lambda store: store.ledger.end_session(session))
            wait([ending], patience)

    def is_indexing(self) -> bool:
        """Say whether entries are still being indexed or embedded."""
        return any(not store.index.idle for store in self._opened())

    def refresh(self) -> None:
        """Embed the entries that came before the model did."""
        for store in self._opened():
            store.index.nudge()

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
        with self._service.busy():
            return await work(await (await self.open()).stores.of(agent.id))

    def _opened(self) -> "list[OpenStore]":
        return list(self.host.stores.opened.values()) if self.host else []


def status(service: "Service", project: Path, _nothing: None) -> StoreStatus:
    """Report on a project's store."""
    service.model.want()
    agent = service.registry.find(project)
    try:
        return service.store.status(agent)
    except BrainInjectError as error:  # the database's fault, which needs no traceback
        raise UsageError(str(error)) from None


def conversation(service: "Service", project: Path, harness_pid: int) -> str:
    """Name the conversation that a harness has open in a project, or give nothing if in doubt."""
    prefix = f"{service.registry.find(project).id} "
    return service.sessions.open_in(harness_pid, prefix).removeprefix(prefix)


OPERATIONS = {"status": status, "conversation": conversation}
