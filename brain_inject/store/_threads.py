"""Threads of the store's own, so that a stalled database leaves those that answer prompts free."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

_PLAIN = ThreadPoolExecutor(12, "store")
_SEARCHING = ThreadPoolExecutor(8, "store-search")


async def in_thread(work: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    """Wait for a call to the database."""
    return await asyncio.get_running_loop().run_in_executor(_PLAIN, work, *arguments)


def within(seconds: float, work: Callable[[], _T]) -> _T:
    """From another thread, wait only so long for a call to the database."""
    future = _PLAIN.submit(work)
    try:
        return future.result(seconds)
    finally:
        future.cancel()


async def in_search_thread(work: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    """Wait for a call that may itself wait for the index or the model, as no write should."""
    return await asyncio.get_running_loop().run_in_executor(_SEARCHING, work, *arguments)
