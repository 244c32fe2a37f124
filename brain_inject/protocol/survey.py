"""What the page asks for again and again: the fragments' condition, and the store's entries."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Condition:
    """One fragment as recall sees it."""

    address: str
    title: str
    muted: bool
    removed_files: tuple[str, ...]
    """The files that it names and that git no longer tracks."""
    disagrees_with: tuple[str, ...]
    """The addresses of the fragments that contradict it."""
    untriggered: bool
    """Whether it could say when it matters, and does not."""


@dataclass(frozen=True, slots=True)
class Survey:
    """All of a bank's fragments."""

    version: str
    """Changes whenever a fragment, or anything here, may have changed."""
    fragments: list[Condition]


@dataclass(frozen=True, slots=True)
class StoreViewRequest:
    """A request for one scope's entries, unless the caller's version is still current."""

    scope: Literal["tasks", "graph"]
    known: str | None


@dataclass(frozen=True, slots=True)
class StoreView:
    """As many of one scope's entries as a page can show."""

    version: str
    entries: list[Any]
    """Each is a `store.Entry`."""
    total: int
    """How many the scope has."""
