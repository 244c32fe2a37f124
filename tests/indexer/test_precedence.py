"""A prompt goes before indexing. How fast it then is, `benchmarks.scaling` measures."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from fragments_indexer import DEFAULT_MODEL, Embedder, _precedence
from tests.indexer.shelf import NOTES
from tests.rigs.environment import MODELS


def test_indexing_stands_still_while_a_prompt_is_embedded(embedded_shelf, monkeypatch):
    shelf, embedder = embedded_shelf, embedded_shelf.embedder
    monkeypatch.setattr(_precedence, "_LONGEST_PAUSE_S", 120)
    with ThreadPoolExecutor(2) as pool, embedder.precedence.urgent():
        jobs = [pool.submit(shelf.sync, NOTES), pool.submit(embedder.embed_politely, ["A note"])]
        assert len(embedder.embed(["A prompt"])) == 1
        assert (wait(jobs, 0.5).done, shelf.index.chunks) == (set(), 0)
    assert shelf.nearest("baking a loaf") == "food/bread.md"


def test_prompts_without_end_do_not_starve_indexing(shelf, monkeypatch):
    monkeypatch.setattr(_precedence, "_LONGEST_PAUSE_S", 0.01)
    with shelf.embedder.precedence.urgent():
        shelf.sync(NOTES)
    assert shelf.find("pgbouncer") == ["ops/pool.md"]


def test_embedding_keeps_to_the_threads_it_is_given(embedder):
    workers = set()

    class Watched(Embedder):
        def _embed_one(self, text):
            workers.add(threading.get_ident())
            return super()._embed_one(text)

    (capped := Watched(DEFAULT_MODEL, MODELS, threads=1)).load()
    workers.clear()
    capped.embed_politely([f"Note {number}" for number in range(20)])
    assert len(workers) == 1
