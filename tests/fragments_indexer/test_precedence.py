"""A prompt goes before indexing. How fast it then is, `benchmarks.scaling` measures."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from fragments_indexer import DEFAULT_MODEL, Embedder, _precedence
from tests.fragments_indexer.indexed_folder import NOTES
from tests.rigs.environment import MODELS


def test_indexing_stands_still_while_a_prompt_is_embedded(embedded, monkeypatch):
    indexed, embedder = embedded, embedded.embedder
    monkeypatch.setattr(_precedence, "_MAX_PAUSE_S", 120)
    with ThreadPoolExecutor(2) as pool, embedder.precedence.urgent():
        jobs = [
            pool.submit(indexed.sync, NOTES),
            pool.submit(embedder.embed_in_background, ["A note"]),
        ]
        assert len(embedder.embed(["A prompt"])) == 1
        assert (wait(jobs, 0.5).done, indexed.index.chunks) == (set(), 0)
    assert indexed.nearest("baking a loaf") == "food/bread.md"


def test_prompts_without_end_do_not_starve_indexing(indexed, monkeypatch):
    monkeypatch.setattr(_precedence, "_MAX_PAUSE_S", 0.01)
    with indexed.embedder.precedence.urgent():
        indexed.sync(NOTES)
    assert indexed.find("pgbouncer") == ["ops/pool.md"]


def test_embedding_keeps_to_the_threads_it_is_given(embedder):
    workers = set()

    class Watched(Embedder):
        def _embed_one(self, text):
            workers.add(threading.get_ident())
            return super()._embed_one(text)

    (capped := Watched(DEFAULT_MODEL, MODELS, threads=1)).load()
    workers.clear()
    capped.embed_in_background([f"Note {number}" for number in range(20)])
    assert len(workers) == 1
