"""Real indexes of the benchmarks' notes, kept in a work folder between runs."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks._data import write_notes
from brain_inject.bank.agent import OWN
from brain_inject.system.home import Home
from brain_inject.walker.library import Library
from brain_inject.walker.walker import Walker
from fragments_indexer import Collection, Embedder, Index, Vector, digest_of, sync


class KeepingEmbedder(Embedder):
    """The real model, which is asked about each text only once in the life of a work folder."""

    def __init__(self, model: str, work: Path) -> None:
        model = str(Path(model).resolve()) if Path(model).is_dir() else model
        super().__init__(model, Home.find().models)
        self.work = work.resolve() / digest_of(model.encode())[:8]
        self.work.mkdir(parents=True, exist_ok=True)
        self._kept = sqlite3.connect(
            self.work / "vectors.sqlite", isolation_level=None, check_same_thread=False
        )
        self._kept.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS v (t TEXT PRIMARY KEY, v BLOB)"
        )
        self._lock = threading.Lock()
        self.load()

    def _embed_one(self, text: str) -> Vector:
        with self._lock:
            if row := self._kept.execute("SELECT v FROM v WHERE t = ?", [text]).fetchone():
                return np.frombuffer(row[0], np.float32)
        vector = super()._embed_one(text)
        with self._lock:
            self._kept.execute("INSERT OR IGNORE INTO v VALUES (?, ?)", [text, vector.tobytes()])
        return vector


class Bank:
    """An index whose notes can be exchanged."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self._notes = Collection(OWN, folder / "notes")
        self._index = Index(folder / "index", embedder)
        self._index.restore()
        self.walker = Walker(self._index, {OWN: [self._notes]})
        self.library = Library(self._index, [self._notes], self.walker)

    def hold(self, notes: Mapping[str, bytes]) -> None:
        """Index exactly these notes."""
        folder = write_notes(self._notes.folder, notes.items())
        for path in self._notes.scan().keys() - notes.keys():
            (folder / path).unlink()
        sync(self._index, self._notes)
        while self._index.embedder.ready and self._index.embed_batch():
            pass

    def close(self) -> None:
        """Save the index."""
        self._index.close()


@contextmanager
def bank_of(name: str, notes: Mapping[str, bytes], embedder: KeepingEmbedder) -> Iterator[Bank]:
    """Open a named bank that holds some notes."""
    with closing(Bank(embedder.work / name, embedder)) as bank:
        bank.hold(notes)
        yield bank
