"""The index's record of files, chunks and vectors, in SQLite.

Qdrant only answers "which chunks are near?". All else is read from here, so a chunk that has
left the catalog cannot be served, and Qdrant's files can be remade without embedding again.
"""

import datetime as dt
import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np

from fragments_indexer._chunking import split
from fragments_indexer._embedding import Vector
from fragments_indexer._keywords import Terms, terms_of
from fragments_indexer._markdown import Fragment, digest_of
from fragments_indexer._names import composed
from fragments_indexer._prose import inline_tags
from fragments_indexer._records import Census, FileTriggers, Outline, Passage, Source
from fragments_indexer._triggers import NO_TRIGGERS, Triggers

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -500;  -- kB: every bank has two catalogs, and the system caches their files
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, collection TEXT, path TEXT, stamp TEXT, digest TEXT, problem TEXT,
    title TEXT, title_terms TEXT, tags TEXT, date TEXT, chunks INTEGER, aliases TEXT,
    UNIQUE (collection, path));
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, position INTEGER, key TEXT,
    terms BLOB, text TEXT);
CREATE INDEX IF NOT EXISTS chunks_by_file ON chunks (file);
CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS unembedded (chunk INTEGER PRIMARY KEY, key TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS triggers (file INTEGER PRIMARY KEY, own BLOB, triggers BLOB);
CREATE TABLE IF NOT EXISTS phrases (file INTEGER, key TEXT, text TEXT, PRIMARY KEY (file, key));
CREATE TABLE IF NOT EXISTS terms (id INTEGER PRIMARY KEY, chunks INTEGER);
"""
_PAGE_BYTES = 4096
_MAX_UNCOUNTED_CHUNKS = 500
"""How many chunks may be added before the `terms` table is updated. Terms are hashes, so an update
rewrites much of the table. `user_version` holds the id of the last chunk that it counts."""
_JSON_LIST = "(SELECT value FROM json_each(?))"
_TERM = np.dtype([("id", "<u4"), ("weight", "<f4")])


@dataclass(frozen=True, slots=True)
class FileRows:
    """A source's rows in `files` and `chunks`. Building them is slow, and needs no lock."""

    file: tuple[Any, ...]
    chunks: list[tuple[str, str, Terms, str]]
    triggers: Triggers

    @classmethod
    def of(cls, source: Source, chunk_chars: int) -> "FileRows":
        """Chunk a source and weigh its words."""
        content = source.content
        fragment = Fragment("", "", warning=content) if isinstance(content, str) else content
        path = PurePosixPath(source.path)
        title = fragment.title or re.sub(r"[-_ ]+", " ", composed(path.stem))
        names = [*fragment.tags, *fragment.aliases, "" if fragment.title else title]
        labels, comments = " ".join([*path.parent.parts, *names]), fragment.comments
        chunks = []
        for chunk in split(fragment, chunk_chars):
            words = chunk.searchable
            terms = terms_of(f"{labels}\n{words}\n{chunk.urls}\n{comments[:chunk_chars]}")
            chunks.append((digest_of(words.encode()), words, terms, chunk.text))
            comments = ""
        file = (
            source.collection,
            source.path,
            source.stamp,
            source.digest,
            fragment.warning,
            title,
            json.dumps(list(terms_of(f"{title} {fragment.description}"))),
            json.dumps(list(dict.fromkeys([*fragment.tags, *inline_tags(fragment.body)]))),
            fragment.date and fragment.date.isoformat(),
            len(chunks),
            json.dumps(fragment.aliases),
        )
        return cls(file, chunks, fragment.triggers)


class Catalog:
    """An index's SQLite database. It is not thread-safe: the caller holds the lock."""

    def __init__(self, file: Path) -> None:
        """Open or create the file. A damaged one raises `sqlite3.DatabaseError`."""
        self._sizes = {file: 0, file.with_name(f"{file.name}-wal"): 0}
        self._db = sqlite3.connect(file, check_same_thread=False)
        try:
            if file.stat().st_size % _PAGE_BYTES:  # SQLite would read the missing end as zeros
                raise sqlite3.DatabaseError("it ends within a page")
            self._db.executescript(_SCHEMA)
            if (verdict := self._column("PRAGMA quick_check(1)")) != ["ok"]:
                raise sqlite3.DatabaseError(*verdict)
            (counted,) = self._column("PRAGMA user_version")
            uncounted = self._column("SELECT terms FROM chunks WHERE id > ?", counted)
        except sqlite3.DatabaseError:
            self._db.close()
            raise
        self._uncounted = Counter(term for terms in uncounted for term in _unpack(terms))
        self._uncounted_chunks = len(uncounted)
        self.trigger_changes = 0
        """Grows whenever what `triggers` gives may have changed."""
        self.is_whole()

    def close(self) -> None:
        self._db.close()

    def is_whole(self) -> bool:
        """Say whether no file has shrunk or gone since the last look. Open ones only grow."""
        sizes = {file: file.stat().st_size if file.exists() else 0 for file in self._sizes}
        if whole := all(sizes[file] >= size for file, size in self._sizes.items()):
            self._sizes = sizes
        return whole

    def versions(self, collection: str) -> dict[str, tuple[str, str]]:
        query = "SELECT path, stamp, digest FROM files WHERE collection = ?"
        return {row[0]: row[1:] for row in self._db.execute(query, [collection])}

    def collections(self) -> set[str]:
        return set(self._column("SELECT DISTINCT collection FROM files"))

    def outlines(self) -> list[Outline]:
        query = """
            SELECT collection, path, title, tags, date, chunks,
                   (SELECT min(id) FROM chunks WHERE file = files.id)
            FROM files WHERE chunks ORDER BY 1, 2"""
        return [
            Outline(
                collection=collection,
                path=path,
                title=title,
                tags=tuple(json.loads(tags)),
                date=date and dt.date.fromisoformat(date),
                chunks=range(first, first + chunks),
            )
            for collection, path, title, tags, date, chunks, first in self._db.execute(query)
        ]

    def aliases(self) -> dict[tuple[str, str], list[str]]:
        query = "SELECT collection, path, aliases FROM files WHERE aliases != '[]'"
        return {row[:2]: json.loads(row[2]) for row in self._db.execute(query)}

    def triggers(self) -> list[FileTriggers]:
        vectors: dict[int, dict[str, Vector]] = defaultdict(dict)
        query = "SELECT file, text, vector FROM phrases JOIN vectors USING (key)"
        for file, phrase, vector in self._db.execute(query):
            vectors[file][phrase] = np.frombuffer(vector, np.float32)
        query = """
            SELECT id, collection, path, chunks, triggers,
                   (SELECT min(id) FROM chunks WHERE file = files.id)
            FROM triggers JOIN files ON files.id = triggers.file WHERE chunks ORDER BY 2, 3"""
        return [
            FileTriggers(
                collection=collection,
                path=path,
                chunks=range(first, first + chunks),
                triggers=msgspec.json.decode(triggers, type=Triggers),
                vectors=vectors[file],
            )
            for file, collection, path, chunks, triggers, first in self._db.execute(query)
        ]

    def supply_triggers(self, supplied: Mapping[tuple[str, str], Triggers]) -> None:
        query = """
            SELECT id, collection, path, own, triggers FROM files LEFT JOIN triggers ON file = id
            WHERE ? OR own != triggers"""
        rows = self._db.execute(query, [bool(supplied)]).fetchall()
        with self._db:
            for file_id, collection, path, own, current in rows:
                if (extra := supplied.get((collection, path))) or own != current:
                    written = msgspec.json.decode(own or b"{}", type=Triggers)
                    merged = written.filled_from(extra or NO_TRIGGERS)
                    if msgspec.json.encode(merged) != current:
                        self._delete_triggers(file_id)
                        self._insert_triggers(file_id, written, merged)

    def sample(self, collection: str, limit: int) -> list[tuple[str, Vector]]:
        query = """
            SELECT text, vector FROM chunks JOIN vectors USING (key) WHERE id IN (
                SELECT (SELECT id FROM chunks WHERE file = sampled.id ORDER BY key LIMIT 1)
                FROM (SELECT id FROM files WHERE collection = ? ORDER BY digest LIMIT ?) sampled)"""
        rows = self._db.execute(query, [collection, limit])
        return [(text, np.frombuffer(vector, np.float32)) for text, vector in rows]

    def sample_texts(self, limit: int) -> list[str]:
        query = """
            SELECT (SELECT text FROM chunks WHERE file = sampled.id ORDER BY key LIMIT 1)
            FROM (SELECT id FROM files WHERE chunks ORDER BY digest LIMIT ?) sampled"""
        return self._column(query, limit)

    def chunk_ids(self) -> list[int]:
        return self._column("SELECT id FROM chunks")

    def chunk_count(self) -> int:
        return int(self._column("SELECT total(chunks) FROM files")[0])

    def census(self) -> Census:
        problems = (
            "SELECT collection, path, problem FROM files WHERE problem NOT NULL ORDER BY 1, 2"
        )
        return Census(
            fragments=self._column("SELECT count(*) FROM files WHERE chunks")[0],
            chunks=self.chunk_count(),
            unembedded=self._column("SELECT count(*) FROM unembedded")[0],
            problems=tuple(self._db.execute(problems)),
        )

    def replace(
        self, old: Iterable[tuple[str, str]], new: Iterable[FileRows]
    ) -> tuple[list[int], list[int]]:
        """Swap files in one transaction; give the ids of the removed and of the added chunks."""
        change: Counter[int] = Counter()
        with self._db:
            removed = [chunk for file in old for chunk in self._delete(file, change)]
            added = [chunk for rows in new for chunk in self._insert(rows, change)]
            if due := removed or self._uncounted_chunks >= _MAX_UNCOUNTED_CHUNKS:
                change.update(self._uncounted)
                self._update_term_counts(change)
        if due:
            self._uncounted, self._uncounted_chunks = Counter(), 0
        else:
            self._uncounted.update(change)
            self._uncounted_chunks += len(added)
        return removed, added

    def restamp(self, collection: str, stamps: dict[str, str]) -> None:
        with self._db:
            self._db.executemany(
                "UPDATE files SET stamp = ? WHERE collection = ? AND path = ?",
                [(stamp, collection, path) for path, stamp in stamps.items()],
            )

    def unembedded(self, limit: int) -> tuple[list[int], dict[str, str]]:
        """Give chunks that await a vector, and by key those of their texts that have none yet.

        The newest come first, so that an edit overtakes a backlog.
        """
        query = """
            SELECT chunk, key, text, vector IS NULL FROM unembedded LEFT JOIN vectors USING (key)
            ORDER BY chunk DESC LIMIT ?"""
        rows = self._db.execute(query, [limit]).fetchall()
        return [row[0] for row in rows], {key: text for _, key, text, new in rows if new}

    def unembedded_phrases(self, limit: int) -> dict[str, str]:
        """Give, by key, `when` phrases that await a vector."""
        query = "SELECT key, text FROM phrases WHERE key NOT IN (SELECT key FROM vectors) LIMIT ?"
        return dict(self._db.execute(query, [limit]))

    def set_phrase_vectors(self, vectors: dict[str, Vector]) -> None:
        self.set_vectors(vectors, [])
        self.trigger_changes += 1

    def set_vectors(self, vectors: dict[str, Vector], chunk_ids: Sequence[int]) -> None:
        """Store vectors by their text's key, and take the chunks that have one off the backlog."""
        with self._db:
            self._db.executemany(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?)",
                [(key, vector.tobytes()) for key, vector in vectors.items()],
            )
            self._db.execute(
                f"DELETE FROM unembedded WHERE chunk IN {_JSON_LIST}"
                " AND EXISTS (SELECT 1 FROM vectors WHERE key = unembedded.key)",
                [json.dumps(chunk_ids)],
            )

    def prune(self) -> None:
        """Drop unused vectors and terms. Until then, a renamed or restored file reuses them."""
        with self._db:
            used = "SELECT key FROM chunks UNION ALL SELECT key FROM phrases"
            self._db.execute(f"DELETE FROM vectors WHERE key NOT IN ({used})")
            self._db.execute("DELETE FROM terms WHERE chunks = 0")

    def frequencies(self, terms: Sequence[int]) -> dict[int, int]:
        query = f"SELECT id, chunks FROM terms WHERE id IN {_JSON_LIST}"
        counted = dict(self._db.execute(query, [json.dumps(terms)]))
        return {term: counted.get(term, 0) + self._uncounted.get(term, 0) for term in terms}

    def passages(self, ids: Sequence[int]) -> list[Passage]:
        query = f"""
            SELECT c.id, collection, path, digest, title, tags, date, position, chunks, text,
                   terms, title_terms, vector
            FROM chunks c JOIN files f ON f.id = c.file LEFT JOIN vectors v USING (key)
            WHERE c.id IN {_JSON_LIST}"""
        return [_passage(row) for row in self._db.execute(query, [json.dumps(ids)])]

    def _update_term_counts(self, change: Counter[int]) -> None:
        self._db.executemany(
            "INSERT INTO terms VALUES (?1, ?2) ON CONFLICT DO UPDATE SET chunks = chunks + ?2",
            sorted(change.items()),
        )
        (last,) = self._column("SELECT max(id) FROM chunks")
        self._db.execute(f"PRAGMA user_version = {last or 0}")

    def _delete(self, file: tuple[str, str], change: Counter[int]) -> list[int]:
        query = "DELETE FROM files WHERE collection = ? AND path = ? RETURNING id"
        deleted = []
        for file_id in self._column(query, *file):
            query = "DELETE FROM chunks WHERE file = ? RETURNING id, terms"
            deleted += self._db.execute(query, [file_id]).fetchall()
            self._delete_triggers(file_id)
        for chunk, terms in deleted:
            change.subtract(_unpack(terms).keys())
            self._db.execute("DELETE FROM unembedded WHERE chunk = ?", [chunk])
        return [row[0] for row in deleted]

    def _insert(self, rows: FileRows, change: Counter[int]) -> list[int]:
        query = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
        (file_id,) = self._column(query, *rows.file)
        self._insert_triggers(file_id, rows.triggers, rows.triggers)
        ids = []
        for position, (key, words, terms, text) in enumerate(rows.chunks):
            packed = np.array(list(terms.items()), _TERM).tobytes()
            query = "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id"
            ids += self._column(query, file_id, position, key, packed, text)
            self._db.execute(
                "INSERT INTO unembedded SELECT ?1, ?2, ?3"
                " WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE key = ?2)",
                [ids[-1], key, words],
            )
            change.update(terms.keys())
        return ids

    def _delete_triggers(self, file_id: int) -> None:
        if self._column("DELETE FROM triggers WHERE file = ? RETURNING file", file_id):
            self._db.execute("DELETE FROM phrases WHERE file = ?", [file_id])
            self.trigger_changes += 1

    def _insert_triggers(self, file_id: int, own: Triggers, triggers: Triggers) -> None:
        """Store a file's own triggers, and those in force, which include what was supplied."""
        if triggers == NO_TRIGGERS:
            return
        packed = map(msgspec.json.encode, (own, triggers))
        self._db.execute("INSERT INTO triggers VALUES (?, ?, ?)", [file_id, *packed])
        phrases = [(file_id, digest_of(phrase.encode()), phrase) for phrase in triggers.when]
        self._db.executemany("INSERT INTO phrases VALUES (?, ?, ?)", phrases)
        self.trigger_changes += 1

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._db.execute(query, values)]


def _unpack(packed: bytes) -> Terms:
    terms = np.frombuffer(packed, _TERM)
    return dict(zip(terms["id"].tolist(), terms["weight"].tolist(), strict=True))


def _passage(row: Sequence[Any]) -> Passage:
    chunk, collection, path, digest, title, tags, date, position, chunk_count, text = row[:10]
    terms, title_terms, vector = row[10:]
    return Passage(
        id=chunk,
        collection=collection,
        path=path,
        digest=digest,
        title=title,
        tags=tuple(json.loads(tags)),
        date=date and dt.date.fromisoformat(date),
        position=position,
        chunk_count=chunk_count,
        text=text,
        terms=_unpack(terms),
        title_terms=frozenset(json.loads(title_terms)),
        vector=None if vector is None else np.frombuffer(vector, np.float32),
    )
