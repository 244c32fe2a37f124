"""The store, for scripts: `AsyncStore`'s methods, run on one background event loop."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from brain_inject.bank.settings import Scope
from brain_inject.store.client.async_store import AsyncEvents, AsyncStore
from brain_inject.store.entries import Event

_P = ParamSpec("_P")
_T = TypeVar("_T")


@cache
def _loop(_process: int) -> asyncio.AbstractEventLoop:
    """Start the background loop, once per process: a forked child inherits no threads."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="brain-inject store", daemon=True).start()
    return loop


_starting = threading.Lock()


def _run(work: Coroutine[Any, Any, _T]) -> _T:
    with _starting:
        loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


def _blocking(
    method: Callable[Concatenate[AsyncStore, _P], Coroutine[Any, Any, _T]],
) -> Callable[Concatenate["Store", _P], _T]:
    @wraps(method)
    def call(store: "Store", /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        return _run(method(store._store, *arguments, **options))

    return call


class Events:
    """An iterator of changes. Closing it, from any thread, ends the loop that reads it."""

    def __init__(self, events: AsyncEvents) -> None:
        self._events = events
        self._reading: asyncio.Task[Event | None] | None = None

    @property
    def last_id(self) -> str | None:
        """The place reached. A later subscription `after` it misses nothing."""
        return self._events.last_id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        if event := _run(self._next()):
            return event
        raise StopIteration

    def close(self) -> None:
        """Stop listening."""
        _run(self._close())

    async def _next(self) -> Event | None:
        self._reading = asyncio.current_task()
        with suppress(asyncio.CancelledError):
            return await anext(self._events, None)
        return None

    async def _close(self) -> None:
        if self._reading and self._reading.cancel():
            await asyncio.wait([self._reading])
        await self._events.close()


class Store:
    """One agent's structured memory. Safe for many threads."""

    def __init__(
        self, project: Path | str | None = None, *, url: str | None = None, token: str | None = None
    ) -> None:
        """Act as a project's agent, by default the current folder's, or as a token's at a URL."""
        self._store = AsyncStore(project, url=url, token=token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    close = _blocking(AsyncStore.close)
    write = _blocking(AsyncStore.write)
    read = _blocking(AsyncStore.read)
    delete = _blocking(AsyncStore.delete)
    list = _blocking(AsyncStore.list)
    claim = _blocking(AsyncStore.claim)
    end_session = _blocking(AsyncStore.end_session)
    query = _blocking(AsyncStore.query)
    neighbours = _blocking(AsyncStore.neighbours)
    paths = _blocking(AsyncStore.paths)
    restore = _blocking(AsyncStore.restore)

    def subscribe(
        self,
        scope: Scope | None = None,
        *,
        prefix: str = "",
        owner: str | None = None,
        after: str | None = None,
    ) -> Events:
        """Follow the team's changes, or one owner's, from now or from after an event's id."""
        events = self._store.subscribe(scope, prefix=prefix, owner=owner, after=after)
        return Events(_run(events.__aenter__()))
