"""Indexes that the test's own process builds, for a daemon to open."""

import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from brain_inject.bank.agent import OWN
from fragments_indexer import Collection, Index, sync
from tests.rigs.environment import loaded_embedder
from tests.rigs.notes import NOTES


def build_index(fragments, folder):
    with closing(Index(folder, loaded_embedder())) as index:
        sync(index, Collection(OWN, fragments))
        while index.embed_batch():
            pass


def copy_index_of_notes(folder):
    """Spare a daemon the embedding of `NOTES`. It still checks each file, and fills its shard."""
    folder.mkdir(parents=True)
    for name, content in _index_of_notes().items():
        (folder / name).write_bytes(content)


@cache
def _index_of_notes():
    with tempfile.TemporaryDirectory() as name:
        fragments, index = Path(name, "fragments"), Path(name, "index")
        for path, text in NOTES.items():
            (fragments / path).parent.mkdir(parents=True, exist_ok=True)
            (fragments / path).write_bytes(text.encode())
        build_index(fragments, index)
        return {file.name: file.read_bytes() for file in index.iterdir() if file.is_file()}
