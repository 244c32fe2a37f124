"""Fit the gate's `project` and `work` models on the moments of real projects."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks._real_work import Place, Project
from benchmarks._situations import Situation
from brain_inject.recall._evidence import Evidence
from brain_inject.recall._models import Weights, need_features
from brain_inject.recall._pool import CandidatePool

_NEED_IMPORTANCE = 4
"""A note that was needed counts as much as so many that were fair, or noise."""
_TINY_BANK_IMPORTANCE = 0.3
_PROJECT_RIDGE, _WORK_RIDGE = 1, 10
_SOFTNESS = 0.25
"""How far a note's moments are blended, where the product takes only the best."""


@dataclass(frozen=True)
class Moment:
    """A prompt or a tool call, measured as the product measures it."""

    place: Place
    with_triggers: bool
    pool: CandidatePool
    evidence: Evidence


def fit_project(
    moments: Sequence[Moment], written: Sequence[Situation], names: Sequence[str]
) -> dict[str, float]:
    """Tell the prompts of real work from the written cases that have an answer."""
    real = [m.evidence for m in moments if not (m.place.call or m.with_triggers)]
    asked = [each for each in written if each.pool and each.case.relevant]
    everything = real + [each.evidence for each in asked]
    rows = np.array([[each.features[name][0] for name in names] for each in everything])
    lesser = [_TINY_BANK_IMPORTANCE if s.group.startswith("bank of") else 1 for s in asked]
    groups = np.arange(len(rows))
    importance = np.array([1] * len(real) + lesser)
    return _fit(names, rows, groups, groups < len(real), importance, _PROJECT_RIDGE)


def fit_work(
    moments: Sequence[Moment], projects: Sequence[Project], weights: Weights, names: Sequence[str]
) -> dict[str, float]:
    """Fit so that a labelled note passes at some moment in time, and any other note at none.

    The labels do not say at which moment a note should come, so it is judged by its best one.
    """
    fair_until, needed_by = defaultdict(int), defaultdict(int)
    for project in projects:
        for label in project.labels:
            key = (project.name, label["session"], label["note"])
            fair_until[key] = max(fair_until[key], label["to"])
            if label["grade"] == "needed":
                needed_by[key] = max(needed_by[key], label["turn"])
    by_note = defaultdict(list)
    for moment in moments:
        features, at = need_features(moment.evidence, weights), moment.place
        table = np.column_stack([features[name] for name in names])
        for passage, row in zip(moment.pool.passages, table, strict=True):
            key = (at.project, at.session, passage.path)
            if at.turn <= (needed_by[key] or fair_until[key] or at.turn):
                by_note[key, moment.with_triggers].append(row)
    rows = np.vstack([row for rows in by_note.values() for row in rows])
    groups = np.repeat(np.arange(len(by_note)), [len(rows) for rows in by_note.values()])
    wanted = np.array([fair_until[key] > 0 for key, _ in by_note])
    importance = np.array([_NEED_IMPORTANCE if needed_by[key] else 1 for key, _ in by_note])
    return _fit(names, rows, groups, wanted, importance, _WORK_RIDGE)


def _fit(
    names: Sequence[str],
    rows: np.ndarray,
    groups: np.ndarray,
    wanted: np.ndarray,
    importance: np.ndarray,
    ridge: float,
) -> dict[str, float]:
    """Run a logistic regression in which each group of rows counts by its highest row."""
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    table = (rows - mean) / spread
    starts = np.flatnonzero(np.diff(groups, prepend=-1))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, bias = values[:-1], values[-1]
        sharpened = table @ scaled / _SOFTNESS
        peaks = np.maximum.reduceat(sharpened, starts)
        parts = np.exp(sharpened - peaks[groups])
        totals = np.add.reduceat(parts, starts)
        log_odds = _SOFTNESS * (peaks + np.log(totals)) + bias
        pull = importance * (expit(log_odds) - wanted)
        value = importance @ (np.logaddexp(0, log_odds) - wanted * log_odds)
        slope = (parts * (pull / totals)[groups]) @ table + 2 * ridge * scaled
        return value + ridge * scaled @ scaled, np.append(slope, pull.sum())

    *scaled, bias = minimize(loss, [0] * len(names) + [-3], jac=True, method="L-BFGS-B").x
    weights = scaled / spread
    fitted = zip([*names, "bias"], [*weights, bias - weights @ mean], strict=True)
    return {name: round(float(weight), 3) for name, weight in fitted}
