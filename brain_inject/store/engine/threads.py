"""The store's own thread pools, so that a stalled database blocks no thread of a prompt."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

_DATABASE_POOL = ThreadPoolExecutor(12, "store")
_SEARCH_POOL = ThreadPoolExecutor(8, "store-search")


async def in_thread(work: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    """Run a database call on a worker thread."""
    return await asyncio.get_running_loop().run_in_executor(_DATABASE_POOL, work, *arguments)


def call_with_timeout(seconds: float, work: Callable[[], _T]) -> _T:
    """Run a database call on a worker thread, and block for at most so many seconds."""
    future = _DATABASE_POOL.submit(work)
    try:
        return future.result(seconds)
    finally:
        future.cancel()


async def in_search_thread(work: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    """Run a call that may wait for the index or the model, on threads that no write needs."""
    return await asyncio.get_running_loop().run_in_executor(_SEARCH_POOL, work, *arguments)
