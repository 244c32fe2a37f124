"""Statistics over the recall log."""

import datetime as dt
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from brain_inject.bank.marks import Mark
from brain_inject.history.decisions import RecallDecision

_MIN_CONVERSATIONS, _MIN_SHARE = 4, 0.5
_LATEST_CONVERSATIONS = 20


@dataclass(frozen=True, slots=True)
class ShownCount:
    """A fragment, and how often it has surfaced."""

    address: str
    turns: int
    conversations: int


@dataclass(frozen=True, slots=True)
class MomentCount:
    """How often recall ran at one kind of moment, and how often it spoke."""

    count: int
    spoke: int


@dataclass(frozen=True, slots=True)
class Stats:
    """How recall has behaved."""

    since: dt.datetime | None
    turns: int
    """The prompts."""
    conversations: int
    spoke: int
    """The prompts at which something surfaced."""
    silences: dict[str, int]
    """The other prompts, counted by what held their best candidate back."""
    tokens: int
    median_ms: float | None
    p95_ms: float | None
    """The median and the 95th percentile of the time in the daemon, over turns that searched."""
    most_shown: list[ShownCount]
    everywhere: list[ShownCount]
    """The fragments shown in half the latest conversations since their last edit or mark."""
    never: list[str]
    """The fragments in the searched tiers that surfaced in none of these turns."""
    fragments: int
    moments: dict[str, MomentCount]
    """Each kind of moment that has occurred."""
    triggers: dict[str, int]
    """How often each trigger has brought its fragment, the most frequent first."""


def compute_stats(
    decisions: Sequence[RecallDecision], digests: Mapping[str, str], marks: Iterable[Mark]
) -> Stats:
    """Sum decisions up. `digests` has the digest of each fragment in the searched tiers."""
    times = sorted(each.milliseconds for each in decisions if each.outcome != "cadence")
    shown = _count_showings((each, address) for each in decisions for address in each.shown)
    prompts = [each for each in decisions if each.moment == "prompt"]
    silences = Counter(_silence_cause(each) for each in prompts if each.outcome != "spoke")
    moments = Counter(each.moment for each in decisions)
    spoke = Counter(each.moment for each in decisions if each.outcome == "spoke")
    triggers = Counter(
        each.trigger
        for decision in decisions
        for each in decision.candidates
        if each.trigger and each.address in decision.shown
    )
    return Stats(
        since=decisions[0].time if decisions else None,
        turns=len(prompts),
        conversations=len({each.session for each in decisions}),
        spoke=spoke["prompt"],
        silences=dict(silences.most_common()),
        tokens=sum(each.tokens for each in decisions),
        median_ms=round(statistics.median(times), 1) if times else None,
        p95_ms=times[len(times) * 95 // 100] if times else None,
        most_shown=shown[:10],
        everywhere=_shown_everywhere(decisions, digests, marks),
        never=sorted(digests.keys() - {each.address for each in shown}),
        fragments=len(digests),
        moments={name: MomentCount(count, spoke[name]) for name, count in moments.items()},
        triggers=dict(triggers.most_common()),
    )


def _silence_cause(decision: RecallDecision) -> str:
    if decision.outcome != "silent":
        return decision.outcome
    return decision.candidates[0].outcome if decision.candidates else "no candidate"


def _shown_everywhere(
    decisions: Sequence[RecallDecision], digests: Mapping[str, str], marks: Iterable[Mark]
) -> list[ShownCount]:
    """Find the fragments that surface too often. An edit, a move or a mark resets the count."""
    marked_at = {mark.address: mark.time for mark in marks}
    searched = (each.session for each in reversed(decisions) if each.outcome != "cadence")
    latest = list(dict.fromkeys(searched))[:_LATEST_CONVERSATIONS]
    counts = _count_showings(
        (decision, candidate.address)
        for decision in decisions
        for candidate in decision.candidates
        if decision.session in latest
        and candidate.address in decision.shown
        and candidate.trigger != "always"
        and digests.get(candidate.address, "").startswith(candidate.revision)
        and decision.time >= marked_at.get(candidate.address, decision.time)
    )
    minimum = max(_MIN_CONVERSATIONS, _MIN_SHARE * len(latest))
    return [count for count in counts if count.conversations >= minimum]


def _count_showings(showings: Iterable[tuple[RecallDecision, str]]) -> list[ShownCount]:
    sessions = defaultdict(list)
    for decision, address in showings:
        sessions[address].append(decision.session)
    found = [ShownCount(address, len(seen), len(set(seen))) for address, seen in sessions.items()]
    return sorted(found, key=lambda each: (-each.conversations, -each.turns, each.address))
