"""The requests and results of listing, showing and walking fragments."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from brain_inject.bank.agent import ALL, OWN
from brain_inject.bank.audience import Audience


@dataclass(frozen=True, slots=True)
class Selection:
    """Which fragments to list. The fields mean what they do in a `Query`."""

    tiers: tuple[str, ...] = (OWN,)
    collections: tuple[str, ...] = ()
    buckets: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    since: dt.date | None = None
    until: dt.date | None = None


@dataclass(frozen=True, slots=True)
class Listed:
    """A fragment, without its text."""

    address: str
    collection: str
    path: str
    title: str
    tags: tuple[str, ...]
    date: dt.date | None
    audience: Audience | None
    """None for a fragment of an added collection."""
    aliases: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True, slots=True)
class Shown(Listed):
    """A fragment with its file's whole text."""

    file: str
    text: str


@dataclass(frozen=True, slots=True)
class Walk:
    """A request to walk: where to start, and how far to go."""

    start: str
    """A fragment's address, or else a query."""
    tiers: tuple[str, ...] = (ALL,)
    depth: int = 2
    near: int = 2
    """The most neighbours taken from each fragment."""
    min_similarity: float = 0.35
    limit: int = 25


@dataclass(frozen=True, slots=True)
class Step:
    """A fragment that a walk reached, and where it went from there."""

    address: str
    title: str
    via: Literal["start", "match", "wikilink", "link", "near"]
    score: float | None
    """The search score of a match, or the cosine similarity of a neighbour."""
    steps: list["Step"]
    dead_links: list[str]


@dataclass(frozen=True, slots=True)
class Trail:
    """The result of a walk, as a tree. No fragment is in it twice."""

    query: str | None
    steps: list[Step]
    complete: bool
    """False if the limit ended the walk."""

    def __str__(self) -> str:
        if self.query is None:
            lines = _subtree(self.steps[0])
        else:
            lines = [f'"{" ".join(self.query.split())}"', *_branches(self.steps)]
        return "\n".join(lines if self.complete else [*lines, "… and more, past the limit"])


def _subtree(step: Step) -> list[str]:
    return [_label(step), *_branches(step.steps, step.dead_links)]


def _branches(steps: Sequence[Step], dead_links: Sequence[str] = ()) -> Iterator[str]:
    branches = [_subtree(step) for step in steps]
    branches += [[f"[dead link] {link}"] for link in dead_links]
    for number, (first, *rest) in enumerate(branches, 1):
        fork, trunk = ("└─ ", "   ") if number == len(branches) else ("├─ ", "│  ")
        yield fork + first
        yield from (trunk + line for line in rest)


def _label(step: Step) -> str:
    via = step.via if step.score is None else f"{step.via} {step.score:.2f}"
    name = " ".join(f"{step.title} ({step.address})".splitlines())
    return name if step.via == "start" else f"[{via}] {name}"
