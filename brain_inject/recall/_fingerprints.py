"""Sum a moment up in numbers, so that feedback can apply to moments like it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from brain_inject.bank.marks import Fingerprint
from brain_inject.bank.settings import Settings
from brain_inject.recall._cues import Cue
from brain_inject.recall._strategies import drift_search
from brain_inject.walker.walker import Walker

_MEANING_RANGE, _WORDS_RANGE = (0.45, 0.75), (0.15, 0.45)
"""The similarities of two moments at which a mark begins to count, and fully counts."""
_FINGERPRINT_TERMS = 64


def fingerprint_of(
    cues: Sequence[Cue], walker: Walker, settings: Settings, model: str
) -> Fingerprint | None:
    """Make the fingerprint of a moment's cues. Inside a turn, only those of the calls count."""
    cues = [Cue(cue.text, 0) for cue in cues if cue.from_call] or cues
    pool = drift_search(cues, walker, settings)
    if pool is None:
        return None
    weights: dict[int, float] = defaultdict(float)
    directions = []
    for probe, weight in zip(pool.probes, pool.weights.tolist(), strict=True):
        for term, rarity in probe.terms.items():
            weights[term] += weight * rarity
        if probe.direction is not None:
            directions.append(weight**2 * probe.direction)
    top_terms = dict(Counter(weights).most_common(_FINGERPRINT_TERMS))
    length = math.hypot(*top_terms.values()) or 1
    terms = {term: round(weight / length, 4) for term, weight in top_terms.items()}
    if not directions:
        return Fingerprint(direction=b"", model=model, terms=terms)
    centre = np.sum(directions, axis=0)
    direction = centre / (np.linalg.norm(centre) or 1)
    return Fingerprint(direction.astype("<f4").tobytes(), model, terms)


def resemblance(a: Fingerprint, b: Fingerprint) -> float:
    """Give 0 for unlike conversations, and 1 or more for those in which a mark fully counts."""
    if a.model == b.model and len(a.direction) == len(b.direction) > 0:
        similarity = float(np.frombuffer(a.direction, "<f4") @ np.frombuffer(b.direction, "<f4"))
        low, high = _MEANING_RANGE
    else:
        similarity = sum(a.terms[t] * b.terms[t] for t in a.terms.keys() & b.terms.keys())
        low, high = _WORDS_RANGE
    return max(similarity - low, 0) / (high - low)
