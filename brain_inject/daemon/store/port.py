"""A TCP port that the daemon keeps open for as long as `brain-inject serve` stays connected."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from brain_inject.errors import UsageError
from brain_inject.protocol.http_server import config_for


class PortServer(uvicorn.Server):
    """A second server on the daemon's event loop, with an app of its own."""

    def __init__(self, app: ASGIApp, address: tuple[str, int], closing: asyncio.Event) -> None:
        super().__init__(config_for(app))
        host, port = address
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._listener = socket.create_server(address, family=family)
        except (OSError, OverflowError) as error:
            raise UsageError(f"cannot listen on {host} port {port}: {error}") from None
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._closing = closing
        self._released = asyncio.Event()

    async def lease(self) -> AsyncIterator[bytes]:
        """Give the port's number, and serve until the reader goes or the daemon does."""
        self._serving = asyncio.create_task(self.serve([self._listener]))  # held, or it may vanish
        try:
            yield b"%d\n" % self._listener.getsockname()[1]
            await self._closing.wait()
        finally:
            self._released.set()

    async def main_loop(self) -> None:
        """Serve until the lease ends, without uvicorn's ten ticks a second. Then disconnect all."""
        await self._released.wait()
        for connection in list(self.server_state.connections):
            connection.transport.close()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the daemon's own server."""
        yield
