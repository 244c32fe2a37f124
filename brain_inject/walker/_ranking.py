"""Order passages for an active search.

An answer often does not repeat its question's words: the passage before it has them. So a passage
gets credit from its neighbours and from its fragment as well.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brain_inject.walker.probe import Probe
from fragments_indexer import Passage, Vector

_NEIGHBOUR_DISTANCE = 2
_WEIGHTS = {"meaning": 3.3, "meaning of fragment": 3.2, "words": 2.0, "words nearby": 6.6}
"""Each signal's weight, fitted on five of LoCoMo's ten conversations. `benchmarks/search.py`
scores the other five separately."""


@dataclass(frozen=True, slots=True)
class RankedPassage:
    """A passage, its score from 0 to 1, and what the score is made of."""

    passage: Passage
    score: float
    parts: dict[str, float]


def rank(
    probe: Probe, passages: Sequence[Passage], centred: Callable[[Vector], Vector]
) -> list[RankedPassage]:
    """Score passages, the best first. Only neighbours among the given passages count."""
    signals = _by_meaning(probe, passages, centred) | _by_words(probe, passages)
    total = sum(_WEIGHTS[name] for name in signals)
    ranked = []
    for at, passage in enumerate(passages):
        parts = {name: _WEIGHTS[name] / total * values[at] for name, values in signals.items()}
        ranked.append(RankedPassage(passage, min(sum(parts.values()), 1), parts))
    return sorted(ranked, key=lambda each: -sum(each.parts.values()))


def neighbour_ids(passage: Passage) -> Iterator[int]:
    """Give the ids of a passage and of its neighbours in its file."""
    for step in range(-_NEIGHBOUR_DISTANCE, _NEIGHBOUR_DISTANCE + 1):
        if 0 <= passage.position + step < passage.chunk_count:
            yield passage.id + step


def _by_meaning(
    probe: Probe, passages: Sequence[Passage], centred: Callable[[Vector], Vector]
) -> dict[str, list[float]]:
    vectors = {each.id: each.vector for each in passages if each.vector is not None}
    if probe.direction is None or not vectors:
        return {}
    cosines = centred(np.array(list(vectors.values()))) @ probe.direction
    similarity = dict(zip(vectors, np.maximum(cosines, 0).tolist(), strict=True))
    best: dict[int, float] = {}
    for each in passages:
        first = each.id - each.position
        best[first] = max(best.get(first, 0), similarity.get(each.id, 0))
    return {
        "meaning": [similarity.get(each.id, 0) for each in passages],
        "meaning of fragment": [best[each.id - each.position] for each in passages],
    }


def _by_words(probe: Probe, passages: Sequence[Passage]) -> dict[str, list[float]]:
    if not (information := probe.information):
        return {}
    shared = {each.id: probe.terms.keys() & each.terms.keys() for each in passages}
    nearby = (
        {term for n in neighbour_ids(each) for term in shared.get(n, ())} for each in passages
    )
    return {
        "words": [probe.bm25(each) / information for each in passages],
        "words nearby": [sum(probe.terms[t] for t in terms) / information for terms in nearby],
    }
