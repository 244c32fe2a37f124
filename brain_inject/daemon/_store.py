"""The daemon's door to the store. SQLAlchemy is not imported until somebody goes through it."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from starlette.types import Receive, Scope, Send

from brain_inject._agent import Agent
from brain_inject._messages import StoreStatus

if TYPE_CHECKING:
    from brain_inject.daemon._service import Service
    from brain_inject.daemon._store_host import StoreHost
    from brain_inject.store._stores import OpenStore

_T = TypeVar("_T")


def store_file(agent: Agent) -> Path:
    """Name the SQLite file of a bank's store."""
    return agent.brain / "store.sqlite"


class StoreDoor:
    """An ASGI app for the store's routes, and the store's part in the daemon's life."""

    loop: asyncio.AbstractEventLoop
    """The server's, on which all stores live."""

    def __init__(self, service: "Service") -> None:
        self.host: StoreHost | None = None
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request to the store."""
        await (await self.open()).app(scope, receive, send)

    async def open(self) -> "StoreHost":
        """Load the store, without holding up the requests that do not need it."""
        if self.host is None:
            module = await asyncio.to_thread(import_module, "brain_inject.daemon._store_host")
            make: Callable[[Service], StoreHost] = module.StoreHost
            self.host = self.host or make(self._service)
        return self.host

    def submit(
        self, agent: Agent, work: "Callable[[OpenStore], Coroutine[Any, Any, _T]]"
    ) -> Future[_T]:
        """From another thread, start some work on an agent's store, opening that if need be."""

        async def run() -> _T:
            with self._service.busy():
                return await work(await (await self.open()).stores.of(agent.id))

        return asyncio.run_coroutine_threadsafe(run(), self.loop)

    def is_used_by(self, agent: Agent) -> bool:
        """Say, without loading anything, whether an agent may have entries."""
        return bool(self._service.settings.store_url) or store_file(agent).exists()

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

    def _opened(self) -> "list[OpenStore]":
        return list(self.host.stores.opened.values()) if self.host else []


def status(service: "Service", project: Path, _nothing: None) -> StoreStatus:
    """Report on a project's store."""
    agent = service.registry.find(project)
    if not service.store.is_used_by(agent):
        return StoreStatus(None, {})
    service.model.want()
    return service.store.submit(agent, lambda store: store.status()).result()


def conversation(service: "Service", project: Path, harness_pid: int) -> str:
    """Name the conversation that a harness has open in a project, or give nothing if in doubt."""
    prefix = f"{service.registry.find(project).id} "
    return service.sessions.open_in(harness_pid, prefix).removeprefix(prefix)


OPERATIONS = {"status": status, "conversation": conversation}
