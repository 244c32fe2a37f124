"""What the store holds, and what it answers with."""

import datetime as dt
from typing import Any, Literal, get_args

from msgspec import Struct

from brain_inject.bank.settings import Scope

Status = Literal["pending", "in-progress", "blocked", "done"]
EventType = Literal["write", "delete", "expire"]

SCOPES: tuple[Scope, ...] = get_args(Scope)
"""In the order in which a context is filled, unless the agent has set its own."""
STATUSES: tuple[Status, ...] = get_args(Status)


class Relationship(Struct, frozen=True, rename={"source": "from", "target": "to"}):
    """A typed link from one entity to another."""

    source: str
    type: str
    target: str


class Entry(Struct, frozen=True, kw_only=True):
    """One value under one key."""

    agent: str
    """The id of the agent that owns it."""
    scope: Scope
    key: str
    value: Any
    tags: tuple[str, ...]
    version: int
    """Grows with each write, and is never used again for this agent, even after a delete."""
    author: str
    """The id of the agent that wrote this version: the owner, or a teammate for a task."""
    session: str | None
    """The conversation that a working entry belongs to."""
    created_at: dt.datetime
    updated_at: dt.datetime
    expires_at: dt.datetime | None

    @property
    def status(self) -> Status | None:
        """A task's status, which is pending if its value names none."""
        if self.scope != "tasks":
            return None
        return self.value.get("status", "pending") if isinstance(self.value, dict) else "pending"

    @property
    def relationship(self) -> Relationship | None:
        """The link that a graph entry stands for. Any other graph entry describes an entity."""
        if self.scope == "graph" and is_link(self.value):
            return Relationship(self.value["from"], self.value["type"], self.value["to"])
        return None


class Event(Struct, frozen=True):
    """One change to one entry."""

    type: EventType
    entry: Entry
    """As it was written, or as it last stood before it was deleted or expired."""
    id: str
    """The event's id. Pass it as a subscription's `after` to resume from here."""


class Neighbour(Struct, frozen=True):
    """An entity near another, and the relationship through which it was first reached."""

    entity: str
    depth: int
    via: Entry


class Answer(Struct, frozen=True):
    """What a query found and the budget had room for."""

    entries: tuple[Entry, ...]
    scores: tuple[float, ...]
    """For each entry, from 0 to 1, after decay."""
    context: str
    """The same entries in the same order, ready for a prompt."""
    tokens: int
    """The context's size, as the budget counts it."""


def link_details(value: dict[str, Any]) -> dict[str, Any]:
    """Give the fields that a relationship has besides its ends and its type."""
    return {name: part for name, part in value.items() if name not in ("from", "type", "to")}


def is_link(value: Any) -> bool:
    """Tell whether a graph value is meant as a relationship."""
    return isinstance(value, dict) and "from" in value and "to" in value
