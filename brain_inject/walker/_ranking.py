"""Order passages for an active search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from brain_inject.walker._probe import Probe
from fragments_indexer import Passage


@dataclass(frozen=True, slots=True)
class Ranked:
    """A passage, its score from 0 to 1, and what the score is made of."""

    passage: Passage
    score: float
    parts: dict[str, float]


def rank(probe: Probe, passages: Sequence[Passage]) -> list[Ranked]:
    """Put the best first."""
    weight = sum(probe.terms.values()) or 1.0
    ranked = []
    for passage in passages:
        parts = {
            "meaning": max(probe.similarity(passage) or 0, 0),
            "words": probe.bm25(passage) / weight,
        }
        ranked.append(Ranked(passage, math.tanh(sum(parts.values())), parts))
    return sorted(ranked, key=lambda each: -each.score)
