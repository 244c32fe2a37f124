"""The question and the answer of `why FRAGMENT`."""

from dataclasses import dataclass

from brain_inject.bank.audience import Audience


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
    """A candidate's outcome, or `cadence`, `not indexed`, `tier`, `muted`, `package`, `newer` or
    `not found`."""
    reason: str
    score: float | None = None
    similarity: float | None = None
    audience: Audience | None = None
