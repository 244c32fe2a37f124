"""Fit the gate's weights: in each situation, a relevant fragment should win, or else silence."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from benchmarks._situations import Situation


def fit(situations: Sequence[Situation], names: Sequence[str]) -> dict[str, float]:
    """Maximise the likelihood of the right choice. Acceptable notes count neither way."""
    usable = [each for each in situations if each.pool and each.is_answerable]
    rows = [np.column_stack([each.evidence.features[name] for name in names]) for each in usable]
    offsets = np.cumsum([0, *map(len, rows)])
    starts = np.concatenate(
        [s.evidence.fragment_starts + at for s, at in zip(usable, offsets, strict=False)]
    )
    fragment = np.repeat(np.arange(len(starts)), np.diff([*starts, offsets[-1]]))
    situation = np.repeat(np.arange(len(usable)), [len(each.paths) for each in usable])
    relevant = np.array([path in s.case.relevant for s in usable for path in s.paths])
    counted = np.array([path not in s.case.acceptable for s in usable for path in s.paths])
    silent = np.array([not each.case.relevant for each in usable])
    importance = np.array([each.importance for each in usable])

    raw = np.vstack(rows)
    mean, spread = raw.mean(axis=0), raw.std(axis=0)
    table = np.column_stack([(raw - mean) / spread, np.ones(len(raw))])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = table @ weights
        peaks = np.maximum.reduceat(log_odds, starts)
        best, at_peak = np.zeros(len(starts), int), np.flatnonzero(log_odds == peaks[fragment])
        best[fragment[at_peak]] = at_peak
        odds = np.exp(peaks) * counted
        everything = 1 + np.bincount(situation, odds)
        right = silent + np.bincount(situation, odds * relevant)
        pull = (
            importance[situation] * odds * (1 / everything[situation] - relevant / right[situation])
        )
        ridge = np.append(weights[:-1], 0)
        return importance @ np.log(everything / right) + ridge @ ridge / 2, pull @ table[
            best
        ] + ridge

    *scaled, bias = minimize(loss, [0] * len(names) + [-5], jac=True, method="L-BFGS-B").x
    weights = scaled / spread
    fitted = zip([*names, "bias"], [*weights, bias - weights @ mean], strict=True)
    return {name: round(float(weight), 3) for name, weight in fitted}
