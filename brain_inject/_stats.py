"""What the recall log adds up to."""

import datetime as dt
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from brain_inject._decisions import Decision, Mark

_LEAST_CONVERSATIONS, _LEAST_SHARE = 4, 0.5
_LATEST_CONVERSATIONS = 20


@dataclass(frozen=True, slots=True)
class Regular:
    """A fragment, and how often it has surfaced."""

    address: str
    turns: int
    conversations: int


@dataclass(frozen=True, slots=True)
class Stats:
    """How recall has behaved."""

    since: dt.datetime | None
    turns: int
    conversations: int
    spoke: int
    silences: dict[str, int]
    """The other turns, counted by what held their best candidate back."""
    tokens: int
    median_ms: float | None
    p95_ms: float | None
    """Both are the time in the daemon, over the turns that searched."""
    most_shown: list[Regular]
    everywhere: list[Regular]
    """Those that surfaced in half the latest conversations, and were not tended since."""
    never: list[str]
    """The fragments in the searched tiers that surfaced in none of these turns."""
    fragments: int


def stats_of(
    decisions: Sequence[Decision], digests: Mapping[str, str], marks: Iterable[Mark]
) -> Stats:
    """Add decisions up. `digests` has one for each address in the searched tiers."""
    times = sorted(each.milliseconds for each in decisions if each.outcome != "cadence")
    shown = _regulars((each, address) for each in decisions for address in each.shown)
    silences = Counter(_silence(each) for each in decisions if each.outcome != "spoke")
    return Stats(
        since=decisions[0].time if decisions else None,
        turns=len(decisions),
        conversations=len({each.session for each in decisions}),
        spoke=len(decisions) - silences.total(),
        silences=dict(silences.most_common()),
        tokens=sum(each.tokens for each in decisions),
        median_ms=round(statistics.median(times), 1) if times else None,
        p95_ms=times[len(times) * 95 // 100] if times else None,
        most_shown=shown[:10],
        everywhere=_everywhere(decisions, digests, marks),
        never=sorted(digests.keys() - {each.address for each in shown}),
        fragments=len(digests),
    )


def _silence(decision: Decision) -> str:
    if decision.outcome != "silent":
        return decision.outcome
    return decision.candidates[0].outcome if decision.candidates else "no candidate"


def _everywhere(
    decisions: Sequence[Decision], digests: Mapping[str, str], marks: Iterable[Mark]
) -> list[Regular]:
    """An edit, a move or feedback wipes a fragment's slate, since somebody has seen to it."""
    tended = {mark.address: mark.time for mark in marks}
    searched = (each.session for each in reversed(decisions) if each.outcome != "cadence")
    latest = list(dict.fromkeys(searched))[:_LATEST_CONVERSATIONS]
    wins = _regulars(
        (each, won.address)
        for each in decisions
        for won in each.candidates
        if each.session in latest
        and won.address in each.shown
        and digests.get(won.address, "").startswith(won.revision)
        and each.time >= tended.get(won.address, each.time)
    )
    least = max(_LEAST_CONVERSATIONS, _LEAST_SHARE * len(latest))
    return [each for each in wins if each.conversations >= least]


def _regulars(showings: Iterable[tuple[Decision, str]]) -> list[Regular]:
    sessions = defaultdict(list)
    for decision, address in showings:
        sessions[address].append(decision.session)
    found = [Regular(address, len(seen), len(set(seen))) for address, seen in sessions.items()]
    return sorted(found, key=lambda each: (-each.conversations, -each.turns, each.address))
