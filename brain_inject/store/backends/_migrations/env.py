"""Alembic runs this file for each upgrade."""

from alembic import context

from brain_inject.store.backends._migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
