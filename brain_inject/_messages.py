"""What passes between the daemon and its fronts. Importing this loads no heavy library."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

from brain_inject._agent import BRAIN, address_of

MAX_HITS = 1000

MAX_REQUEST_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Query:
    """An active search."""

    text: str
    tiers: tuple[str, ...] = (BRAIN,)
    limit: int = 5
    min_score: float = 0.0
    mode: Literal["hybrid", "keyword", "vector"] = "hybrid"
    buckets: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    since: dt.date | None = None
    until: dt.date | None = None
    passages: bool = False
    """Rank passages, so that one long fragment can be found more than once."""
    collections: tuple[str, ...] = ()
    """Only these, out of the tiers'. With them, no tiers means any tier."""
    full: bool = False
    """Give each fragment's whole body in place of its best passage."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A fragment that a search found, with its best passage."""

    path: str
    """Relative to its collection's folder."""
    title: str
    score: float
    """From 0 to 1."""
    similarity: float | None
    """The cosine between query and passage, or None without vectors."""
    text: str
    collection: str
    tags: tuple[str, ...]
    date: dt.date | None
    explanation: dict[str, float] = field(default_factory=dict)
    """What each kind of evidence added to the score. The keys may change between releases."""

    @property
    def address(self) -> str:
        """The name that `show` and `walk` take."""
        return address_of(self.collection, self.path)


@dataclass(frozen=True, slots=True)
class BankStatus:
    """What one bank's index holds."""

    name: str
    folder: str
    fragments: int
    chunks: int
    unembedded: int
    up_to_date: bool
    problems: tuple[str, ...]
    """One line for each file that was left out, and for whatever else keeps the index behind."""
    failure: str | None = None
    """The one of them that halts indexing altogether, if there is one."""


@dataclass(frozen=True, slots=True)
class DaemonStatus:
    """How the daemon is."""

    pid: int
    version: str
    model: str
    model_state: Literal["loading", "ready", "unavailable"]
    model_problem: str | None
    banks: int
    conversations: int


@dataclass(frozen=True, slots=True)
class StoreStatus:
    """What one agent's store holds."""

    place: str | None
    """Its file or URL; None if the agent has no store yet."""
    entries: dict[str, int]
    unembedded: int = 0
    up_to_date: bool = True
