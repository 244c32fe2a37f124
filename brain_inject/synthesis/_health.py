"""A neuron's vital signs, and the signals that they give."""

from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

ACTIVE_FROM = 0.3
LOW_SCORE = 0.3
QUERY_WINDOW = 10


@dataclass(frozen=True)
class Health:
    """`batches` and the fields after it start again when their signal fires, which re-arms it."""

    activation: float = 0.0
    syntheses: int = 0
    queries: int = 0
    gaps: tuple[str, ...] = ()
    batches: int = 0
    dismissed: int = 0
    batches_since_synthesis: int = 0
    relevance: tuple[float, ...] = ()
    confidence: tuple[float, ...] = ()

    @property
    def status(self) -> Literal["active", "dormant"]:
        """Whether the neuron has synthesized enough to count as active."""
        return "active" if self.activation >= ACTIVE_FROM else "dormant"


def after_batch(health: Health, *, dismissed: bool) -> Health:
    """Count a batch."""
    return replace(
        health,
        batches=health.batches + 1,
        dismissed=health.dismissed + dismissed,
        batches_since_synthesis=health.batches_since_synthesis + 1,
    )


def after_synthesis(health: Health) -> Health:
    """Count a synthesis."""
    return replace(
        health,
        activation=0.8 * health.activation + 0.2,
        syntheses=health.syntheses + 1,
        batches_since_synthesis=0,
    )


def after_query(
    health: Health, relevance: float, confidence: float, gaps: tuple[str, ...]
) -> Health:
    """Count a query."""
    return replace(
        health,
        queries=health.queries + 1,
        gaps=(health.gaps + gaps)[-QUERY_WINDOW:],
        relevance=(*health.relevance, relevance)[-QUERY_WINDOW:],
        confidence=(*health.confidence, confidence)[-QUERY_WINDOW:],
    )


def diagnose(health: Health, max_observations: int | None) -> tuple[Health, list[str]]:
    """The signals that are due, and the health with their counters reset."""
    signals = []
    if health.batches > 10 and health.dismissed > 0.8 * health.batches:
        signals.append(f"It dismissed {health.dismissed} of {health.batches} batches.")
        health = replace(health, batches=0, dismissed=0)
    if max_observations and health.batches_since_synthesis > 3 * max_observations:
        signals.append(f"It has not synthesized in {health.batches_since_synthesis} batches.")
        health = replace(health, batches_since_synthesis=0)
    if _low(health.relevance):
        signals.append(f"Its mean relevance to questions is {fmean(health.relevance):.2f}.")
        health = replace(health, relevance=())
    if _low(health.confidence):
        signals.append(f"Its mean confidence in its answers is {fmean(health.confidence):.2f}.")
        health = replace(health, confidence=())
    return health, signals


def _low(scores: tuple[float, ...]) -> bool:
    return len(scores) >= 5 and fmean(scores) < LOW_SCORE
