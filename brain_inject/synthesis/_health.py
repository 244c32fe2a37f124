"""A neuron's health counters, and the signals that they trigger."""

from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from brain_inject.synthesis._records import QueryResult

ACTIVE_FROM = 0.3
LOW_SCORE = 0.3
QUERY_WINDOW = 10


@dataclass(frozen=True)
class Health:
    """Counters of how much a neuron learns and how well it answers.

    `batches` and the fields after it are reset when they trigger a signal.
    """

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
    """Return the health with one more batch counted."""
    return replace(
        health,
        batches=health.batches + 1,
        dismissed=health.dismissed + dismissed,
        batches_since_synthesis=health.batches_since_synthesis + 1,
    )


def after_synthesis(health: Health) -> Health:
    """Return the health with one more synthesis counted."""
    return replace(
        health,
        activation=0.8 * health.activation + 0.2,
        syntheses=health.syntheses + 1,
        batches_since_synthesis=0,
    )


def after_query(health: Health, result: QueryResult) -> Health:
    """Return the health with one more answer counted."""
    return replace(
        health,
        queries=health.queries + 1,
        gaps=(health.gaps + result.gaps)[-QUERY_WINDOW:],
        relevance=(*health.relevance, result.relevance)[-QUERY_WINDOW:],
        confidence=(*health.confidence, result.confidence)[-QUERY_WINDOW:],
    )


def due_signals(health: Health, max_observations: int | None) -> tuple[Health, list[str]]:
    """Return the health and the signals that are due, with those signals' counters reset."""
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
