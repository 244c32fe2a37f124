"""A searchable index: the catalog and the Qdrant shard, kept in step."""

import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from json import JSONDecodeError
from pathlib import Path
from typing import TypeVar

from cachetools import LRUCache

from fragments_indexer._background import rarities
from fragments_indexer._catalog import FileRows
from fragments_indexer._chunking import CHUNK_CHARS, plain
from fragments_indexer._edge import EdgeShard
from fragments_indexer._embedding import Embedder, Vector
from fragments_indexer._errors import IndexerError, ServerUnavailableError
from fragments_indexer._filter import Filter
from fragments_indexer._index_folder import IndexFolder, copy_catalog
from fragments_indexer._keywords import Terms
from fragments_indexer._records import Census, FileTriggers, Outline, Passage, Source
from fragments_indexer._shard import Lookup, Shards
from fragments_indexer._triggers import Triggers

_CHUNKS_PER_WRITE, _CHUNKS_PER_REFILL = 32, 256
_CHUNKS_PER_EMBEDDER_THREAD = 12
_MAX_DEAD_CHUNKS = 1000
"""A shard is rebuilt once its deleted chunks outnumber both this and its live ones. Nothing else
frees their 2.5 kB each, and at that rate it costs no more than the writes that led to it."""
_CACHED_PASSAGES = 600
_LANGUAGE_SAMPLE = 200
_CACHED_TERMS = 50_000

_T = TypeVar("_T")


def shards_at(url: str | None, api_key: str | None = None) -> Shards:
    """Give a function that opens shards: on the Qdrant server at `url`, or else in this process."""
    if url is None:
        return EdgeShard
    from fragments_indexer._server import ServerShard  # qdrant-client is slow to import
    from fragments_indexer._server_client import QdrantServer

    return partial(ServerShard, QdrantServer(url, api_key))


class Index:
    """A keyword and vector index of fragments. All of it can be rebuilt from the files.

    It is safe for many threads, but for one process at a time.
    """

    def __init__(
        self,
        folder: Path,
        embedder: Embedder,
        chunk_chars: int = CHUNK_CHARS,
        shards: Shards = EdgeShard,
    ) -> None:
        """Open or create the index in a folder. `shards` opens its Qdrant part; see `shards_at`."""
        self.embedder = embedder
        self.generation = 0
        """Grows with every change, so that what was computed from the index can be dropped."""
        self.open_count = 0
        """Grows whenever `restore` opens the files anew."""
        self._chunk_chars = chunk_chars
        self._lock = threading.RLock()
        self._cache: LRUCache[int, Passage] = LRUCache(_CACHED_PASSAGES)
        self._rarities: Terms = {}
        self.on_failure: Callable[[], object] = lambda: None
        """Called when a use fails, so that whoever keeps the index fresh can `restore` it."""
        self._folder, self._shards = folder, shards
        self._files = IndexFolder(folder, embedder.fingerprint, chunk_chars)
        self._failed = self._damaged = self._was_restored = False
        with _as_indexer_error(folder):
            self._open()

    @property
    def healthy(self) -> bool:
        """Whether the files are whole and not mostly dead, and no use of them has failed."""
        with self._lock:
            mostly_dead = self._shard.dead > max(_MAX_DEAD_CHUNKS, self.chunks)
            return not (self._failed or self._damaged or mostly_dead) and self._catalog.is_whole()

    def close(self) -> None:
        """Save and close the files. What cannot be saved is rebuilt at the next opening."""
        with self._lock:
            if self._damaged or not self._catalog.is_whole():
                self._files.mark_damaged()
            self._catalog.close()
            self._shard.intact &= not self._failed
            with suppress(IndexerError), _as_indexer_error(self._folder):
                self._shard.close()

    @property
    def is_remote(self) -> bool:
        """Whether each call of `find` costs a round trip to a server."""
        return self._shard.is_remote

    @property
    def outage(self) -> str | None:
        """Why the server has missed changes, if it has. `restore` makes up for them."""
        return self._shard.outage

    def find(self, lookups: Sequence[Lookup]) -> list[int]:
        """Give the ids that some lookups find. Those not made yet are made together."""
        if pending := [each for each in lookups if each.found is None]:
            with self._using():
                simpler = [Lookup(e.query, e.limit, self._simplify(e.within)) for e in pending]
                for lookup, found in zip(pending, self._shard.find(simpler), strict=True):
                    lookup.found = found
        return [chunk for each in lookups for chunk in each.found or ()]

    def nearest(self, vector: Vector, limit: int, within: Filter) -> list[int]:
        """Give the ids of the chunks whose vectors are nearest."""
        return self.find([Lookup(vector, limit, within)])

    def matching(self, terms: Terms, limit: int, within: Filter) -> list[int]:
        """Give the ids of the chunks that score best for weighted terms."""
        return self.find([Lookup(terms, limit, within)])

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give those of the chunks that still exist, once each and in order of id."""
        with self._using():
            found = {chunk: self._cache.get(chunk) for chunk in sorted(set(ids))}
            if missing := [chunk for chunk, passage in found.items() if passage is None]:
                for loaded in self._catalog.passages(missing):
                    found[loaded.id] = self._cache[loaded.id] = loaded
            return [passage for passage in found.values() if passage]

    def outlines(self, within: Filter) -> list[Outline]:
        """Give the files that a filter allows, in order of collection and path."""
        with self._using():
            files = self._catalog.outlines()
        return within.select(files)

    def aliases(self) -> dict[tuple[str, str], list[str]]:
        """Give the other names of the files that have some, by collection and path."""
        with self._using():
            return self._catalog.aliases()

    @property
    def triggers_version(self) -> tuple[int, int]:
        """Changes whenever what `triggers` gives may have changed."""
        return self.open_count, self._catalog.trigger_changes

    def triggers(self) -> list[FileTriggers]:
        """Give the triggers of each file that has any, in order of collection and path."""
        with self._using():
            return self._catalog.triggers()

    def supply_triggers(self, supplied: Mapping[tuple[str, str], Triggers]) -> None:
        """Give files, by collection and path, the triggers that their front matter leaves out.

        This replaces all that was supplied before. Supply them again after each sync.
        """
        with self._using():
            self._catalog.supply_triggers(supplied)

    def sample(self, collection: str, limit: int) -> list[tuple[str, Vector]]:
        """Give the text and vector of one chunk from each of some files, both picked by hash."""
        with self._using():
            return self._catalog.sample(collection, limit)

    def unreadable_share(self) -> float:
        """Estimate the share of the files that are in a language which the model cannot read."""
        with self._using():
            texts = self._catalog.sample_texts(_LANGUAGE_SAMPLE) if self.embedder.ready else []
        return self.embedder.unreadable_share(list(map(plain, texts)))

    def rarities(self, terms: Collection[int]) -> Terms:
        """Give each term's inverse document frequency."""
        with self._using():
            known = self._rarities
            if len(known) > _CACHED_TERMS:
                known.clear()
            if new := [term for term in terms if term not in known]:
                known |= rarities(new, self._catalog.frequencies(new), self.chunks)
            return {term: known[term] for term in terms}

    def versions(self, collection: str) -> dict[str, tuple[str, str]]:
        """Give the stamp and digest under which each file of a collection was indexed."""
        with self._using():
            return self._catalog.versions(collection)

    def collections(self) -> set[str]:
        """Name the collections that have files here."""
        with self._using():
            return self._catalog.collections()

    def census(self) -> Census:
        """Count the fragments and chunks, and list the files with problems."""
        with self._using():
            return self._catalog.census()

    def put(self, sources: Iterable[Source]) -> None:
        """Make files searchable by keyword, in place of their earlier versions."""
        batch: dict[tuple[str, str], FileRows] = {}
        for source in sources:
            self.embedder.precedence.wait_for_urgent()
            self._collections.add(source.collection)
            batch[source.collection, source.path] = FileRows.of(source, self._chunk_chars)
            if sum(len(rows.chunks) + 1 for rows in batch.values()) >= _CHUNKS_PER_WRITE:
                self._replace(list(batch), list(batch.values()))
                batch.clear()
        if batch:
            self._replace(list(batch), list(batch.values()))

    def remove(self, collection: str, paths: Iterable[str]) -> None:
        """Remove files from the index."""
        for batch in self._in_batches([(collection, path) for path in paths]):
            self._replace(batch, [])

    def restamp(self, collection: str, stamps: dict[str, str]) -> None:
        """Note that files were touched without being changed."""
        with self._using():
            self._catalog.restamp(collection, stamps)

    def embed_batch(self) -> int:
        """Embed a few chunks, or else a few phrases; give how many, or 0 when none are left."""
        with self._using():
            limit = _CHUNKS_PER_EMBEDDER_THREAD * self.embedder.threads
            ids, texts = self._catalog.unembedded(limit)
        if ids:
            keys = sorted(texts, key=lambda key: -len(texts[key]))  # so the workers end together
            vectors = self.embedder.embed_in_background([texts[key] for key in keys])
            with self._changing():
                self._catalog.set_vectors(dict(zip(keys, vectors, strict=True)), ids)
                self._shard.add_vectors(self._catalog.passages(ids))
            self._files.drop_previous()
        return len(ids) or self._embed_phrases(limit)

    def restore(self) -> None:
        """Repair the index after a crash, damage or many deletions. A damaged one is emptied."""
        with self._lock:
            if not self.healthy:
                with _as_indexer_error(self._folder):
                    self._files.check_disk_space()  # without it, half an index is better than none
                self._failed = True
                self.close()
                self._clear_caches()
                with self._using():
                    self._open()
                self._failed = False
        self._was_restored = True
        if (self.outage or not self._shard.intact) and self._shard.answers():
            with self._using():
                ids = self._shard.lacking(self._catalog.chunk_ids())
                self._clear_caches()
            self._add_to_shard(ids)
            self._shard.intact = True

    def prune(self) -> None:
        """Free the space of vectors that no chunk uses."""
        with self._using():
            self._catalog.prune()

    def _embed_phrases(self, limit: int) -> int:
        with self._using():
            phrases = self._catalog.unembedded_phrases(limit)
        if phrases:
            vectors = self.embedder.embed_in_background(list(phrases.values()))
            with self._changing():
                self._catalog.set_phrase_vectors(dict(zip(phrases, vectors, strict=True)))
        return len(phrases)

    def _open(self) -> None:
        self.open_count += 1
        self._catalog = self._files.open_catalog()
        self._damaged = False
        try:
            self._shard = self._shards(self._folder / "qdrant")
        except BaseException:
            self._catalog.close()
            raise
        self.chunks = self._catalog.chunk_count()
        self._collections = self._catalog.collections()

    def _replace(self, old: Sequence[tuple[str, str]], new: Sequence[FileRows]) -> None:
        if self.is_remote and not self._was_restored:
            self.restore()  # a server takes changes only once it has been compared with the catalog
        with self._changing():
            removed, added = self._catalog.replace(old, new)
            self.chunks += len(added) - len(removed)
            self._shard.remove(removed)
        self._add_to_shard(added)

    def _add_to_shard(self, ids: Sequence[int]) -> None:
        for batch in self._in_batches(ids):
            with self._changing():
                self._shard.add(self._catalog.passages(batch))

    def _in_batches(self, items: Sequence[_T]) -> Iterator[Sequence[_T]]:
        for start in range(0, len(items), _CHUNKS_PER_WRITE):
            self.embedder.precedence.wait_for_urgent()
            yield items[start : start + _CHUNKS_PER_WRITE]

    @contextmanager
    def _using(self) -> Iterator[None]:
        """Take the lock, and note a failure for `restore`."""
        with self._lock:
            try:
                with _as_indexer_error(self._folder):
                    yield
            except ServerUnavailableError:
                raise
            except IndexerError as error:
                self._failed = True
                # SQLite's subclasses are for a full disk, a lock or a closed connection.
                self._damaged |= type(error.__cause__) in (sqlite3.DatabaseError, JSONDecodeError)
                self.on_failure()
                raise

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._using():
            if not self._catalog.is_whole():  # a write would hide the cut
                raise sqlite3.DatabaseError("the index's files were cut short or deleted")
            intact, self._shard.intact = self._shard.intact, False
            self._clear_caches()
            yield
            if self._shard.emptied:  # which happens once, when a server gets its first vector
                self._shard.emptied, ids = False, self._catalog.chunk_ids()
                for start in range(0, len(ids), _CHUNKS_PER_REFILL):
                    self._shard.add(self._catalog.passages(ids[start : start + _CHUNKS_PER_REFILL]))
            self._shard.intact = intact
            self._damaged |= not self._catalog.is_whole()

    def _clear_caches(self) -> None:
        self._cache.clear()
        self._rarities.clear()
        self.generation += 1

    def _simplify(self, within: Filter) -> Filter:
        """Drop a condition that everything meets, since Qdrant would test it on every point."""
        if self._collections.issubset(within.collections):
            return replace(within, collections=())
        return within


def copy_index(source: Path, folder: Path) -> None:
    """Start an index from another, which may be open, so that shared texts are embedded once."""
    with _as_indexer_error(folder):
        copy_catalog(source, folder)


@contextmanager
def _as_indexer_error(folder: Path) -> Iterator[None]:
    """Raise any failure as `IndexerError`. Qdrant raises a bare `Exception`, or a panic."""
    try:
        yield
    except (IndexerError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise IndexerError(f"cannot use the index in {folder}: {error}") from error
