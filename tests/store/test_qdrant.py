"""One contract for the index, on Qdrant Edge and through qdrant-client.

The stand-in answers with qdrant-client's local mode. Set QDRANT_URL to run on a real server too.
"""

import datetime as dt
import os
import socket
import threading
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from fragments_indexer import (
    Filter,
    Fragment,
    Index,
    IndexerError,
    Source,
    _server_client,
    shards_at,
    terms_of,
)
from fragments_indexer._edge import EdgeShard
from fragments_indexer._filter import PAYLOAD_TYPES
from tests.rigs.qdrant import Qdrant

SERVERS = ["stand-in", *(["server"] if os.environ.get("QDRANT_URL") else [])]
on_the_stand_in = pytest.mark.parametrize("server", ["stand-in"], indirect=True)
POOL = Fragment("Pool", "Postgres ran out of connections.", tags=("Ops",), date=dt.date(2026, 1, 5))
BREAD = Fragment("Sourdough", "Feed the starter twice a day.", date=dt.date(2026, 6, 1))


@pytest.fixture(params=["edge", *SERVERS])
def server(request):
    if request.param == "edge":
        yield None
    elif request.param == "stand-in":
        with Qdrant() as running:
            yield running
    else:
        real = _server_client.QdrantServer(
            os.environ["QDRANT_URL"], os.environ.get("QDRANT_API_KEY")
        )
        before = {each.name for each in real.client.get_collections().collections}
        yield real
        for each in real.client.get_collections().collections:
            if each.name.startswith("brain-") and each.name not in before:
                real.client.delete_collection(each.name)


@pytest.fixture
def opened(server, tmp_path, embedder):
    def open_index(name="one", shards=None):
        shards = shards or shards_at(server and server.url, os.environ.get("QDRANT_API_KEY"))
        return closing(Index(tmp_path / name, embedder, shards=shards))

    return open_index


def fill(index, notes=(("brain", "ops/db/pool.md", POOL), ("food", "bread.md", BREAD))):
    index.restore()
    index.put(Source(collection, path, "", path, note) for collection, path, note in notes)
    while index.embed_batch():
        pass


def found(index, text, within=None):
    """Give the paths that match by keyword, and all paths in order of meaning."""
    within = within or Filter()
    (vector,) = index.embedder.embed([text])
    searches = index.matching(terms_of(text), 9, within), index.nearest(vector, 9, within)
    return [[p.path for chunk in ids for p in index.passages([chunk])] for ids in searches]


def test_chunks_are_found_by_keyword_and_by_meaning(opened):
    with opened() as index:
        assert found(index, "anything") == [[], []]
        fill(index)
        assert found(index, "starter") == [["bread.md"], ["bread.md", "ops/db/pool.md"]]
        assert found(index, "database outage") == [[], ["ops/db/pool.md", "bread.md"]]


@pytest.mark.parametrize(
    "within",
    [
        Filter(collections=("brain",)),
        Filter(buckets=("ops",)),
        Filter(tags=("OPS",)),
        Filter(until=dt.date(2026, 1, 5)),
    ],
)
def test_a_filter_narrows_both_searches(opened, within):
    with opened() as index:
        fill(index)
        assert found(index, "postgres starter", within) == [["ops/db/pool.md"]] * 2


def test_a_removed_file_leaves_qdrant_too(opened):
    with opened() as index:
        fill(index)
        index.remove("food", ["bread.md"])
        assert index.matching(terms_of("starter"), 9, Filter()) == []
        assert len(index.nearest(index.embedder.embed(["starter"])[0], 9, Filter())) == 1


def test_two_indexes_on_one_server_are_kept_apart(opened):
    with opened("one") as one, opened("two") as two:
        fill(one, [("brain", "a.md", POOL)])
        fill(two, [("brain", "b.md", BREAD)])
        assert found(one, "starter") == [[], ["a.md"]]
        assert found(two, "postgres") == [[], ["b.md"]]


def test_a_clean_close_needs_no_refill(opened):
    with opened() as index:
        fill(index)
    with opened() as index:
        assert found(index, "starter")[0] == ["bread.md"]


@on_the_stand_in
def test_a_server_that_lost_its_data_is_refilled(opened, server):
    with opened() as index:
        fill(index)
    server.local.delete_collection(*server.names())
    with opened() as index:
        index.restore()
        assert index.census().unembedded == 0
        assert found(index, "starter") == [["bread.md"], ["bread.md", "ops/db/pool.md"]]


@pytest.mark.parametrize("server", SERVERS, indirect=True)
def test_an_index_moves_to_a_server_and_back_with_what_changed_between(opened):
    with opened(shards=EdgeShard) as index:
        fill(index, [("brain", "a.md", POOL)])
    with opened() as index:
        fill(index, [("brain", "b.md", BREAD)])
        assert found(index, "postgres") == [["a.md"], ["a.md", "b.md"]]
    with opened(shards=EdgeShard) as index:
        index.restore()
        assert found(index, "starter") == [["b.md"], ["b.md", "a.md"]]


@on_the_stand_in
@pytest.mark.parametrize("fault", [429, 500, 503, 200, "time-out"])
def test_a_failed_read_deletes_and_uploads_nothing(opened, server, monkeypatch, fault):
    monkeypatch.setattr(_server_client, "_TIMEOUT_S", 2)
    with opened() as index:
        fill(index)
        over = threading.Event()
        server.refusal = lambda *_: over.wait(60) and 503 if fault == "time-out" else fault
        with pytest.raises(IndexerError, match="cannot use the Qdrant server"):
            found(index, "starter")
        over.set()
        server.refusal, server.requests = lambda *_: None, []
        index.restore()
        assert found(index, "starter")[0] == ["bread.md"]
    with opened() as index:
        index.restore()
    assert not {"DELETE", "PUT"} & {method for method, _ in server.requests}


@on_the_stand_in
def test_a_server_is_written_to_without_a_restore(opened):
    with opened() as index:
        index.put([Source("food", "bread.md", "", "1", BREAD)])
        assert found(index, "starter")[0] == ["bread.md"]


@on_the_stand_in
def test_payload_indexes_that_were_refused_are_made_later(opened, server):
    server.refusal = lambda method, path: path.endswith("/index") and 429
    with opened() as index:
        fill(index)
        server.refusal = lambda *_: None
        index.restore()
        assert (index.outage, server.indexed.keys()) == (None, PAYLOAD_TYPES.keys())


@on_the_stand_in
def test_a_failed_write_is_made_up_for_alone(opened, server):
    with opened() as index:
        fill(index)
        server.refusal, server.uploaded = lambda *_: 429, 0
        index.remove("food", ["bread.md"])
        fill(index, [("brain", "new.md", BREAD)])
        assert "cannot use the Qdrant server" in index.outage
        server.refusal = lambda *_: None
        index.restore()
        assert found(index, "starter") == [["new.md"], ["new.md", "ops/db/pool.md"]]
        assert (server.uploaded, server.local.count(*server.names()).count) == (1, 2)


@on_the_stand_in
def test_a_collection_that_is_lost_while_in_use_is_refilled(opened, server):
    with opened() as index:
        fill(index)
        server.local.delete_collection(*server.names())
        with pytest.raises(IndexerError):
            found(index, "starter")
        index.restore()
        assert found(index, "starter")[0] == ["bread.md"]


@on_the_stand_in
def test_a_new_host_name_keeps_the_collection(opened, server, monkeypatch):
    with opened() as index:
        fill(index)
    names, server.uploaded = server.names(), 0
    monkeypatch.setattr(socket, "gethostname", lambda: "on-another-network")
    with opened() as index:
        index.restore()
        assert found(index, "starter")[0] == ["bread.md"]
    assert (server.names(), server.uploaded) == (names, 0)


@on_the_stand_in
@pytest.mark.parametrize("order", [1, -1])
def test_a_url_without_a_port_finds_either_usual_one(opened, server, monkeypatch, order):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ports = (urlsplit(server.url).port, deaf.getsockname()[1])
        monkeypatch.setitem(_server_client._PORTS, "http", ports[::order])
        with opened(shards=shards_at("http://127.0.0.1")) as index:
            fill(index)
            assert found(index, "starter")[0] == ["bread.md"]


def test_a_server_that_is_down_is_named(tmp_path, embedder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        shards = shards_at(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with closing(Index(tmp_path / "index", embedder, shards=shards)) as index:
            fill(index)
            with pytest.raises(IndexerError, match=r"cannot use the Qdrant server: .*refused"):
                found(index, "starter")
