"""Structured memory in five scopes, with budgeted queries and live subscriptions.

These are clients of the daemon, which owns the database and the index. Importing this loads
neither.
"""

from brain_inject._settings import Scope
from brain_inject.store._async import AsyncEvents, AsyncStore
from brain_inject.store._blocking import Events, Store
from brain_inject.store._entries import Answer, Entry, Event, Neighbour, Relationship, Status
from brain_inject.store._errors import (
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
