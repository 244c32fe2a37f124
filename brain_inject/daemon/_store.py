"""The daemon's door to the store. SQLAlchemy is not imported until somebody goes through it."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.types import Receive, Scope, Send

from brain_inject._agent import Agent

if TYPE_CHECKING:
    from brain_inject.daemon._service import Service
    from brain_inject.daemon._store_host import StoreHost
    from brain_inject.store._stores import OpenStore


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
