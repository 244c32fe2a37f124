"""The tables as they stand after the last migration, and entries as their rows."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import DecodeError, json

from brain_inject.store.entity_names import name_of
from brain_inject.store.entries import Entry
from brain_inject.store.errors import StoreError
from brain_inject.store.limits import encode_value

metadata = sa.MetaData()

# Byte order makes a prefix a range, and sorts alike on every back end.
_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _entry_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("agent", _NAME, nullable=False),
        sa.Column("scope", _NAME, nullable=False),
        sa.Column("key", _NAME, nullable=False),
        sa.Column("session", _NAME, nullable=False),  # empty for none, since it is in a key
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("author", _NAME, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Column("expires", sa.Double),
        sa.Column("tags", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),  # jsonb would reorder keys and refuse \u0000
    ]


def _sparse_index(column: str) -> sa.Index:
    filled = sa.text(f"{column} IS NOT NULL")
    name = f"brain_entries_by_{column}"
    return sa.Index(name, "agent", column, sqlite_where=filled, postgresql_where=filled)


ENTRY_COLUMNS = [column.name for column in _entry_columns()]

logs = sa.Table(
    "brain_logs",
    metadata,
    sa.Column("agent", _NAME, primary_key=True),
    sa.Column("epoch", sa.Text, nullable=False),  # random: tells this log from another's places
    sa.Column("head", sa.BigInteger, nullable=False),  # the place of the last change
    sa.Column("floor", sa.BigInteger, nullable=False),  # changes up to this place were trimmed
)

entries = sa.Table(
    "brain_entries",
    metadata,
    *_entry_columns(),
    sa.Column("folded_tags", sa.Text, nullable=False),
    sa.Column("status", _NAME),
    sa.Column("source", _NAME),  # a relationship's start, or the entity that the entry describes
    sa.Column("target", _NAME),
    sa.PrimaryKeyConstraint("agent", "scope", "key", "session"),
    sa.Index("brain_entries_by_version", "agent", "version", unique=True),
    *map(_sparse_index, ["expires", "status", "source", "target"]),
)

changes = sa.Table(
    "brain_changes",
    metadata,
    sa.Column("place", sa.BigInteger, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("logged", sa.Double, nullable=False),
    *_entry_columns(),
    sa.PrimaryKeyConstraint("agent", "place"),
)


def row_of(entry: Entry) -> dict[str, Any]:
    """Give the columns that hold an entry."""
    return {
        "agent": entry.agent,
        "scope": entry.scope,
        "key": entry.key,
        "session": entry.session or "",
        "version": entry.version,
        "author": entry.author,
        "created": entry.created_at.timestamp(),
        "updated": entry.updated_at.timestamp(),
        "expires": entry.expires_at and entry.expires_at.timestamp(),
        "tags": encode_value(entry.tags),
        "value": encode_value(entry.value),
    }


def search_columns_of(entry: Entry) -> dict[str, Any]:
    """Give the columns by which an entry is found."""
    source = target = None
    if link := entry.relationship:
        source, target = name_of(link.source), name_of(link.target)
    elif entry.scope == "graph":
        source = name_of(entry.key)
    folded_tags = "".join(map(folded_tag, entry.tags))
    return {"folded_tags": folded_tags, "status": entry.status, "source": source, "target": target}


def folded_tag(tag: str) -> str:
    """Casefold a tag and put it on a line of its own, so that it matches inside no other."""
    return f"\n{encode_value(tag.casefold())}\n"


def entry_of(row: Sequence[Any]) -> Entry:
    """Build an entry from the columns of `ENTRY_COLUMNS`."""
    agent, scope, key, session, version, author, created, updated, expires, tags, value = row
    try:
        value, tags = json.decode(value), tuple(json.decode(tags))
    except (DecodeError, TypeError):
        raise StoreError(f"the store is damaged: {scope} {key!r} is no longer JSON") from None
    return Entry(
        agent=agent,
        scope=scope,
        key=key,
        value=value,
        tags=tags,
        version=version,
        author=author,
        session=session or None,
        created_at=dt.datetime.fromtimestamp(created, dt.UTC),
        updated_at=dt.datetime.fromtimestamp(updated, dt.UTC),
        expires_at=None if expires is None else dt.datetime.fromtimestamp(expires, dt.UTC),
    )
