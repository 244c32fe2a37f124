"""Search one agent's index."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from brain_inject._messages import Hit, Query
from brain_inject.errors import UsageError
from brain_inject.walker._probe import Probe, Profile
from brain_inject.walker._ranking import Ranked, around, rank
from fragments_indexer import (
    Collection,
    Filter,
    Fragment,
    Index,
    Passage,
    Terms,
    UnreadableFragmentError,
    Vector,
    digest_of,
    parse_fragment,
    terms_of,
)

MAX_QUERY_CHARS = 20_000
MAX_HITS = 1000
_LEAST_POOL = 40
_REMEMBERED_PROBES, _REMEMBERED_PROFILES = 256, 600


class Walker:
    """The way to one index, for the hook and for active search alike."""

    def __init__(self, index: Index, tiers: Mapping[str, Sequence[Collection]]) -> None:
        self._index = index
        self._tiers = tiers
        self._collections = {each.name: each for tier in tiers.values() for each in tier}
        # Each key changes with the index: by its generation, or as a new probe or passage.
        self._recent_probe = lru_cache(_REMEMBERED_PROBES)(self._new_probe)
        self._recent_blend = lru_cache(_REMEMBERED_PROBES // 8)(self._new_blend)
        self._recent_profile = lru_cache(_REMEMBERED_PROFILES)(self._new_profile)

    @property
    def has_model(self) -> bool:
        """Whether texts can be searched by meaning yet."""
        return self._index.embedder.ready

    @property
    def chunks(self) -> int:
        """How many passages there are to be found."""
        return self._index.chunks

    def search(self, query: Query) -> list[Hit]:
        """Give the fragments that match best, the best first."""
        _check(query)
        buckets = tuple(bucket.strip("/") for bucket in query.buckets)
        within = Filter(
            self.collections_in(query.tiers), buckets, query.tags, query.since, query.until
        )
        hits: dict[object, Hit] = {}
        probe, passages = self.candidates(query, within)
        if any(each.siblings > 1 for each in passages):
            leaders = self.rank(probe, passages)[: _LEAST_POOL // 4 + query.limit]
            neighbours = (near for each in leaders for near in around(each.passage))
            passages = self.passages([*probe.found, *neighbours])
        for ranked in self.rank(probe, passages):
            if len(hits) == query.limit or ranked.score < query.min_score:
                break
            p = ranked.passage
            key = p.id if query.passages else (p.collection, p.path)
            if key not in hits and self.is_current(p):
                hits[key] = Hit(
                    *(p.path, p.title, ranked.score, probe.similarity(p), p.text),
                    *(p.collection, p.tags, p.date, ranked.parts),
                )
        return list(hits.values())

    def candidates(self, query: Query, within: Filter) -> tuple[Probe, list[Passage]]:
        """Give what `rank` needs to order passages for a query."""
        if query.mode == "vector" and not self.has_model:
            raise UsageError("the model is not loaded, so only keywords can be searched")
        embedder = self._index.embedder
        by_meaning = (
            embedder.reads(query.text) if query.mode == "hybrid" else query.mode == "vector"
        )
        probe = self._look_up(
            {} if query.mode == "vector" else terms_of(query.text),
            embedder.embed([query.text])[0] if by_meaning else None,
            within,
            max(_LEAST_POOL, 4 * query.limit),
        )
        return probe, self.passages(probe.found)

    def rank(self, probe: Probe, passages: Sequence[Passage]) -> list[Ranked]:
        """Order passages by how well they answer a probe."""
        return rank(probe, passages, self._index.embedder.centred)

    def expect(self, texts: Sequence[str]) -> None:
        """Begin to embed, side by side, texts that are about to be looked up."""
        self._index.embedder.begin(list(filter(self._index.embedder.reads, texts)))

    def probe(self, texts: Sequence[str], within: Filter, pool: int) -> list[Probe]:
        """Look up each text by meaning and by words, `pool` passages each way.

        Until the index changes, asking again is free. That is all there is to priming.
        """
        embedder, generation = self._index.embedder, self._index.generation
        return [self._recent_probe((t, embedder.reads(t)), within, pool, generation) for t in texts]

    def blend(self, weighted: Mapping[Probe, float], within: Filter, pool: int) -> Probe:
        """Look up what several probes have in common."""
        return self._recent_blend(tuple(weighted.items()), within, pool)

    def profile(self, passage: Passage) -> Profile:
        """Measure a passage."""
        return self._recent_profile(passage, self.has_model)

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give the passages that a probe found."""
        return self._index.passages(ids)

    def collections_in(self, tiers: Iterable[str]) -> tuple[str, ...]:
        """Name the collections of some tiers."""
        try:
            return tuple(each.name for tier in tiers for each in self._tiers[tier])
        except KeyError as unknown:
            known = ", ".join(self._tiers)
            raise UsageError(f"there is no tier {unknown}; this bank has: {known}") from None

    def folder_of(self, passage: Passage) -> Path:
        """Give the folder to which a passage's path is relative."""
        return self._collections[passage.collection].folder

    def is_current(self, passage: Passage) -> bool:
        """Say whether a passage's file is as it was indexed. The index may lag; the disk cannot."""
        return self._content(passage) is not None

    def fragment_of(self, passage: Passage) -> Fragment | None:
        """Give the whole fragment, unless its file has changed since it was indexed."""
        content = self._content(passage)
        return None if content is None else parse_fragment(content)

    def _content(self, passage: Passage) -> bytes | None:
        try:
            content = self._collections[passage.collection].read(passage.path)
        except UnreadableFragmentError:
            return None
        return content if digest_of(content) == passage.digest else None

    def _new_probe(
        self, reading: tuple[str, bool], within: Filter, pool: int, _generation: int
    ) -> Probe:
        text, by_meaning = reading
        vector = self._index.embedder.embed([text])[0] if by_meaning else None
        return self._look_up(terms_of(text), vector, within, pool)

    def _new_blend(
        self, weighted: Sequence[tuple[Probe, float]], within: Filter, pool: int
    ) -> Probe:
        repeats: Terms = {}
        for probe, weight in weighted:
            for term in probe.terms:
                repeats[term] = repeats.get(term, 0) + weight
        vectors = [weight * p.direction for p, weight in weighted if p.direction is not None]
        vector = np.sum(vectors, axis=0) if vectors else None
        return self._look_up(repeats, vector, within, pool)

    def _new_profile(self, passage: Passage, _has_model: bool) -> Profile:  # noqa: FBT001
        embedder, vector = self._index.embedder, passage.vector
        rarities = self._index.rarities(passage.terms.keys() | passage.title_terms)
        readable = vector is not None and embedder.reads(passage.text)
        return Profile(
            direction=embedder.centred(vector) if vector is not None and readable else None,
            norm=math.hypot(*(rarities[t] * weight for t, weight in passage.terms.items())) or 1,
            title_rarity=sum(rarities[term] for term in passage.title_terms),
        )

    def _look_up(self, repeats: Terms, vector: Vector | None, within: Filter, pool: int) -> Probe:
        terms = self._index.rarities(repeats)
        found = self._index.matching({t: terms[t] * repeats[t] for t in terms}, pool, within)
        if vector is None:
            return Probe(terms, repeats, None, None, tuple(found))
        found += self._index.nearest(vector, pool, within)
        return Probe(terms, repeats, vector, self._index.embedder.centred(vector), tuple(found))


def _check(query: Query) -> None:
    if not query.text.strip():
        raise UsageError("the query is empty")
    if len(query.text) > MAX_QUERY_CHARS:
        raise UsageError(f"the query is over {MAX_QUERY_CHARS:,} characters")
    if not 1 <= query.limit <= MAX_HITS:
        raise UsageError(f"the number of results must be from 1 to {MAX_HITS:,}")
    if not 0 <= query.min_score <= 1:
        raise UsageError("the least score must be from 0 to 1")
