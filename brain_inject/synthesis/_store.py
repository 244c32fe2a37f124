"""The key-value stores in which a brain keeps its state."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from brain_inject.synthesis._errors import StoreError
from brain_inject.synthesis._settings import describe_errors

FORMAT = 1
T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Store(Protocol):
    """The protocol for a key-value store of text with atomic writes.

    It is synchronous so that a task cannot be cancelled between a write and the change in memory.
    """

    def read(self, prefix: str = "") -> dict[str, str]:
        """Every entry whose key starts with `prefix`."""

    def write(self, changes: Mapping[str, str | None]) -> None:
        """Apply all of the changes or none of them. `None` deletes a key."""


class MemoryStore:
    """A store in memory. `MemoryStore(other.read())` makes a scratch copy of another store."""

    def __init__(self, entries: Mapping[str, str] | None = None) -> None:
        self._entries = dict(entries or {})

    def read(self, prefix: str = "") -> dict[str, str]:
        """Every entry whose key starts with `prefix`."""
        return {key: value for key, value in self._entries.items() if key.startswith(prefix)}

    def write(self, changes: Mapping[str, str | None]) -> None:
        """Apply the changes. `None` deletes a key."""
        for key, value in changes.items():
            if value is None:
                self._entries.pop(key, None)
            else:
                self._entries[key] = value


class SQLiteStore:
    """A store in one SQLite file. It refuses to write once another writer has changed the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._writes: int | None = None

    def read(self, prefix: str = "") -> dict[str, str]:
        """Every entry whose key starts with `prefix`."""
        if not self.path.exists():
            self._writes = self._writes or 0
            return {}
        with self._transaction("DEFERRED") as (db, _):
            query = "SELECT key, value FROM entries WHERE key >= ? AND key < ?"
            return dict(db.execute(query, (prefix, prefix + "\U0010ffff")))

    def write(self, changes: Mapping[str, str | None]) -> None:
        """Apply the changes in one transaction. `None` deletes a key."""
        with self._transaction("IMMEDIATE") as (db, writes):
            if writes != self._writes:
                raise StoreError(
                    f"Another brain changed {self.path}. Restore from that path again."
                )
            db.executemany("DELETE FROM entries WHERE key = ?", [(key,) for key in changes])
            kept = [(key, value) for key, value in changes.items() if value is not None]
            db.executemany("INSERT INTO entries VALUES (?, ?)", kept)
            db.execute("UPDATE writes SET count = count + 1")
        self._writes = writes + 1

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[tuple[sqlite3.Connection, int]]:
        try:
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path, isolation_level=None)) as db, db:
                db.execute(f"BEGIN {kind}")
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    db.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
                    db.execute("CREATE TABLE writes AS SELECT 0 AS count")
                (writes,) = db.execute("SELECT count FROM writes").fetchone()
                if self._writes is None:
                    self._writes = writes
                yield db, writes
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"Cannot use {self.path} as a brain's store: {error}") from error


StoreOrPath = Store | str | os.PathLike[str]


class PrefixedRecords:
    """Reads and writes typed JSON records under one key prefix of a store."""

    def __init__(self, store: StoreOrPath | None, prefix: str) -> None:
        if isinstance(store, str | os.PathLike):
            store = SQLiteStore(store)
        self.store = MemoryStore() if store is None else store
        self._prefix = prefix
        found = self.store.read("format").get("format", str(FORMAT))
        if found != str(FORMAT):
            raise StoreError(
                f"The store has format {found}, and this version reads {FORMAT}. "
                "Upgrade brain-inject."
            )

    def all(self, prefix: str, kind: type[T]) -> list[T]:
        """The records under `prefix`, in the order of their keys."""
        adapter: TypeAdapter[T] = _adapter(kind)
        entries = sorted(self.store.read(self._prefix + prefix).items())
        try:
            return [adapter.validate_python(json.loads(value)) for _, value in entries]
        except ValueError as error:
            cause = describe_errors(error) if isinstance(error, ValidationError) else error
            raise StoreError(f"The stored record {prefix!r} is damaged: {cause}") from None

    def get(self, key: str, kind: type[T], default: T) -> T:
        """Return one record, or `default`. No other key may start with `key`."""
        return next(iter(self.all(key, kind)), default)

    def put(self, records: Mapping[str, Any]) -> None:
        """Write the records together. `None` deletes one."""
        changes = {
            self._prefix + key: None if record is None else to_json(record).decode()
            for key, record in records.items()
        }
        self.store.write({"format": str(FORMAT), **changes})
