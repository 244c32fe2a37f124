"""What keeps a long-lived daemon small, and lets it leave in time."""

import asyncio
import sqlite3
import threading
from contextlib import asynccontextmanager, closing, nullcontext
from types import SimpleNamespace

import pytest

from brain_inject.bank.settings import UserSettings
from brain_inject.daemon.store.routes import _with_error_responses
from brain_inject.store.engine import agent_store
from brain_inject.store.engine import stores as stores_module
from brain_inject.store.engine.teammates import Teammates
from brain_inject.store.requests import Search, Write
from fragments_indexer import Index


@pytest.fixture
def opened(tmp_path, embedder):
    """Run stores in this process, and give a function from an agent's id to its store."""

    def index_of(agent):
        return Index(tmp_path / agent, embedder)

    @asynccontextmanager
    async def run(index_of=index_of):
        settings = UserSettings()
        stores = stores_module.Stores(
            settings, lambda agent: tmp_path / f"{agent}.sqlite", index_of
        )
        try:
            yield lambda me: agent_store.AgentStore(
                stores, Teammates(me, {me: me}), settings, embedder
            )
        finally:
            await asyncio.wait_for(stores.close(), 60)

    return run


async def found(store, text):
    return [entry.value for entry in (await store.query(Search(text))).entries]


def test_the_index_lets_go_of_what_was_overwritten(opened, tmp_path, monkeypatch):
    monkeypatch.setattr("fragments_indexer._index._MAX_DEAD_CHUNKS", 4)

    async def scenario():
        async with opened() as store_of:
            store = store_of("a")
            for number in range(12):
                await store.write(Write("semantic", "k", f"Walrus {number}"))
                assert await found(store, "walrus") == [f"Walrus {number}"]
            with closing(sqlite3.connect(tmp_path / "a" / "catalog.sqlite")) as catalog:
                assert catalog.execute("SELECT count(*) FROM vectors").fetchone()[0] <= 5

    asyncio.run(scenario())


def test_a_query_that_meets_a_half_filled_index_looks_again(opened, monkeypatch):
    matches = agent_store.matches

    def interrupted(database, index, walker, *rest):
        monkeypatch.setattr(agent_store, "matches", matches)
        walker.index._shard.dead = 10**6
        index.walker(database.head(), vectors=True)
        return []  # what the shard held in between

    async def scenario():
        async with opened() as store_of:
            await store_of("a").write(Write("semantic", "k", "A walrus"))
            monkeypatch.setattr(agent_store, "matches", interrupted)
            assert await found(store_of("a"), "walrus") == ["A walrus"]

    asyncio.run(scenario())


def test_a_request_that_meets_a_closed_store_is_told_to_try_again(opened):
    async def scenario():
        async with opened() as store_of:
            await store_of("a").write(write := Write("semantic", "k", 1))
        host = SimpleNamespace(core=SimpleNamespace(busy=nullcontext))
        return await _with_error_responses(host, lambda _request: store_of("a").write(write))(None)

    assert asyncio.run(scenario()).status_code == 503


def test_leaving_waits_for_no_slow_index_and_leaves_each_file_whole(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(stores_module, "_SAVE_TIMEOUT_S", 0.05)
    gone = threading.Event()

    def stalled(agent):
        gone.wait()
        raise OSError(f"{agent} never opened")

    async def scenario():
        async with opened(stalled) as store_of:
            for agent in "ab":
                await store_of(agent).write(Write("semantic", "k", "A walrus"))
        assert sorted(file.name for file in tmp_path.iterdir()) == ["a.sqlite", "b.sqlite"]
        async with opened() as store_of:
            assert await found(store_of("b"), "walrus") == ["A walrus"]
            monkeypatch.setattr(stores_module, "_SAVE_TIMEOUT_S", 60)
        assert (tmp_path / "b" / "qdrant" / "seal.json").exists()

    try:
        asyncio.run(scenario())
    finally:
        gone.set()
