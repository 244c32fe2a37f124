"""The gate: decide which fragments match a conversation well enough to surface.

A fragment can pass in two ways. As an answer to what is being said, it competes with the others and
with silence, and scores its share of all the odds. As something that the work needs, it stands
alone, since a moment may call for several rules. Its score is the higher of the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brain_inject.bank.audience import Audience
from brain_inject.bank.settings import Eagerness, Settings
from brain_inject.recall._duplicates import compare_subjects, find_duplicates
from brain_inject.recall._evidence import Evidence
from brain_inject.recall._firing import MIN_NAMED_STRENGTH, Fired
from brain_inject.recall._models import WEIGHTS, Weights, answer_and_need
from brain_inject.recall._pool import CandidatePool
from fragments_indexer import Passage

CUT_OFFS: dict[Eagerness, float] = {"quiet": 0.33, "balanced": 0.18, "eager": 0.1}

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
    audience: Audience | None = None
    """Whose the fragment is. It is looked up when the fragment is read."""


def judge(
    pool: CandidatePool, evidence: Evidence, settings: Settings, weights: Weights = WEIGHTS
) -> list[Candidate]:
    """Score the likeliest fragments, the best first."""
    answers, needs = answer_and_need(evidence, weights)
    answer, need = np.maximum.reduceat([answers, needs], evidence.fragment_starts, axis=1)
    ranked = np.argsort(-np.maximum(answer, need), kind="stable")[:_MAX_CANDIDATES]
    odds = np.exp(answer[ranked])
    bounds = [*evidence.fragment_starts, len(pool.passages)]
    spans = [slice(bounds[i], bounds[i + 1]) for i in ranked]
    preference = needs if pool.in_turn else evidence.passage_score
    best_passages = [span.start + int(preference[span].argmax()) for span in spans]
    passages = [pool.passages[i] for i in best_passages]

    related, alike = compare_subjects(passages, [pool.profiles[i] for i in best_passages])
    rivals = np.where(related, odds, np.minimum(odds, _MAX_UNRELATED_ODDS))
    shares = odds / (1 + odds + (rivals * ~alike).sum(axis=1))
    scores = np.maximum(shares, 1 / (1 + np.exp(-need[ranked])))
    passed = scores >= CUT_OFFS[settings.eagerness]
    cue_terms = {term for probe in pool.probes for term in probe.terms}
    duplicates = find_duplicates(passages, alike, passed, cue_terms)

    candidates = []
    for i, span in enumerate(spans):
        similarity = np.fmax.reduce(evidence.similarity[span])
        trigger = _strongest(evidence.fired[span.start])
        has_floor = not (pool.in_turn or trigger or evidence.exact[span].any())
        under_floor = has_floor and similarity < settings.min_similarity
        bars = {"floor": under_floor, "gate": not passed[i], "duplicate": i in duplicates}
        barred_by = next((name for name, barred in bars.items() if barred), None)
        known = None if pool.in_turn or np.isnan(similarity) else float(similarity)
        candidates.append(Candidate(passages[i], float(scores[i]), known, barred_by, trigger))
    return sorted(candidates, key=lambda each: -each.score)


def _strongest(fired: Sequence[Fired]) -> str | None:
    named = [each for each in fired if each.strength >= MIN_NAMED_STRENGTH]
    return str(max(named, key=lambda each: each.strength).match) if named else None
