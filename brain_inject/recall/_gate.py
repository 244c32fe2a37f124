"""The gate: decide which fragments match a conversation well enough to surface.

The fragments compete with each other and with silence. A linear model gives each one its odds
against silence, and its score is its share of all the odds. `benchmarks/gate.py` fits the weights.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brain_inject.bank.settings import Eagerness, Settings
from brain_inject.recall._duplicates import compare_subjects, find_duplicates
from brain_inject.recall._evidence import CandidatePool, Column, Evidence
from fragments_indexer import Passage

Weights = Mapping[str, Mapping[str, float]]
"""Two models, `meaning` and `words`: a weight for each feature that it reads, and a `bias`."""

WEIGHTS_FILE = Path(__file__).with_name("gate.json")
WEIGHTS: Weights = json.loads(WEIGHTS_FILE.read_bytes())
CUT_OFFS: dict[Eagerness, float] = {"quiet": 0.33, "balanced": 0.18, "eager": 0.1}

_WORDS_ONLY_PENALTY = 1.8
"""Subtracted from the log odds of the `words` model."""
_MAX_UNRELATED_ODDS = 30
"""Caps a rival's odds, so that no fragment can silence a good match on another subject."""
_MAX_CANDIDATES = 12


@dataclass(frozen=True, slots=True)
class Candidate:
    """A fragment's best passage, and what the gate made of it."""

    passage: Passage
    score: float
    similarity: float | None
    barred_by: str | None
    """`floor`, `gate` or `duplicate`; None if it passed."""
    trigger: str | None = None
    """The trigger that fired, such as `commands: npm install`."""


def judge(
    pool: CandidatePool, evidence: Evidence, settings: Settings, weights: Weights = WEIGHTS
) -> list[Candidate]:
    """Score the likeliest fragments, the best first."""
    all_odds = np.exp(np.maximum.reduceat(_log_odds(evidence, weights), evidence.fragment_starts))
    ranked = np.argsort(-all_odds, kind="stable")[:_MAX_CANDIDATES]
    odds = all_odds[ranked]
    bounds = [*evidence.fragment_starts, len(pool.passages)]
    spans = [slice(bounds[i], bounds[i + 1]) for i in ranked]
    best_passages = [span.start + int(evidence.passage_score[span].argmax()) for span in spans]
    passages = [pool.passages[i] for i in best_passages]

    related, alike = compare_subjects(passages, [pool.profiles[i] for i in best_passages])
    rivals = np.where(related, odds, np.minimum(odds, _MAX_UNRELATED_ODDS))
    scores = odds / (1 + odds + (rivals * ~alike).sum(axis=1))
    passed = scores >= CUT_OFFS[settings.eagerness]
    cue_terms = {term for probe in pool.probes for term in probe.terms}
    duplicates = find_duplicates(passages, alike, passed, cue_terms)

    candidates = []
    for i, span in enumerate(spans):
        similarity = np.fmax.reduce(evidence.similarity[span])
        under_floor = similarity < settings.min_similarity and not evidence.exact[span].any()
        bars = {"floor": under_floor, "gate": not passed[i], "duplicate": i in duplicates}
        barred_by = next((name for name, barred in bars.items() if barred), None)
        known = None if np.isnan(similarity) else float(similarity)
        candidates.append(Candidate(passages[i], float(scores[i]), known, barred_by))
    return candidates


def _linear(features: Mapping[str, Column], model: Mapping[str, float]) -> Column:
    """Give each passage's log odds under one model."""
    return np.asarray(sum(weight * features.get(name, 1.0) for name, weight in model.items()))


def _log_odds(evidence: Evidence, weights: Weights) -> Column:
    """Give log odds by meaning, or without vectors by words. An exact match gets the higher."""
    by_meaning = _linear(evidence.features, weights["meaning"])
    by_words = _linear(evidence.features, weights["words"]) - _WORDS_ONLY_PENALTY
    either = np.where(evidence.exact, np.maximum(by_meaning, by_words), by_meaning)
    return np.minimum(np.where(np.isnan(evidence.similarity), by_words, either), 50)
