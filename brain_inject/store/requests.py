"""The store's request types. Each validates its fields when it is created.

None of them says who is asking. `owner` names whose entries are meant, by id or by name, and
defaults to the asker's own.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from msgspec import Struct, json

from brain_inject.errors import UsageError
from brain_inject.store import limits
from brain_inject.store.entries import SCOPES, STATUSES, Entry

DEFAULT_BUDGET, MAX_BUDGET = 2_000, 1_000_000
MAX_PAGE = 1_000
MAX_DEPTH = 6
_BATCH_BYTES = 2 * 1024 * 1024


class StoreRequest(Struct, frozen=True, forbid_unknown_fields=True):
    """Base class of the requests. It refuses unknown fields, so that a misspelt one is noticed."""


class Read(StoreRequest, frozen=True):
    """Get one entry."""

    scope: str
    key: str
    session: str | None = None
    owner: str | None = None

    def __post_init__(self) -> None:
        limits.check_address(self.scope, self.key, self.session)


class Delete(StoreRequest, frozen=True):
    """Remove one entry."""

    scope: str
    key: str
    session: str | None = None
    expected_version: int | None = None
    owner: str | None = None

    def __post_init__(self) -> None:
        limits.check_address(self.scope, self.key, self.session)


class Write(StoreRequest, frozen=True):
    """Create or replace one entry."""

    scope: str
    key: str
    value: Any
    tags: tuple[str, ...] = ()
    ttl: float | None = None
    session: str | None = None
    expected_version: int | None = None
    """0 expects that there is no such entry."""
    owner: str | None = None

    def __post_init__(self) -> None:
        limits.check_address(self.scope, self.key, self.session)
        limits.check_tags(self.tags)
        limits.check_ttl(self.ttl)
        limits.check_value(self.scope, self.value)


class Claim(StoreRequest, frozen=True):
    """Claim a task, if it is still pending."""

    key: str
    owner: str | None = None

    def __post_init__(self) -> None:
        limits.check_address("tasks", self.key, None)


class EndSession(StoreRequest, frozen=True):
    """Drop a conversation's working entries."""

    session: str

    def __post_init__(self) -> None:
        limits.check_text("a session", self.session)


class Select(StoreRequest, frozen=True):
    """Get one page of entries, in order of scope and key."""

    scope: str | None = None
    prefix: str = ""
    tags: tuple[str, ...] = ()
    status: str | None = None
    session: str | None = None
    owner: str | None = None
    limit: int = 100
    after: tuple[str, str, str | None] | None = None
    """The scope, key and session of the last entry of the page before."""

    def __post_init__(self) -> None:
        if self.scope is not None:
            limits.check_choice("scope", self.scope, SCOPES)
        if self.status is not None:
            limits.check_choice("task status", self.status, STATUSES)
        if self.after:
            limits.check_address(*self.after)
        limits.check_prefix(self.prefix)
        limits.check_tags(self.tags)
        limits.check_session(self.session)
        limits.check_range("the limit", self.limit, 1, MAX_PAGE)


class Restore(StoreRequest, frozen=True):
    """Import exported entries, with their times and as far as possible their versions."""

    entries: tuple[Entry, ...]

    def __post_init__(self) -> None:
        for entry in self.entries:
            limits.check_address(entry.scope, entry.key, entry.session)
            limits.check_tags(entry.tags)
            limits.check_value(entry.scope, entry.value)
            limits.check_text("an author", entry.author)
            limits.check_range("a version", entry.version, 1, limits.MAX_VERSION // 2)
            times = (entry.created_at, entry.updated_at, entry.expires_at)
            if any(time and not (time.tzinfo and 1970 <= time.year < 9999) for time in times):
                raise UsageError("a time must name its zone, and lie between 1970 and 9998")

    @classmethod
    def in_batches(cls, entries: Iterable[Entry]) -> Iterator[Self]:
        """Split entries into requests that are well within the size limit."""
        batch, size = [], 0
        for entry in entries:
            batch.append(entry)
            if (size := size + len(json.encode(entry))) > _BATCH_BYTES:
                yield cls(tuple(batch))
                batch, size = [], 0
        if batch:
            yield cls(tuple(batch))


class Neighbours(StoreRequest, frozen=True):
    """Get the entities within some steps of one, along relationships in either direction."""

    entity: str
    depth: int = 1
    type: str | None = None
    owner: str | None = None
    """Here the default is the whole team."""

    def __post_init__(self) -> None:
        limits.check_text("an entity", self.entity)
        limits.check_range("the depth", self.depth, 1, MAX_DEPTH)


class Paths(StoreRequest, frozen=True):
    """Get the chains of relationships between two entities, the shortest first."""

    start: str
    end: str
    depth: int = 3
    type: str | None = None
    owner: str | None = None
    """Here the default is the whole team."""

    def __post_init__(self) -> None:
        limits.check_text("an entity", self.start)
        limits.check_text("an entity", self.end)
        limits.check_range("the depth", self.depth, 1, MAX_DEPTH)


class Search(StoreRequest, frozen=True):
    """Search, and fill a budget of tokens with what is found."""

    text: str
    budget: int = DEFAULT_BUDGET
    tags: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    session: str | None = None
    owner: str | None = None
    """Here the default is the whole team."""

    def __post_init__(self) -> None:
        limits.check_text("the query", self.text, limits.MAX_QUERY_BYTES)
        limits.check_text("the query", self.text.strip(), limits.MAX_QUERY_BYTES)
        limits.check_range("the budget", self.budget, 0, MAX_BUDGET)
        limits.check_tags(self.tags)
        limits.check_session(self.session)
        for scope in self.scopes:
            limits.check_choice("scope", scope, SCOPES)


class Subscribe(StoreRequest, frozen=True):
    """Follow changes."""

    scope: str | None = None
    prefix: str = ""
    owner: str | None = None
    """Here the default is the whole team."""
    after: str | None = None
    """The id of the last event that was seen. The default is now."""

    def __post_init__(self) -> None:
        if self.scope is not None:
            limits.check_choice("scope", self.scope, SCOPES)
        limits.check_prefix(self.prefix)
