"""One contract for the index, on Qdrant Edge and through qdrant-client.

qdrant-client's local mode has the server's API. Set QDRANT_URL to run on a real server as well.
"""

import datetime as dt
import os
import socket
from contextlib import closing
from functools import partial

import pytest
from qdrant_client import QdrantClient

from fragments_indexer import Filter, Fragment, Index, IndexerError, Source, shards_at, terms_of
from fragments_indexer._edge import EdgeShard
from fragments_indexer._server import ServerShard, connect

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

SERVERS = ["local mode", *(["server"] if os.environ.get("QDRANT_URL") else [])]
POOL = Fragment("Pool", "Postgres ran out of connections.", tags=("Ops",), date=dt.date(2026, 1, 5))
BREAD = Fragment("Sourdough", "Feed the starter twice a day.", date=dt.date(2026, 6, 1))


def _names(client):
    return {collection.name for collection in client.get_collections().collections}


@pytest.fixture(params=["edge", *SERVERS])
def client(request):
    if request.param == "edge":
        yield None
    elif request.param == "local mode":
        # On disk it leaves a deleted collection's database open, of which Python 3.13 warns.
        with closing(QdrantClient(":memory:")) as made:
            yield made
    else:
        with closing(connect(os.environ["QDRANT_URL"], os.environ.get("QDRANT_API_KEY"))) as made:
            before = _names(made)
            yield made
            for name in _names(made) - before:
                if name.startswith("brain-"):
                    made.delete_collection(name)


@pytest.fixture
def opened(client, tmp_path, embedder):
    def open_index(name="one", shards=None):
        shards = shards or (partial(ServerShard, client) if client else EdgeShard)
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


@pytest.mark.parametrize("client", ["local mode"], indirect=True)
def test_a_server_that_lost_its_data_is_refilled(opened, client):
    with opened() as index:
        fill(index)
    client.delete_collection(min(_names(client)))
    with opened() as index:
        index.restore()
        assert index.census().unembedded == 0
        assert found(index, "starter") == [["bread.md"], ["bread.md", "ops/db/pool.md"]]


@pytest.mark.parametrize("client", SERVERS, indirect=True)
def test_an_index_moves_to_a_server_and_back_with_what_changed_between(opened):
    with opened(shards=EdgeShard) as index:
        fill(index, [("brain", "a.md", POOL)])
    with opened() as index:
        fill(index, [("brain", "b.md", BREAD)])
        assert found(index, "postgres") == [["a.md"], ["a.md", "b.md"]]
    with opened(shards=EdgeShard) as index:
        index.restore()
        assert found(index, "starter") == [["b.md"], ["b.md", "a.md"]]


def test_a_server_that_is_down_is_named(tmp_path, embedder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        shards = shards_at(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(IndexerError, match=r"cannot use the Qdrant server: .*refused"):
            Index(tmp_path / "index", embedder, shards=shards)
