"""The shared back end: every agent in one PostgreSQL database, which many daemons may use."""

import asyncio
import logging
from collections.abc import Callable, Collection

import sqlalchemy as sa

from brain_inject.errors import UsageError
from brain_inject.store._batch import Batch
from brain_inject.store.backends import _age
from brain_inject.store.backends._migrations import migrate
from brain_inject.store.backends._tables import ENTRY_COLUMNS, entries, entry_of
from brain_inject.store.backends.database import Clock, Database, transaction
from brain_inject.store.entries import Entry

try:
    import psycopg
except ImportError as error:
    raise UsageError(
        "PostgreSQL needs an extra: in the brain-inject checkout, run "
        'pipx install --force ".[postgres]", or without pipx, pip install ".[postgres]"'
    ) from error

_CHANNEL = "brain_changes"
_MIGRATION_LOCK = 0x627261696E
_RETRY_S = _TRIAL_S = 1.0
_POLL_S = 0.5
_TCP = {"connect_timeout": 5, "keepalives_idle": 20, "keepalives_interval": 5}

_log = logging.getLogger(__name__)


class Postgres:
    """A pool of connections to a database whose tables are up to date."""

    def __init__(self, url: str) -> None:
        self.is_polling = False
        """Whether notifications do not arrive, so that the log is read twice a second instead."""
        self.has_tried_listening = asyncio.Event()
        try:
            self._url = sa.make_url(url).set(drivername="postgresql")
        except (sa.exc.ArgumentError, ValueError):
            raise UsageError("the store's URL is not of the form postgresql://host/db") from None
        self.engine = sa.create_engine(
            self._url.set(drivername="postgresql+psycopg"),
            # Without prepared statements it also works through a pooler.
            connect_args={**_TCP, "prepare_threshold": None, "client_encoding": "utf8"},
            pool_pre_ping=True,
        )
        try:
            with transaction(self.engine) as db:
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                migrate(db)
                self.has_age = _age.prepare(db)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the pool."""
        self.engine.dispose()

    def open(self, agent: str, clock: Clock) -> Database:
        """Open one agent's part of the database."""
        return (_AgeDatabase if self.has_age else _PostgresDatabase)(self.engine, agent, clock)

    async def listen(self, changed: Callable[[str | None], None]) -> None:
        """Call back with each agent whose log grows, for ever. None means that any may have."""
        while True:
            try:
                async with await self._connect() as connection:
                    await connection.execute(f"LISTEN {_CHANNEL}")
                    self.is_polling = not await self._is_heard(connection)
                    self.has_tried_listening.set()
                    changed(None)
                    if self.is_polling:
                        break
                    async for notice in connection.notifies():
                        changed(notice.payload)
            except psycopg.Error as error:
                _log.warning("lost the store's notifications, will listen again: %s", error)
                changed(None)
            await asyncio.sleep(_RETRY_S)
        while True:
            await asyncio.sleep(_POLL_S)
            changed(None)

    async def _connect(self) -> psycopg.AsyncConnection:
        url = self._url.render_as_string(hide_password=False)
        return await psycopg.AsyncConnection.connect(url, autocommit=True, **_TCP)  # type: ignore[arg-type]

    async def _is_heard(self, listener: psycopg.AsyncConnection) -> bool:
        """Try a notification. A pooler in transaction mode accepts `LISTEN`, and delivers none."""
        async with await self._connect() as other:
            await other.execute(f"NOTIFY {_CHANNEL}")
        return bool([each async for each in listener.notifies(timeout=_TRIAL_S, stop_after=1)])


class _PostgresDatabase(Database):
    def _store(self, db: sa.Connection, batch: Batch) -> None:
        super()._store(db, batch)
        db.execute(sa.select(sa.func.pg_notify(_CHANNEL, self.agent)))


class _AgeDatabase(_PostgresDatabase):
    def __init__(self, engine: sa.Engine, agent: str, clock: Clock) -> None:
        super().__init__(engine, agent, clock)
        links = sa.select(*entries.c[*ENTRY_COLUMNS]).where(
            entries.c.agent == agent, entries.c.target.is_not(None)
        )
        with self._connect() as db:
            self._lock(db)
            _age.reconcile(db, agent, [entry_of(row) for row in db.execute(links)])

    def __str__(self) -> str:
        return f"{super().__str__()}, with the graph in Apache AGE"

    def adjacent(self, names: Collection[str], limit: int) -> list[Entry]:
        with self._connect() as db:
            versions = _age.versions_touching(db, self.agent, names)
        return self.at_versions(sorted(versions)[:limit])

    def _store(self, db: sa.Connection, batch: Batch) -> None:
        super()._store(db, batch)
        _age.update(db, self.agent, *batch.outcome())
