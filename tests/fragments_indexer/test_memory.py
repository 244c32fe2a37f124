"""However many notes there are, only a few are held at once."""

import shutil
from itertools import cycle, islice

from fragments_indexer import Collection, sync
from fragments_indexer._catalog import Catalog
from tests.fragments_indexer.indexed_folder import EVERYTHING

COUNT, FEW = 2000, 64
SENTENCES_IN_A_NOTE = (1, 1, 2, 4, 8, 100)


def notes(count):
    lengths = enumerate(islice(cycle(SENTENCES_IN_A_NOTE), count))
    return {f"{n}.md": f"# Note {n}\n\n{'The walrus ate. ' * length}" for n, length in lengths}


def test_thousands_of_notes_are_read_loaded_and_embedded_a_few_at_a_time(embedded, monkeypatch):
    indexed, unsaved, loaded, load = embedded, [], [], Catalog.passages

    class Watched(Collection):
        def read(self, path):
            unsaved.append(len(unsaved) - indexed.index.census().fragments)
            return super().read(path)

    def passages(catalog, ids):
        loaded.append(len(ids))
        return load(catalog, ids)

    monkeypatch.setattr(Catalog, "passages", passages)
    indexed.write(notes(COUNT))
    sync(indexed.index, Watched("brain", indexed.folder))
    indexed.index.close()
    shutil.rmtree(indexed.index_folder / "qdrant")
    indexed.open()
    assert (len(unsaved), sum(loaded)) == (COUNT, 2 * indexed.index.chunks)
    assert 0 < indexed.index.embed_batch() <= FEW
    assert max(*unsaved, *loaded) <= FEW


def test_many_copies_of_a_text_are_embedded_once_and_given_it_a_few_at_a_time(embedded):
    indexed, copies = embedded, 3 * FEW
    indexed.write({f"{n}.md": "The walrus ate." for n in range(copies)})
    sync(indexed.index, indexed.collection)
    done = list(iter(indexed.index.embed_batch, 0))
    assert (sum(done), max(done) <= FEW, len(indexed.embedder.texts)) == (copies, True, 1)
    (vector,) = indexed.embedder.embed(["walrus"])
    assert len(indexed.index.nearest(vector, 1000, EVERYTHING)) == copies


def test_the_model_gets_one_text_at_a_time_and_none_past_its_limit(embedded, monkeypatch):
    """Its memory, which Python cannot see, grows with a batch's size and its longest text."""
    model, shapes = embedded.embedder._loaded.model, []
    run = model.model.run

    def watched(outputs, inputs, *options):
        shapes.append(inputs["input_ids"].shape)
        return run(outputs, inputs, *options)

    monkeypatch.setattr(model.model, "run", watched)
    embedded.sync(notes(6) | {"dense.md": "1,2;" * 250})
    texts, tokens = zip(*shapes, strict=True)
    assert (set(texts), max(tokens)) == ({1}, 512)


def test_the_room_of_old_versions_is_freed_across_restarts_too(embedded, monkeypatch):
    monkeypatch.setattr("fragments_indexer._index._MAX_DEAD_CHUNKS", 4)
    indexed, dead = embedded, []
    for number in range(12):
        indexed.sync({"a.md": f"The walrus ate {number} clams."})
        indexed.reopen() if number % 2 else indexed.index.restore()
        dead.append(indexed.index._shard.dead)
        assert (indexed.find("walrus"), indexed.nearest("walrus")) == (["a.md"], "a.md")
    assert dead == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1]
    assert len(indexed.embedder.texts) == 12
