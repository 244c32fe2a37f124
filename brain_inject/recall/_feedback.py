"""How feedback bends the gate. Only an agent that has been given feedback loads this.

A mark shifts a fragment's log odds by how much the present conversation resembles the one in which
it was made. The fragment's rivals keep their scores, so no runner-up inherits its lead.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from brain_inject._agent import address_of
from brain_inject._feedback import Gist, KeptMark
from brain_inject._settings import Settings
from brain_inject.recall._cues import Cue
from brain_inject.recall._gate import CUT_OFFS, Candidate
from brain_inject.recall._strategies import gather
from brain_inject.walker import Walker
from fragments_indexer import Filter

BY_MEANING, BY_WORDS = (0.45, 0.75), (0.15, 0.45)
"""The likeness of two conversations at which a mark begins to count, and at which it fully does."""

_SHIFTS = {"noise": -25.0, "useful": 2.0}
_SUREST = 1e-9
"""A score counts as no nearer than this to 0 or 1, so that a full shift always silences."""
_TELLING_TERMS = 64


class Feedback:
    """One bank's marks, ready for a turn."""

    def __init__(self, marks: Iterable[KeptMark], model: str) -> None:
        """`marks` come the oldest first. `model` names the present embedding model."""
        self.muted: set[str] = set()
        self._model = model
        self._marks: dict[str, list[tuple[float, Gist]]] = defaultdict(list)
        for kept in marks:
            if kept.mark.verdict == "mute":
                self.muted.add(kept.mark.address)
            elif kept.gist:
                self._marks[kept.mark.address].insert(0, (_SHIFTS[kept.mark.verdict], kept.gist))

    def applied(
        self, candidates: list[Candidate], cues: Sequence[Cue], walker: Walker, settings: Settings
    ) -> list[Candidate]:
        """Score the marked candidates anew. They keep their places unless they gain."""
        addresses = [address_of(c.passage.collection, c.passage.path) for c in candidates]
        if self._marks.keys().isdisjoint(addresses):
            return candidates
        if (gist := gist_of(cues, walker, settings, self._model)) is None:
            return candidates
        pairs = [
            (each, _shifted(each, self._shift(address, gist), settings))
            for each, address in zip(candidates, addresses, strict=True)
        ]
        if any(new.score > old.score for old, new in pairs):
            pairs.sort(key=lambda pair: -max(pair[0].score, pair[1].score))
        return [new for _, new in pairs]

    def _shift(self, address: str, gist: Gist) -> float:
        """The mark from the likest conversation decides; among equals, the latest."""
        marks = [(_resemblance(gist, then), shift) for shift, then in self._marks.get(address, ())]
        share, shift = max(marks, key=lambda mark: round(mark[0], 2), default=(0, 0))
        return shift * min(share, 1) ** 2


def gist_of(cues: Sequence[Cue], walker: Walker, settings: Settings, model: str) -> Gist | None:
    """Sum a turn's cues up. Right after that turn's search, nothing is embedded again."""
    scene = gather(cues, walker, Filter(walker.collections_in(settings.tiers)))
    if scene is None:
        return None
    weights: dict[int, float] = defaultdict(float)
    directions = []
    for probe, weight in zip(scene.probes, scene.weights.tolist(), strict=True):
        for term, rarity in probe.terms.items():
            weights[term] += weight * rarity
        if probe.direction is not None:
            directions.append(weight**2 * probe.direction)
    telling = dict(Counter(weights).most_common(_TELLING_TERMS))
    length = math.hypot(*telling.values()) or 1
    terms = {term: round(weight / length, 4) for term, weight in telling.items()}
    if not directions:
        return Gist(b"", model, terms)
    centre = np.sum(directions, axis=0)
    return Gist((centre / (np.linalg.norm(centre) or 1)).astype("<f4").tobytes(), model, terms)


def _resemblance(now: Gist, then: Gist) -> float:
    """Give 0 for unlike conversations, and 1 or more for those in which a mark fully counts."""
    if now.model == then.model and len(now.direction) == len(then.direction) > 0:
        likeness = float(np.frombuffer(now.direction, "<f4") @ np.frombuffer(then.direction, "<f4"))
        begins, full = BY_MEANING
    else:
        likeness = sum(now.terms[t] * then.terms[t] for t in now.terms.keys() & then.terms.keys())
        begins, full = BY_WORDS
    return max(likeness - begins, 0) / (full - begins)


def _shifted(candidate: Candidate, shift: float, settings: Settings) -> Candidate:
    if not shift:
        return candidate
    sure = min(max(candidate.score, _SUREST), 1 - _SUREST)
    score = 1 / (1 + (1 - sure) / sure * math.exp(-shift))
    gated = settings.strategy == "drift"
    passes = score >= (CUT_OFFS[settings.eagerness] if gated else settings.min_similarity)
    barred_by = candidate.barred_by
    if barred_by is None and not passes:
        barred_by = "noise"
    elif barred_by == "gate" and passes:
        barred_by = None
    return replace(candidate, score=score, barred_by=barred_by)
