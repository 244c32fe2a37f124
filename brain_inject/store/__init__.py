"""Structured memory in five scopes, with budgeted queries and live subscriptions.

These are clients of the daemon, which owns the database and the index. Importing this loads
neither.
"""

from brain_inject.bank.settings import Scope
from brain_inject.store.client.async_store import AsyncEvents, AsyncStore
from brain_inject.store.client.sync_store import Events, Store
from brain_inject.store.entries import Answer, Entry, Event, Neighbour, Relationship, Status
from brain_inject.store.errors import (
    AgedOutError,
    ConflictError,
    ForbiddenError,
    StoreError,
    TokenError,
)

__all__ = [
    "AgedOutError",
    "Answer",
    "AsyncEvents",
    "AsyncStore",
    "ConflictError",
    "Entry",
    "Event",
    "Events",
    "ForbiddenError",
    "Neighbour",
    "Relationship",
    "Scope",
    "Status",
    "Store",
    "StoreError",
    "TokenError",
]
