"""Entries, and a change log for each agent."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    """Create the tables."""
    op.create_table(
        "brain_logs",
        sa.Column("agent", _NAME, primary_key=True),
        *_required(epoch=sa.Text(), head=sa.BigInteger(), floor=sa.BigInteger()),
    )
    op.create_table(
        "brain_entries",
        *_entry_columns(),
        *_required(folded_tags=sa.Text()),
        *(sa.Column(name, _NAME) for name in ("status", "source", "target")),
        sa.PrimaryKeyConstraint("agent", "scope", "key", "session"),
    )
    op.create_index("brain_entries_by_version", "brain_entries", ["agent", "version"], unique=True)
    for column in ("expires", "status", "source", "target"):
        filled = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"brain_entries_by_{column}",
            "brain_entries",
            ["agent", column],
            sqlite_where=filled,
            postgresql_where=filled,
        )
    op.create_table(
        "brain_changes",
        *_required(place=sa.BigInteger(), type=sa.Text(), logged=sa.Double()),
        *_entry_columns(),
        sa.PrimaryKeyConstraint("agent", "place"),
    )


def _entry_columns() -> list[sa.Column[Any]]:
    return [
        *_required(agent=_NAME, scope=_NAME, key=_NAME, session=_NAME, version=sa.BigInteger()),
        *_required(author=_NAME, created=sa.Double(), updated=sa.Double()),
        sa.Column("expires", sa.Double()),
        *_required(tags=sa.Text(), value=sa.Text()),
    ]


def _required(**types: sa.types.TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]
