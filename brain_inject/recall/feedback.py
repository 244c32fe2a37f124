"""Adjust the gate's scores by the feedback that fragments have been given.

A mark shifts a fragment's log odds by how much the present conversation resembles the one in which
it was made. The fragment's rivals keep their scores, so no runner-up inherits its lead.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from brain_inject.bank.agent import address_of
from brain_inject.bank.settings import Settings
from brain_inject.history.feedback import Fingerprint, StoredMark
from brain_inject.recall._cues import Cue
from brain_inject.recall._gate import CUT_OFFS, Candidate
from brain_inject.recall._strategies import drift_search
from brain_inject.walker.walker import Walker

_MEANING_RANGE, _WORDS_RANGE = (0.45, 0.75), (0.15, 0.45)
"""The similarities of two conversations at which a mark begins to count, and fully counts."""

_SHIFTS = {"noise": -25.0, "useful": 2.0}
_EPSILON = 1e-9
"""A score counts as no nearer than this to 0 or 1, so that a full shift always silences."""
_FINGERPRINT_TERMS = 64


class Feedback:
    """One bank's marks, arranged for rescoring candidates."""

    def __init__(self, marks: Iterable[StoredMark] = (), model: str = "") -> None:
        """Take `marks`, the oldest first, and the name of the current embedding model."""
        self.muted: set[str] = set()
        self._model = model
        self._marks: dict[str, list[tuple[float, Fingerprint]]] = defaultdict(list)
        for stored in marks:
            mark = stored.mark
            if mark.verdict == "mute":
                self.muted.add(mark.address)
            elif stored.gist:
                self._marks[mark.address].insert(0, (_SHIFTS[mark.verdict], stored.gist))

    def rescore(
        self, candidates: list[Candidate], cues: Sequence[Cue], walker: Walker, settings: Settings
    ) -> list[Candidate]:
        """Score the marked candidates anew. They keep their places unless they gain."""
        addresses = [address_of(c.passage.collection, c.passage.path) for c in candidates]
        if self._marks.keys().isdisjoint(addresses):
            return candidates
        if (fingerprint := fingerprint_of(cues, walker, settings, self._model)) is None:
            return candidates
        pairs = [
            (each, _shifted(each, self._shift(address, fingerprint), settings))
            for each, address in zip(candidates, addresses, strict=True)
        ]
        if any(new.score > old.score for old, new in pairs):
            pairs.sort(key=lambda pair: -max(pair[0].score, pair[1].score))
        return [new for _, new in pairs]

    def _shift(self, address: str, fingerprint: Fingerprint) -> float:
        """Give the shift of the mark from the most similar conversation; of ties, the latest."""
        marks = self._marks.get(address, ())
        weighted = [(_resemblance(fingerprint, marked), shift) for shift, marked in marks]
        share, shift = max(weighted, key=lambda pair: round(pair[0], 2), default=(0, 0))
        return shift * min(share, 1) ** 2


def fingerprint_of(
    cues: Sequence[Cue], walker: Walker, settings: Settings, model: str
) -> Fingerprint | None:
    """Make the fingerprint of a turn's cues. Right after its search, nothing is embedded again."""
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


def _resemblance(a: Fingerprint, b: Fingerprint) -> float:
    """Give 0 for unlike conversations, and 1 or more for those in which a mark fully counts."""
    if a.model == b.model and len(a.direction) == len(b.direction) > 0:
        similarity = float(np.frombuffer(a.direction, "<f4") @ np.frombuffer(b.direction, "<f4"))
        low, high = _MEANING_RANGE
    else:
        similarity = sum(a.terms[t] * b.terms[t] for t in a.terms.keys() & b.terms.keys())
        low, high = _WORDS_RANGE
    return max(similarity - low, 0) / (high - low)


def _shifted(candidate: Candidate, shift: float, settings: Settings) -> Candidate:
    if not shift:
        return candidate
    clamped = min(max(candidate.score, _EPSILON), 1 - _EPSILON)
    score = 1 / (1 + (1 - clamped) / clamped * math.exp(-shift))
    gated = settings.strategy == "drift"
    passes = score >= (CUT_OFFS[settings.eagerness] if gated else settings.min_similarity)
    barred_by = candidate.barred_by
    if barred_by is None and not passes:
        barred_by = "noise"
    elif barred_by == "gate" and passes:
        barred_by = None
    return replace(candidate, score=score, barred_by=barred_by)
