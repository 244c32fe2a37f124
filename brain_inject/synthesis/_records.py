"""What a neuron holds, and what its calls return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from brain_inject.synthesis._runtime import Usage

Significance = Literal["routine", "notable", "critical"]


def unique(values: Iterable[str]) -> tuple[str, ...]:
    """Without repeats, in order."""
    return tuple(dict.fromkeys(values))


def cited(numbers: Sequence[int], sources: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The sources behind a model's citations, which count from 1. With no valid one, all."""
    chosen = [sources[n - 1] for n in numbers if 1 <= n <= len(sources)] or sources
    return unique(source for group in chosen for source in group)


@dataclass(frozen=True)
class Observation:
    """Something that a neuron noticed. `sources` are the ids of injected items."""

    id: str
    text: str
    importance: float
    sources: tuple[str, ...]
    at: datetime


@dataclass(frozen=True)
class Item:
    """One piece of understanding: a list's entry, or a text's passage in `data["text"]`."""

    id: str
    data: dict[str, Any]
    sources: tuple[str, ...]
    first_seen: datetime
    last_updated: datetime
    touch_count: int = 1
    confidence: float = 1.0
    signals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Revision:
    """One change to a neuron, with what it takes to reverse it.

    `replaced` holds the earlier form of each item that was changed or removed, and
    `previous_config` the earlier settings if they changed.
    """

    version: int
    at: datetime
    summary: str
    significance: Significance
    added: tuple[str, ...]
    replaced: tuple[Item, ...]
    observations: tuple[Observation, ...]
    previous_config: dict[str, Any] | None


@dataclass(frozen=True)
class LearnResult:
    """What one neuron made of one batch. `duplicate` means that it had seen every id before.

    `status` tells of the last stage that ran. `observations` and `dismissed` tell of the first.
    """

    neuron_id: str
    status: Literal[
        "duplicate",
        "observed",
        "observe:dismissed",
        "observe:error",
        "synthesized",
        "synthesize:dismissed",
        "synthesize:error",
    ]
    observations: tuple[Observation, ...] = ()
    dismissed: bool = False
    gaps: tuple[str, ...] = ()
    error: Exception | None = None


@dataclass(frozen=True)
class QueryResult:
    """One neuron's answer, with the items that it says it used."""

    neuron_id: str
    insight: str = ""
    relevance: float = 0.0
    confidence: float = 0.0
    gaps: tuple[str, ...] = ()
    items: tuple[Item, ...] = ()
    usage: Usage = field(default_factory=Usage)
