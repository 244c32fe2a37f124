"""The store, for asyncio."""

# ruff: noqa: A002 - `type` is what a relationship calls it

import builtins
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from brain_inject.bank.settings import Scope
from brain_inject.store import operations, requests
from brain_inject.store.assembly import refitted
from brain_inject.store.entries import Answer, Entry, Event, Neighbour, Status
from brain_inject.store.limits import check_range, check_tags

_COUNTER_HEADROOM = 8
"""How many times the upper bound may exceed a caller's count, as in a script beyond ASCII."""


class AsyncEvents:
    """An async iterator of changes. It ends when it is closed or its reader is cancelled.

    It starts at the first read, or on entering `async with`, and outlasts a restart of the daemon.
    """

    def __init__(self, items: AsyncGenerator[Event | str]) -> None:
        self.last_id: str | None = None
        """The place reached. A later subscription `after` it misses nothing."""
        self._items = items

    async def __aenter__(self) -> Self:
        if self.last_id is None:
            self.last_id = str(await anext(self._items))  # a stream opens with its place
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while isinstance(item := await anext(self._items), str):
            self.last_id = item
        self.last_id = item.id
        return item

    async def close(self) -> None:
        """Stop listening."""
        await self._items.aclose()


class AsyncStore:
    """One agent's structured memory. `owner` names a teammate, by name or by id."""

    def __init__(
        self, project: Path | str | None = None, *, url: str | None = None, token: str | None = None
    ) -> None:
        """Act as a project's agent, by default the current folder's, or as a token's at a URL."""
        from brain_inject.store.client.connection import Connection  # httpx is slow to import

        self._connection = Connection(project, url, token)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connection."""
        await self._connection.close()

    async def write(
        self,
        scope: Scope,
        key: str,
        value: Any,
        *,
        tags: Sequence[str] = (),
        ttl: float | None = None,
        session: str | None = None,
        expected_version: int | None = None,
        owner: str | None = None,
    ) -> Entry:
        """Create or replace an entry, and return once it is on disk.

        `ttl` is in seconds. An `expected_version` of 0 means that there must be no such entry.
        """
        request = requests.Write(
            scope, key, value, _tags(tags), ttl, session, expected_version, owner
        )
        return await self._connection.call(operations.WRITE, request)

    async def read(
        self, scope: Scope, key: str, *, session: str | None = None, owner: str | None = None
    ) -> Entry | None:
        """Give an entry, or None if it is missing or has expired."""
        request = requests.Read(scope, key, session, owner)
        return await self._connection.call(operations.READ, request)

    async def delete(
        self,
        scope: Scope,
        key: str,
        *,
        session: str | None = None,
        expected_version: int | None = None,
    ) -> bool:
        """Remove one of this agent's entries; say whether there was one."""
        request = requests.Delete(scope, key, session, expected_version)
        return await self._connection.call(operations.DELETE, request)

    async def list(
        self,
        scope: Scope | None = None,
        *,
        prefix: str = "",
        tags: Sequence[str] = (),
        status: Status | None = None,
        session: str | None = None,
        owner: str | None = None,
        limit: int | None = None,
    ) -> builtins.list[Entry]:
        """Give the entries that meet every condition, in order of scope and key."""
        maximum = 2**31 if limit is None else limit
        check_range("the limit", maximum, 1, 2**31)
        request = requests.Select(scope, prefix, _tags(tags), status, session, owner)
        found: list[Entry] = []
        while len(found) < maximum:
            request = replace(request, limit=min(maximum - len(found), requests.MAX_PAGE))
            page = await self._connection.call(operations.LIST, request)
            if not page:
                break
            found += page
            request = replace(request, after=(page[-1].scope, page[-1].key, page[-1].session))
        return found

    async def claim(self, key: str, *, owner: str | None = None) -> Entry:
        """Move a pending task to in-progress, as its assignee, or raise `ConflictError`."""
        return await self._connection.call(operations.CLAIM, requests.Claim(key, owner))

    async def end_session(self, session: str) -> int:
        """Delete a conversation's working entries, and count them."""
        return await self._connection.call(operations.END_SESSION, requests.EndSession(session))

    async def query(
        self,
        text: str,
        *,
        budget: int = requests.DEFAULT_BUDGET,
        tags: Sequence[str] = (),
        scopes: Sequence[Scope] = (),
        session: str | None = None,
        owner: str | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> Answer:
        """Search the team's entries, or one owner's, and fill a budget of tokens with the best.

        Without `count_tokens`, the count is an upper bound for any model, and much room is left.
        """
        request = requests.Search(text, budget, _tags(tags), tuple(scopes), session, owner)
        if count_tokens is None:
            return await self._connection.call(operations.QUERY, request)
        ample = replace(request, budget=min(budget * _COUNTER_HEADROOM, requests.MAX_BUDGET))
        return refitted(await self._connection.call(operations.QUERY, ample), budget, count_tokens)

    async def neighbours(
        self, entity: str, *, depth: int = 1, type: str | None = None, owner: str | None = None
    ) -> builtins.list[Neighbour]:
        """Give the entities within `depth` relationships, of one `type` if that is given."""
        request = requests.Neighbours(entity, depth, type, owner)
        return await self._connection.call(operations.NEIGHBOURS, request)

    async def paths(
        self,
        start: str,
        end: str,
        *,
        depth: int = 3,
        type: str | None = None,
        owner: str | None = None,
    ) -> builtins.list[tuple[Entry, ...]]:
        """Give the chains of at most `depth` relationships between two entities, shortest first."""
        request = requests.Paths(start, end, depth, type, owner)
        return await self._connection.call(operations.PATHS, request)

    async def restore(self, entries: Iterable[Entry]) -> int:
        """Import entries listed from any store, times and all; count those that were newer.

        All are checked before the first is sent.
        """
        batches = list(requests.Restore.in_batches(sorted(entries, key=lambda e: e.version)))
        return sum([await self._connection.call(operations.IMPORT, batch) for batch in batches])

    def subscribe(
        self,
        scope: Scope | None = None,
        *,
        prefix: str = "",
        owner: str | None = None,
        after: str | None = None,
    ) -> AsyncEvents:
        """Follow the team's changes, or one owner's, from now or from after an event's id."""
        return AsyncEvents(self._connection.follow(requests.Subscribe(scope, prefix, owner, after)))


def _tags(tags: Sequence[str]) -> tuple[str, ...]:
    check_tags(tags)
    return tuple(tags)
