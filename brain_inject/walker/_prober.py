"""Look texts up in one index, and cache the results until it changes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from brain_inject.walker.probe import Probe, Profile, Sample
from brain_inject.walker.triggers import TriggerTable
from fragments_indexer import Filter, Index, Lookup, Passage, Terms, Vector, terms_of

_CACHED_PROBES, _CACHED_BLENDS, _CACHED_PROFILES = 256, 32, 600
_CACHED_SAMPLES, _SAMPLE_SIZE = 8, 200


class Prober:
    """Looks texts up in an index. It is `Walker`'s base, and knows no files, tiers or queries."""

    def __init__(self, index: Index) -> None:
        self.index = index
        # Each key changes with the index: by its generation, or as a new probe or passage.
        self._cached_probe = lru_cache(_CACHED_PROBES)(self._new_probe)
        self._cached_blend = lru_cache(_CACHED_BLENDS)(self._new_blend)
        self._cached_profile = lru_cache(_CACHED_PROFILES)(self._new_profile)
        self._cached_triggers = lru_cache(1)(lambda _version: TriggerTable(index.triggers()))
        self._cached_sample = lru_cache(_CACHED_SAMPLES)(self._new_sample)

    @property
    def has_model(self) -> bool:
        """Whether texts can be searched by meaning yet."""
        return self.index.embedder.ready

    @property
    def chunks(self) -> int:
        """How many passages there are to be found."""
        return self.index.chunks

    @property
    def triggers(self) -> TriggerTable:
        """The triggers of all the files."""
        return self._cached_triggers(self.index.triggers_version)

    def sample(self, collection: str) -> Sample | None:
        """Give a sample of a collection's notes, unless none can be compared by meaning yet."""
        return self._cached_sample(collection, self.index.generation) if self.has_model else None

    def prefetch(self, texts: Sequence[str]) -> None:
        """Start embedding, in parallel, texts that are about to be looked up."""
        self.index.embedder.prefetch(list(filter(self.index.embedder.understands, texts)))

    def probe(self, texts: Sequence[str], within: Filter, pool: int) -> list[Probe]:
        """Look up each text by meaning and by words, `pool` passages each way.

        Results are cached until the index changes, so priming is only an early call of this.
        """
        reads, generation = self.index.embedder.understands, self.index.generation
        return [
            self._cached_probe(text, text if reads(text) else None, within, pool, generation)
            for text in texts
        ]

    def probe_words(self, text: str, within: Filter, pool: int) -> Probe:
        """Look up a text by its words alone, which takes no embedding."""
        return self._cached_probe(text, None, within, pool, self.index.generation)

    def blend(self, weighted: Mapping[Probe, float], within: Filter, pool: int) -> Probe:
        """Look up what several probes have in common."""
        return self._cached_blend(tuple(weighted.items()), within, pool)

    def found(self, *probes: Probe) -> list[int]:
        """Give the ids of the passages that some probes find. A server is asked once for all."""
        return self.index.find([lookup for probe in probes for lookup in probe.lookups])

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give the passages that a probe found."""
        return self.index.passages(ids)

    def profile(self, passage: Passage) -> Profile:
        """Give a passage's profile, from a cache if possible."""
        return self._cached_profile(passage, self.has_model)

    def _new_probe(
        self, text: str, meaning: str | None, within: Filter, pool: int, _generation: int
    ) -> Probe:
        return self._look_up(terms_of(text), meaning, within, pool, with_profiles=True)

    def _new_blend(
        self, weighted: Sequence[tuple[Probe, float]], within: Filter, pool: int
    ) -> Probe:
        repeats: Terms = {}
        for probe, weight in weighted:
            for term in probe.terms:
                repeats[term] = repeats.get(term, 0) + weight
        vectors = [weight * p.direction for p, weight in weighted if p.direction is not None]
        return self._look_up(repeats, np.sum(vectors, axis=0) if vectors else None, within, pool)

    def _new_sample(self, collection: str, _generation: int) -> Sample | None:
        if not (chunks := self.index.sample(collection, _SAMPLE_SIZE)):
            return None
        texts, vectors = zip(*chunks, strict=True)
        embedder = self.index.embedder
        return Sample.of(texts, embedder.centred(np.array(vectors)), embedder.nearness_scale)

    def _new_profile(self, passage: Passage, _has_model: int) -> Profile:
        embedder, vector = self.index.embedder, passage.vector
        rarities = self.index.rarities(passage.terms.keys() | passage.title_terms)
        readable = vector is not None and embedder.understands(passage.text)
        return Profile(
            direction=embedder.centred(vector) if vector is not None and readable else None,
            norm=math.hypot(*[rarities[t] * weight for t, weight in passage.terms.items()]) or 1,
            title_rarity=sum(rarities[term] for term in passage.title_terms),
        )

    def _look_up(
        self,
        repeats: Terms,
        meaning: str | Vector | None,
        within: Filter,
        pool: int,
        *,
        with_profiles: bool = False,
    ) -> Probe:
        """Search by keyword while the model embeds the text. The rest is left to `found`."""
        index, embedder = self.index, self.index.embedder
        embedder.prefetch([meaning] if isinstance(meaning, str) else [])
        terms = index.rarities(repeats)
        by_words = Lookup({t: terms[t] * repeats[t] for t in terms}, pool, within)
        if meaning is None:
            return Probe(terms, repeats, vector=None, direction=None, lookups=(by_words,))
        if not index.is_remote:
            for passage in index.passages(index.find([by_words])):  # into the caches
                if with_profiles:
                    self.profile(passage)
        vector = embedder.embed([meaning])[0] if isinstance(meaning, str) else meaning
        by_meaning = Lookup(vector, pool, within)
        if not index.is_remote:  # while the model is at work on the next text
            index.find([by_meaning])
        return Probe(terms, repeats, vector, embedder.centred(vector), (by_words, by_meaning))
