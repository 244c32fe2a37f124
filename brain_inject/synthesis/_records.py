"""The dataclasses that a neuron stores and returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from brain_inject.synthesis._runtime import Usage

Significance = Literal["routine", "notable", "critical"]


def unique(values: Iterable[str]) -> tuple[str, ...]:
    """Return the values in order, without repeats."""
    return tuple(dict.fromkeys(values))


def cited_sources(numbers: Sequence[int], sources: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return the source ids for the numbers that a model cited, which count from 1.

    If no number is valid, return all the sources.
    """
    chosen = [sources[n - 1] for n in numbers if 1 <= n <= len(sources)] or sources
    return unique(source for group in chosen for source in group)


@dataclass(frozen=True)
class Observation:
    """One finding of a neuron's observer. `sources` are the ids of injected items."""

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
    """The result of giving one batch to one neuron.

    `status` describes the last stage that ran, and is `duplicate` if the neuron had seen it all.
    `observations` and `dismissed` describe the observing stage.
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
