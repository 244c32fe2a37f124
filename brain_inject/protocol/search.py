"""The query and the hits of an active search."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

from brain_inject.bank.agent import OWN, address_of

MAX_HITS = 1000


@dataclass(frozen=True, slots=True)
class Query:
    """An active search."""

    text: str
    tiers: tuple[str, ...] = (OWN,)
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
