"""One agent's entries and change log, in SQL that SQLite and PostgreSQL share.

Every write first locks the agent's row in `brain_logs`. So an agent's changes commit in the order
of their places, and a reader who has seen one place can never miss an earlier one.
"""

import datetime as dt
import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa

from brain_inject.store._batch import Batch, LoggedChange
from brain_inject.store.backends._tables import (
    ENTRY_COLUMNS,
    changes,
    entries,
    entry_of,
    folded_tag,
    logs,
    row_of,
    search_columns_of,
)
from brain_inject.store.entries import Entry
from brain_inject.store.errors import AgedOutError, StoreError
from brain_inject.store.limits import MAX_KEY_BYTES
from brain_inject.store.requests import Select

Clock = Callable[[], dt.datetime]
Lookups = Sequence[tuple[sa.Select[Any], dict[str, Any]]]
"""Statements that find the entries which a batch may touch."""

MAX_ROWS = 500
_MAX_PAGE_CHARS = 8 * 1024 * 1024
_LAST_KEY = "\U0010ffff" * (MAX_KEY_BYTES // 4)

# Building a statement costs more than running it, so those that run often are built once.
_e = entries.c
_ME = sa.bindparam("me", type_=sa.Text())
_NOW = sa.bindparam("now", type_=sa.Double[float]())
_ITEMS: sa.BindParameter[Any] = sa.bindparam("items", expanding=True)
_ALL = sa.select(*entries.c[*ENTRY_COLUMNS]).where(_e.agent == _ME)
_UNEXPIRED = _e.expires.is_(None) | (_e.expires > _NOW)
_LIVE = _ALL.where(_UNEXPIRED)
_KEYED = _ALL.where(_e.scope == sa.bindparam("scope"), _e.key.in_(_ITEMS))
_LIVE_KEYED = _KEYED.where(_UNEXPIRED)
_EXPIRED = _ALL.where(_e.expires <= _NOW).order_by(_e.expires).limit(MAX_ROWS)
_VERSIONED = _LIVE.where(_e.version.in_(_ITEMS))
_NAMED = [
    _LIVE.where(end.in_(_ITEMS)).limit(sa.bindparam("limit")) for end in (_e.source, _e.target)
]
_LOG = sa.select(logs).where(logs.c.agent == _ME)
_LOCK = logs.update().where(logs.c.agent == _ME).values(head=logs.c.head).returning(logs.c.head)
_ADVANCE = logs.update().where(logs.c.agent == _ME)
_DROP = entries.delete().where(_e.agent == _ME, _e.version.in_(_ITEMS))
_ADD, _APPEND = entries.insert(), changes.insert()
_SINCE = (
    sa.select(changes.c.place, changes.c.type, *changes.c[*ENTRY_COLUMNS])
    .where(changes.c.agent == _ME, changes.c.place > sa.bindparam("after"))
    .order_by(changes.c.place)
    .limit(MAX_ROWS)
)


class Database:
    """One agent's entries and change log. Calls block. Many threads and processes may use it."""

    def __init__(self, engine: sa.Engine, agent: str, clock: Clock) -> None:
        self.agent = agent
        self.clock = clock
        self._engine = engine
        with self._connect() as db:
            new = sa.text(
                "INSERT INTO brain_logs VALUES (:me, :epoch, 0, 0) ON CONFLICT DO NOTHING"
            )
            db.execute(new, {"me": agent, "epoch": secrets.token_hex(4)})
            self.epoch: str = db.execute(_LOG, {"me": agent}).one().epoch

    def __str__(self) -> str:
        return location_of(self._engine)

    def close(self) -> None:
        """Release what only this agent uses. A shared database has nothing to release."""

    def is_in_place(self) -> bool:
        """Say whether this is still the agent's store, or must be opened again."""
        return True

    def lookup_keys(self, addresses: Collection[tuple[str, str]]) -> Lookups:
        """Build the lookups for what is stored under some scopes and keys."""
        return [
            (_KEYED, {"scope": scope, "items": list({k for s, k in addresses if s == scope})})
            for scope in {scope for scope, _ in addresses}
        ]

    def lookup_expired(self) -> Lookups:
        """Build the lookup for a page of expired entries."""
        return [(_EXPIRED, {})]

    def lookup_session(self, session: str) -> Lookups:
        """Build the lookup for a page of a conversation's working entries."""
        return [(_ALL.where(_e.scope == "working", _e.session == session).limit(MAX_ROWS), {})]

    @contextmanager
    def changing(self, lookups: Lookups) -> Iterator[Batch]:
        """Yield a batch, and commit its changes together with their lines in the log."""
        with self._connect() as db:
            head = self._lock(db)
            found = [e for query, values in lookups for e in self._find(db, query, **values)]
            batch = Batch(self.agent, head, self.clock(), found)
            yield batch
            if batch.changes:
                self._store(db, batch)

    def read(self, scope: str, key: str) -> list[Entry]:
        """Give what is under a key: one entry at most, or in working one for each conversation."""
        with self._connect() as db:
            return self._find(db, _LIVE_KEYED, scope=scope, items=[key])

    def at_versions(self, versions: Collection[int]) -> list[Entry]:
        """Give those of the versions that are still current."""
        with self._connect() as db:
            return self._find(db, _VERSIONED, items=list(versions))

    def versions(self) -> dict[int, float]:
        """Give the version of every entry, with the time at which it was written."""
        with self._connect() as db:
            rows = db.execute(sa.select(_e.version, _e.updated).where(_e.agent == self.agent))
            return dict(rows.all())

    def counts(self) -> dict[str, int]:
        """Count the entries in each scope that has any."""
        mine = sa.select(_e.scope, sa.func.count()).where(_e.agent == _ME, _UNEXPIRED)
        with self._connect() as db:
            return dict(db.execute(mine.group_by(_e.scope), self._values()).all())

    def with_status(self, statuses: Collection[str], limit: int) -> list[Entry]:
        """Give the tasks that have any of some statuses, the last written first."""
        newest = _LIVE.where(_e.status.in_(statuses)).order_by(_e.updated.desc()).limit(limit)
        with self._connect() as db:
            return self._find(db, newest)

    def select(self, request: Select) -> list[Entry]:
        """Give a page, which may be short of the limit if its values are large."""
        order = (_e.scope, _e.key, _e.session)
        conditions = [_e.folded_tags.contains(folded_tag(t), autoescape=True) for t in request.tags]
        if request.scope:
            conditions.append(_e.scope == request.scope)
        if request.prefix:
            conditions += [_e.key >= request.prefix, _e.key <= request.prefix + _LAST_KEY]
        if request.status:
            conditions += [_e.scope == "tasks", _e.status == request.status]
        if request.session:
            conditions.append(_e.session.in_([request.session, ""]))
        if request.after:
            conditions.append(sa.tuple_(*order) > tuple(part or "" for part in request.after))
        statement = _LIVE.where(*conditions).order_by(*order).limit(request.limit)
        with self._connect() as db:
            return [entry_of(row) for row in _page(db.execute(statement, self._values()))]

    def with_entities(self, names: Collection[str], limit: int) -> list[Entry]:
        """Give the graph entries that describe or relate any of some folded names."""
        with self._connect() as db:
            found = [
                e for end in _NAMED for e in self._find(db, end, items=list(names), limit=limit)
            ]
        return list({entry.version: entry for entry in found}.values())[:limit]

    def adjacent(self, names: Collection[str], limit: int) -> list[Entry]:
        """Give graph entries that include the relationships of some folded names."""
        return self.with_entities(names, limit)

    def next_expiry(self) -> dt.datetime | None:
        """Give the time at which the next entry expires."""
        statement = sa.select(sa.func.min(_e.expires)).where(
            _e.agent == self.agent, _e.expires.is_not(None)
        )
        with self._connect() as db:
            due = db.scalar(statement)
        return None if due is None else dt.datetime.fromtimestamp(due, dt.UTC)

    def head(self) -> int:
        """Give the place of the last change."""
        with self._connect() as db:
            return int(db.execute(_LOG, {"me": self.agent}).one().head)

    def since(self, place: int) -> list[LoggedChange]:
        """Give the next few changes after a place."""
        with self._connect() as db:
            rows = _page(db.execute(_SINCE, {"me": self.agent, "after": place}))
            # Read second, so that trimming in between shows as an error and not as a gap.
            log = db.execute(_LOG, {"me": self.agent}).one()
        if not log.floor <= place <= log.head:
            raise AgedOutError("the changes since that event have aged out of the log")
        return [LoggedChange(row[0], row[1], entry_of(row[2:])) for row in rows]

    def trim_log(self, before: dt.datetime) -> None:
        """Delete the changes that were logged before a time."""
        mine = changes.c.agent == self.agent
        recent = sa.select(changes.c.place).where(mine, changes.c.logged >= before.timestamp())
        with self._connect() as db:
            head = self._lock(db)
            kept = db.scalar(recent.order_by(changes.c.place).limit(1)) or head + 1
            old = (mine, changes.c.place < kept)
            if floor := db.scalar(sa.select(sa.func.max(changes.c.place)).where(*old)):
                db.execute(changes.delete().where(*old))
                db.execute(_ADVANCE, {"me": self.agent, "floor": floor})

    def _store(self, db: sa.Connection, batch: Batch) -> None:
        gone, new = batch.outcome()
        rows = {change.entry.version: row_of(change.entry) for change in batch.changes}
        if gone:
            db.execute(_DROP, {"me": self.agent, "items": [entry.version for entry in gone]})
        if new:
            db.execute(_ADD, [rows[entry.version] | search_columns_of(entry) for entry in new])
        now = batch.now.timestamp()
        lines = [
            rows[change.entry.version] | {"place": change.place, "type": change.type, "logged": now}
            for change in batch.changes
        ]
        db.execute(_APPEND, lines)
        db.execute(_ADVANCE, {"me": self.agent, "head": batch.head})

    def _lock(self, db: sa.Connection) -> int:
        return int(db.execute(_LOCK, {"me": self.agent}).scalar_one())

    def _find(self, db: sa.Connection, statement: sa.Select[Any], **values: Any) -> list[Entry]:
        return [entry_of(row) for row in db.execute(statement, self._values() | values).all()]

    def _values(self) -> dict[str, Any]:
        return {"me": self.agent, "now": self.clock().timestamp()}

    def _connect(self) -> AbstractContextManager[sa.Connection]:
        return transaction(self._engine)


@contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Run a block in a transaction. A failure names the database, but no password or value."""
    try:
        with engine.begin() as db:
            yield db
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        # Not chained: SQLAlchemy's own message quotes the values, and a log would keep them.
        raise StoreError(f"cannot use the store at {location_of(engine)}: {cause}") from None


def location_of(engine: sa.Engine) -> str:
    """Name a database, without its password."""
    url = engine.url
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return url.set(drivername="postgresql", query={}).render_as_string()


def _page(result: sa.CursorResult[Any]) -> list[Sequence[Any]]:
    """Take rows, whose last column is a value, until they are many megabytes."""
    rows: list[Sequence[Any]] = []
    chars = 0
    with result:
        for row in result:
            rows.append(row)
            if (chars := chars + len(row[-1])) > _MAX_PAGE_CHARS:
                break
    return rows
