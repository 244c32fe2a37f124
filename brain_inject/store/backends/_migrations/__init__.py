"""Bring a database's tables up to date, through Alembic.

To change the tables, add a revision under `versions/`, name it in `HEAD` and change `_tables.py`.
"""

import threading
from pathlib import Path

import sqlalchemy as sa

from brain_inject.store.errors import StoreError

HEAD = "0001"
VERSION_TABLE = "brain_version"

_alembic = threading.Lock()  # it keeps its context in a module


def migrate(connection: sa.Connection) -> None:
    """Upgrade in the caller's transaction, which must keep out others who would do the same."""
    found = None
    if sa.inspect(connection).has_table(VERSION_TABLE):
        found = connection.scalar(sa.table(VERSION_TABLE, sa.column("version_num")).select())
    if found == HEAD:
        return
    if found and found > HEAD:
        raise StoreError(
            f"the store has format {found}, and this version knows formats up to {HEAD}; "
            "upgrade brain-inject"
        )
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _alembic:
        command.upgrade(settings, HEAD)
