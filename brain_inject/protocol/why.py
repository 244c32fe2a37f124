"""The question and the answer of `why FRAGMENT`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class WhyRequest:
    """A request to explain why a fragment did or did not surface in a turn."""

    fragment: str
    turn: int | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a fragment did or did not surface in a turn."""

    address: str
    turn: int
    prompt: str
    outcome: str
    """A candidate's outcome, or `cadence`, `not indexed`, `tier`, `muted`, `newer`, `not found`."""
    reason: str
    score: float | None = None
    similarity: float | None = None
