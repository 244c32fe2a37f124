"""Hit, quiet, precision and noise, each with its 95% interval."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

import numpy as np

from benchmarks._situations import Situation

Outcome = tuple[Situation, Set[str]]
"""A situation, and the fragments that surfaced in it."""

_RESAMPLES = 1000


def figures(outcomes: Iterable[Outcome]) -> dict[str, tuple[float, float, float]]:
    """Give each figure with the ends of its interval, found by resampling whole cases."""
    by_case = defaultdict(list)
    for situation, shown in outcomes:
        by_case[situation.case].append((situation, shown))
    counts = np.array([_counts(played) for played in by_case.values()], float)
    picks = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
    total, resampled = counts.sum(axis=0), counts[picks].sum(axis=1)
    ratios = resampled[..., 0] / np.maximum(resampled[..., 1], 1)
    return {
        name: (part / whole, *np.percentile(ratios[:, at], [2.5, 97.5]))
        for at, (name, (part, whole)) in enumerate(
            zip(("hit", "quiet", "precision", "noise"), total, strict=True)
        )
        if whole
    }


def table(title: str, rows: Mapping[str, Iterable[Outcome]]) -> str:
    """Write the figures of several runs as Markdown."""
    lines = [f"| {title} | hit | quiet | precision | noise |", "|---|---|---|---|---|"]
    for name, outcomes in rows.items():
        found = figures(outcomes)
        cells = [
            "{:.{n}f} ({:.{n}f}–{:.{n}f})".format(*found[figure], n=digits)
            if figure in found
            else ""
            for figure, digits in (("hit", 2), ("quiet", 2), ("precision", 2), ("noise", 1))
        ]
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _counts(played: Sequence[Outcome]) -> list[tuple[float, float]]:
    """Give one case's share of each figure, as a part and a whole."""
    case = played[0][0].case
    fine = case.relevant | case.acceptable
    last = [shown for situation, shown in played if situation.last]
    noise = set().union(*(shown for _, shown in played)) - fine
    from_the_start = len(played) > len(last)
    return [
        (sum(bool(shown & case.relevant) for shown in last), len(last) if case.relevant else 0),
        (0, 0) if case.relevant else (sum(shown <= fine for shown in last), len(last)),
        (sum(len(shown & fine) for shown in last), sum(map(len, last))),
        (100 * len(noise), len(played)) if from_the_start else (0, 0),
    ]
