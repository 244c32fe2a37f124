import os
import random
import shutil
from collections import Counter

import pytest

from fragments_indexer import _background, _catalog, terms_of
from tests.fragments_indexer.indexed_folder import NOTES


def test_a_change_of_chunking_rebuilds(indexed):
    indexed.sync(NOTES)
    indexed.reopen(chunk_chars=30)
    indexed.sync()
    assert indexed.index.chunks > len(NOTES)
    assert all(len(passage.text) <= 30 for passage in indexed.passages("pool sourdough"))


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def empty(file):
    os.truncate(file, 0)


def overwrite_the_end(file):
    size = file.stat().st_size
    with file.open("r+b") as stream:
        stream.seek(size // 2)
        stream.write(b"\xa5" * (size - size // 2))


@pytest.mark.parametrize("harm", [cut_short, empty, overwrite_the_end, os.unlink])
@pytest.mark.parametrize("files", ["catalog.sqlite", "recipe", "qdrant/*/**/*", "**/*"])
def test_a_damaged_index_is_rebuilt(embedded, harm, files):
    indexed = embedded
    indexed.sync(NOTES)
    indexed.index.close()
    harmed = [harm(file) for file in list(indexed.index_folder.glob(files)) if file.is_file()]
    assert harmed
    indexed.open()
    indexed.sync()
    assert indexed.find("pgbouncer") == ["ops/pool.md"]
    assert indexed.nearest("baking a loaf") == "food/bread.md"


def test_an_index_that_was_never_closed_is_restored_without_embedding(embedded, tmp_path):
    indexed = embedded
    indexed.sync(NOTES)
    indexed.index_folder = shutil.copytree(indexed.index_folder, tmp_path / "as-a-crash-leaves-it")
    indexed.reopen()
    assert indexed.nearest("baking a loaf") == "food/bread.md"
    assert len(indexed.embedder.texts) == len(NOTES)


def test_an_index_that_was_closed_cleanly_is_used_as_it_is(indexed):
    indexed.sync(NOTES)
    indexed.reopen()
    assert indexed.index.generation == 0
    assert indexed.find("pgbouncer") == ["ops/pool.md"]


def test_rarity_is_exact_through_additions_edits_and_restarts(indexed, monkeypatch):
    monkeypatch.setattr(_catalog, "_MAX_UNCOUNTED_CHUNKS", 3)
    chance, words, notes = random.Random(0), ["walrus", "badger", "otter"], {}
    for _ in range(60):
        notes[f"{chance.randrange(30)}.md"] = " ".join(chance.sample(words, 2))
        indexed.sync(notes)
        if chance.random() < 0.2:
            indexed.reopen()
        holders = Counter(term for text in notes.values() for term in terms_of(text))
        assert indexed.index.rarities(holders) == _background.rarities(holders, holders, len(notes))
