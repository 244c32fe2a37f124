"""Run the HTTP app until the daemon is idle, outdated or told to stop."""

import asyncio
import gc
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import uvicorn

from brain_inject.daemon.app import make_app
from brain_inject.daemon.service import Service
from brain_inject.protocol.http_server import config_for
from brain_inject.system.home import Home

_WORKERS = 32
_MAX_SLEEP_S = 30


class _Server(uvicorn.Server):
    """A uvicorn server that sleeps between requests, instead of waking ten times a second."""

    def __init__(self, service: Service) -> None:
        super().__init__(config_for(make_app(service), grace_s=2))
        self._service = service

    async def main_loop(self) -> None:
        loop, shutting_down = asyncio.get_running_loop(), asyncio.Event()
        loop.set_default_executor(ThreadPoolExecutor(_WORKERS, "request"))
        self._service.on_shutdown = lambda: loop.call_soon_threadsafe(shutting_down.set)
        # This also wakes the loop when the signal is delivered to another thread.
        loop.add_signal_handler(signal.SIGTERM, self._service.begin_shutdown)
        while not self._service.should_shut_down():
            self._service.scheduler.wakeup()  # its own wait does not count a laptop's sleep
            timeout = min(self._service.idle_timeout_s / 2, _MAX_SLEEP_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(shutting_down.wait(), timeout)
        self._service.shutting_down = True
        await self._service.store.close()

    def handle_exit(self, *_: object) -> None:
        self._service.begin_shutdown()


def serve(home: Home, listener: socket.socket) -> None:
    """Answer on a socket, and save the indexes before returning."""
    service = Service(home)
    gc.freeze()  # a full collection would walk every imported module in the middle of a prompt
    gc.enable()
    try:
        service.store.loop = asyncio.new_event_loop()
        service.store.loop.run_until_complete(_Server(service).serve([listener]))
    finally:
        home.socket.unlink(missing_ok=True)
        service.close()
