"""Open a small, private SQLite file, and migrate it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from brain_inject.errors import UsageError
from brain_inject.system.formats import check_format


class DamagedFileError(UsageError):
    """A file is not the database that it should be."""


@contextmanager
def open_database(
    file: Path, migrations: Sequence[str], *, durable: bool
) -> Iterator[sqlite3.Connection]:
    """Yield a connection, and commit at the end. `user_version` counts the migrations applied."""
    if file.is_symlink():
        raise UsageError(f"{file} is a link, but it must be its agent's own; copy it in")
    if not file.exists():
        file.parent.mkdir(0o700, exist_ok=True)
        file.touch(0o600)
    try:
        with closing(sqlite3.connect(file)) as db, db:
            db.executescript(f"PRAGMA secure_delete = ON; PRAGMA synchronous = {2 * durable}")
            db.execute(f"PRAGMA fullfsync = {durable}")  # macOS would stop at the drive's cache
            check_format(file, _version(db), newest=len(migrations))
            if _version(db) < len(migrations):
                db.execute("BEGIN IMMEDIATE")
                for migration in migrations[_version(db) :]:
                    db.execute(migration)
                db.execute(f"PRAGMA user_version = {len(migrations)}")
            yield db
    except sqlite3.OperationalError as error:  # locked, full or unreadable, but perhaps undamaged
        raise UsageError(f"cannot use {file}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise DamagedFileError(
            f"{file} is damaged ({error}); put back a copy, or move it away to begin anew"
        ) from None


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
