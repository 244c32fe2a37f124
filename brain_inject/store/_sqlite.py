"""The default back end: a file for each agent."""

import os
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from brain_inject.store._database import Clock, Database, transaction
from brain_inject.store._migrations import migrate
from brain_inject.store._tables import changes, entries, logs

_BUSY_TIMEOUT_S = 30


class SqliteDatabase(Database):
    """The file goes with its folder: in a copy, the entries become the new agent's."""

    def __init__(self, file: Path, agent: str, clock: Clock) -> None:
        file.touch(0o600)
        self._file, self._identity = file, file.stat()
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            connect_args={"timeout": _BUSY_TIMEOUT_S},
            max_overflow=-1,
        )
        sa.event.listen(engine, "connect", _configure)
        try:
            with transaction(engine) as db:
                db.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none for DDL
                migrate(db)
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


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # FULL waits for the disk at each commit. Writes share commits, so it costs little.
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")


def _adopt(db: sa.Connection, agent: str) -> None:
    if former := db.scalar(sa.select(logs.c.agent).where(logs.c.agent != agent)):
        db.execute(logs.update().values(agent=agent))
        for table in (entries, changes):
            author = sa.case((table.c.author == former, agent), else_=table.c.author)
            db.execute(table.update().values(agent=agent, author=author))
