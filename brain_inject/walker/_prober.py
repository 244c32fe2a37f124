"""Look texts up in one index, and remember the answers until it changes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from brain_inject.walker._probe import Probe, Profile
from fragments_indexer import Filter, Index, Passage, Terms, Vector, terms_of

_REMEMBERED_PROBES, _REMEMBERED_BLENDS, _REMEMBERED_PROFILES = 256, 32, 600


class Prober:
    """The half of Word Walker that knows nothing of files, tiers or queries."""

    def __init__(self, index: Index) -> None:
        self._index = index
        # Each key changes with the index: by its generation, or as a new probe or passage.
        self._recent_probe = lru_cache(_REMEMBERED_PROBES)(self._new_probe)
        self._recent_blend = lru_cache(_REMEMBERED_BLENDS)(self._new_blend)
        self._recent_profile = lru_cache(_REMEMBERED_PROFILES)(self._new_profile)

    @property
    def has_model(self) -> bool:
        """Whether texts can be searched by meaning yet."""
        return self._index.embedder.ready

    @property
    def chunks(self) -> int:
        """How many passages there are to be found."""
        return self._index.chunks

    def expect(self, texts: Sequence[str]) -> None:
        """Begin to embed, side by side, texts that are about to be looked up."""
        self._index.embedder.begin(list(filter(self._index.embedder.reads, texts)))

    def probe(self, texts: Sequence[str], within: Filter, pool: int) -> list[Probe]:
        """Look up each text by meaning and by words, `pool` passages each way.

        Until the index changes, asking again is free. That is all there is to priming.
        """
        reads, generation = self._index.embedder.reads, self._index.generation
        return [self._recent_probe(t, within, pool, reads(t), generation) for t in texts]

    def blend(self, weighted: Mapping[Probe, float], within: Filter, pool: int) -> Probe:
        """Look up what several probes have in common."""
        return self._recent_blend(tuple(weighted.items()), within, pool)

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give the passages that a probe found."""
        return self._index.passages(ids)

    def profile(self, passage: Passage) -> Profile:
        """Measure a passage."""
        return self._recent_profile(passage, self.has_model)

    def _new_probe(self, text: str, within: Filter, pool: int, *state: int) -> Probe:
        by_meaning, _generation = state
        return self._look_up(terms_of(text), text if by_meaning else None, within, pool)

    def _new_blend(
        self, weighted: Sequence[tuple[Probe, float]], within: Filter, pool: int
    ) -> Probe:
        repeats: Terms = {}
        for probe, weight in weighted:
            for term in probe.terms:
                repeats[term] = repeats.get(term, 0) + weight
        vectors = [weight * p.direction for p, weight in weighted if p.direction is not None]
        return self._look_up(repeats, np.sum(vectors, axis=0) if vectors else None, within, pool)

    def _new_profile(self, passage: Passage, _has_model: int) -> Profile:
        embedder, vector = self._index.embedder, passage.vector
        rarities = self._index.rarities(passage.terms.keys() | passage.title_terms)
        readable = vector is not None and embedder.reads(passage.text)
        return Profile(
            direction=embedder.centred(vector) if vector is not None and readable else None,
            norm=math.hypot(*[rarities[t] * weight for t, weight in passage.terms.items()]) or 1,
            title_rarity=sum(rarities[term] for term in passage.title_terms),
        )

    def _look_up(
        self, repeats: Terms, meaning: str | Vector | None, within: Filter, pool: int
    ) -> Probe:
        """Go by words first, while the model is at work on a text's meaning."""
        index, embedder = self._index, self._index.embedder
        embedder.begin([meaning] if isinstance(meaning, str) else [])
        terms = index.rarities(repeats)
        found = index.matching({t: terms[t] * repeats[t] for t in terms}, pool, within)
        if meaning is None:
            return Probe(terms, repeats, None, None, tuple(found))
        index.passages(found)  # into the cache
        vector = embedder.embed([meaning])[0] if isinstance(meaning, str) else meaning
        found += index.nearest(vector, pool, within)
        return Probe(terms, repeats, vector, embedder.centred(vector), tuple(found))
