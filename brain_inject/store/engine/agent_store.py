"""The store's operations, as one agent may use them. Every front ends up here."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from brain_inject.bank.settings import Settings
from brain_inject.errors import NoBankError
from brain_inject.protocol.operations import Argument, Operation, Result
from brain_inject.store import operations, requests
from brain_inject.store._batch import Batch, visible
from brain_inject.store.assembly import assemble
from brain_inject.store.engine import _graph as graph
from brain_inject.store.engine._search import arrange, matches
from brain_inject.store.engine._subscription import Subscription
from brain_inject.store.engine.stores import OpenStore, Stores
from brain_inject.store.engine.teammates import Teammates
from brain_inject.store.engine.threads import in_search_thread, in_thread
from brain_inject.store.entries import Answer, Entry, Neighbour
from brain_inject.store.errors import ForbiddenError
from fragments_indexer import Embedder


@dataclass(frozen=True, slots=True)
class AgentStore:
    """Runs requests as one agent. Which agent is fixed here, and no request can change it."""

    stores: Stores
    teammates: Teammates
    settings: Settings
    embedder: Embedder

    async def write(self, request: requests.Write) -> Entry:
        """Create or replace an entry, and return once it is on disk."""
        ttl = self.settings.working_ttl_hours * 3600
        store = await self._store_of(request.owner)
        return await store.queue.change(
            request.scope, request.key, lambda batch: batch.write(request, self.teammates.me, ttl)
        )

    async def claim(self, request: requests.Claim) -> Entry:
        """Claim a pending task. Of several who try at once, one succeeds."""
        store = await self._store_of(request.owner)
        return await store.queue.change(
            "tasks", request.key, lambda batch: batch.claim(request.key, self.teammates.me)
        )

    async def delete(self, request: requests.Delete) -> bool:
        """Remove an entry; say whether there was one."""
        if self.teammates.resolve(request.owner) != self.teammates.me:
            raise ForbiddenError("only its owner can delete an entry")
        store = await self._store_of(None)
        return await store.queue.change(
            request.scope, request.key, lambda batch: batch.delete(request)
        )

    async def end_session(self, request: requests.EndSession) -> int:
        """Delete a conversation's working entries, and count them."""
        return await (await self._store_of(None)).queue.end_session(request.session)

    async def restore(self, request: requests.Restore) -> int:
        """Make exported entries this agent's own, and count those that were taken."""
        change = (await self._store_of(None)).queue.change
        steps = [change(e.scope, e.key, partial(Batch.restore, entry=e)) for e in request.entries]
        return sum(await asyncio.gather(*steps))

    async def read(self, request: requests.Read) -> Entry | None:
        """Give an entry, unless it is missing or has expired."""
        store = await self._store_of(request.owner)
        found = await in_thread(store.database.read, request.scope, request.key)
        return next(iter(visible(found, request.session)), None)

    async def select(self, request: requests.Select) -> list[Entry]:
        """Give a page of entries. Only an empty page means that there are no more."""
        return await in_thread((await self._store_of(request.owner)).database.select, request)

    async def neighbours(self, request: requests.Neighbours) -> list[Neighbour]:
        """Give the entities near one."""
        graphs = [store.database.adjacent for store in await self._stores_of(request.owner)]
        return await in_search_thread(graph.neighbours, graphs, request)

    async def paths(self, request: requests.Paths) -> list[tuple[Entry, ...]]:
        """Give the chains of relationships between two entities."""
        graphs = [store.database.adjacent for store in await self._stores_of(request.owner)]
        return await in_search_thread(graph.paths, graphs, request)

    async def query(self, request: requests.Search) -> Answer:
        """Search, and fill the budget."""
        return await in_search_thread(self._answer, await self._stores_of(request.owner), request)

    async def subscribe(self, request: requests.Subscribe) -> Subscription:
        """Start a subscription to the change logs."""
        queues = [store.queue for store in await self._stores_of(request.owner)]
        subscription = Subscription(queues, request)
        await subscription.start()
        return subscription

    def _answer(self, stores: list[OpenStore], query: requests.Search) -> Answer:
        settings, restore_count = self.settings, [store.index.restore_count for store in stores]
        walkers = [store.index.walker(store.database.head(), vectors=True) for store in stores]
        with self.embedder.precedence.urgent():  # only now, since indexing would wait for it
            found = [
                match
                for store, walker in zip(stores, walkers, strict=True)
                for match in matches(store.database, store.index, walker, query, settings)
            ]
            mates = {a: name for a, name in self.teammates.names.items() if a != self.teammates.me}
            arranged = arrange(found, mates, settings, self.stores.clock())
            answer = assemble(arranged, settings.scope_order, query.budget)
        undisturbed = restore_count == [store.index.restore_count for store in stores]
        return answer if undisturbed else self._answer(stores, query)

    async def _store_of(self, owner: str | None) -> OpenStore:
        return await self.stores.of(self.teammates.resolve(owner))

    async def _stores_of(self, owner: str | None) -> list[OpenStore]:
        if owner is not None:
            return [await self._store_of(owner)]
        stores = []
        for agent in self.teammates.names:
            with suppress(NoBankError):  # a teammate's deleted project must not stop the rest
                stores.append(await self.stores.of(agent))
        return stores or [await self._store_of(None)]


Handler = tuple[Operation[Any, Any], Callable[[AgentStore, Any], Awaitable[object]]]


def _handler(
    operation: Operation[Argument, Result],
    method: Callable[[AgentStore, Argument], Awaitable[Result]],
) -> tuple[str, Handler]:
    return operation.name, (operation, method)


HANDLERS = dict(
    [
        _handler(operations.WRITE, AgentStore.write),
        _handler(operations.READ, AgentStore.read),
        _handler(operations.DELETE, AgentStore.delete),
        _handler(operations.LIST, AgentStore.select),
        _handler(operations.CLAIM, AgentStore.claim),
        _handler(operations.END_SESSION, AgentStore.end_session),
        _handler(operations.IMPORT, AgentStore.restore),
        _handler(operations.NEIGHBOURS, AgentStore.neighbours),
        _handler(operations.PATHS, AgentStore.paths),
        _handler(operations.QUERY, AgentStore.query),
    ]
)
"""Each operation, by its name, with the method that answers it."""
