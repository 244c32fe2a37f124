"""Order passages for an active search.

An answer often does not repeat its question's words: the passage before it has them. So a passage
gets credit from its neighbours and from its fragment as well.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brain_inject.walker._probe import Probe
from fragments_indexer import Passage, Vector

_REACH = 2
_WEIGHTS = {"meaning": 3.3, "meaning of fragment": 3.2, "words": 2.0, "words nearby": 6.6}
"""Fitted on five of LoCoMo's ten conversations; `benchmarks/search.py` scores the others apart."""


@dataclass(frozen=True, slots=True)
class Ranked:
    """A passage, its score from 0 to 1, and what the score is made of."""

    passage: Passage
    score: float
    parts: dict[str, float]


def rank(
    probe: Probe, passages: Sequence[Passage], centred: Callable[[Vector], Vector]
) -> list[Ranked]:
    """Put the best first. Neighbours count as far as they are among the passages."""
    signs = _by_meaning(probe, passages, centred) | _by_words(probe, passages)
    most = sum(_WEIGHTS[name] for name in signs)
    ranked = []
    for at, passage in enumerate(passages):
        parts = {name: _WEIGHTS[name] / most * values[at] for name, values in signs.items()}
        ranked.append(Ranked(passage, min(sum(parts.values()), 1), parts))
    return sorted(ranked, key=lambda each: -sum(each.parts.values()))


def around(passage: Passage) -> Iterator[int]:
    """Give the ids of a passage and of its neighbours in its file."""
    for step in range(-_REACH, _REACH + 1):
        if 0 <= passage.position + step < passage.siblings:
            yield passage.id + step


def _by_meaning(
    probe: Probe, passages: Sequence[Passage], centred: Callable[[Vector], Vector]
) -> dict[str, list[float]]:
    vectors = {each.id: each.vector for each in passages if each.vector is not None}
    if probe.direction is None or not vectors:
        return {}
    cosines = centred(np.array(list(vectors.values()))) @ probe.direction
    own = dict(zip(vectors, np.maximum(cosines, 0).tolist(), strict=True))
    best: dict[int, float] = {}
    for each in passages:
        first = each.id - each.position
        best[first] = max(best.get(first, 0), own.get(each.id, 0))
    return {
        "meaning": [own.get(each.id, 0) for each in passages],
        "meaning of fragment": [best[each.id - each.position] for each in passages],
    }


def _by_words(probe: Probe, passages: Sequence[Passage]) -> dict[str, list[float]]:
    if not (information := probe.information):
        return {}
    shared = {each.id: probe.terms.keys() & each.terms.keys() for each in passages}
    nearby = ({term for n in around(each) for term in shared.get(n, ())} for each in passages)
    return {
        "words": [probe.bm25(each) / information for each in passages],
        "words nearby": [sum(probe.terms[t] for t in terms) / information for terms in nearby],
    }
