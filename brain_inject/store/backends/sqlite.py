"""The default back end: a file for each agent."""

import os
import sqlite3
import tempfile
from pathlib import Path

import sqlalchemy as sa

from brain_inject.store.backends._migrations import VERSION_TABLE, migrate
from brain_inject.store.backends._tables import changes, entries, logs
from brain_inject.store.backends.database import Clock, Database, transaction
from brain_inject.store.errors import StoreError

_BUSY_TIMEOUT_S = 30


class SqliteDatabase(Database):
    """One agent's SQLite file. In a copied project, its entries become the new agent's."""

    def __init__(self, file: Path, agent: str, clock: Clock) -> None:
        if file.is_symlink():
            raise StoreError(f"{file} is a link, but a store must be its agent's own; copy it in")
        if not file.exists():
            _create(file)
        self._file, self._identity = file, file.stat()
        engine = _engine(file)
        try:
            if damage := _find_damage(engine) if self._identity.st_size else "it is empty":
                raise StoreError(
                    f"{file} is damaged ({damage}) and was left as it is; "
                    "put back a copy, or move it away to begin anew"
                )
            with transaction(engine) as db:
                db.exec_driver_sql("PRAGMA journal_mode = WAL")
                _migrate(db)
                _adopt(db, agent)
            super().__init__(engine, agent, clock)
        except BaseException:
            engine.dispose()
            raise

    def close(self) -> None:
        """Close the file."""
        self._engine.dispose()

    def is_in_place(self) -> bool:
        """Say whether the file has been neither moved, deleted nor replaced."""
        try:
            return os.path.samestat(self._file.stat(), self._identity)
        except OSError:
            return False


def _engine(file: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        connect_args={"timeout": _BUSY_TIMEOUT_S},
        max_overflow=-1,
    )
    sa.event.listen(engine, "connect", _configure)
    return engine


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # FULL waits for the disk at each commit. Writes share commits, so it costs little.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")  # macOS would stop at the drive's cache


def _create(file: Path) -> None:
    """Create the file and its tables atomically, so that one without them must be damaged."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        (temporary := Path(folder, file.name)).touch(0o600)
        engine = _engine(temporary)
        try:
            with transaction(engine) as db:
                _migrate(db)
        finally:
            engine.dispose()
        temporary.replace(file)


def _find_damage(engine: sa.Engine) -> str | None:
    """Check the whole file and describe any damage, since writing could lose what is left."""
    try:
        with engine.connect() as db:
            verdict = db.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
            if verdict != "ok":
                return " ".join(verdict.split())
            return None if sa.inspect(db).has_table(VERSION_TABLE) else "it holds no store"
    except sa.exc.OperationalError as error:  # locked or unreadable, and perhaps quite sound
        raise StoreError(f"cannot use the store at {engine.url.database}: {error.orig}") from None
    except sa.exc.DatabaseError as error:
        return str(error.orig)


def _migrate(db: sa.Connection) -> None:
    db.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none for DDL
    migrate(db)


def _adopt(db: sa.Connection, agent: str) -> None:
    if former := db.scalar(sa.select(logs.c.agent).where(logs.c.agent != agent)):
        db.execute(logs.update().values(agent=agent))
        for table in (entries, changes):
            author = sa.case((table.c.author == former, agent), else_=table.c.author)
            db.execute(table.update().values(agent=agent, author=author))
