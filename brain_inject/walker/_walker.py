"""Search one agent's index."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from brain_inject._messages import Hit, Query
from brain_inject.errors import UsageError
from brain_inject.walker._probe import Probe
from brain_inject.walker._ranking import rank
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


class Walker:
    """The way to one index, for the hook and for active search alike."""

    def __init__(self, index: Index, tiers: Mapping[str, Sequence[Collection]]) -> None:
        self._index = index
        self._tiers = tiers
        self._collections = {each.name: each for tier in tiers.values() for each in tier}

    @property
    def has_model(self) -> bool:
        """Whether texts can be searched by meaning yet."""
        return self._index.embedder.ready

    def search(self, query: Query) -> list[Hit]:
        """Give the fragments that match best, the best first."""
        _check(query)
        buckets = tuple(bucket.strip("/") for bucket in query.buckets)
        within = Filter(
            self.collections_in(query.tiers), buckets, query.tags, query.since, query.until
        )
        hits: dict[object, Hit] = {}
        probe, passages = self.candidates(query, within)
        for ranked in rank(probe, passages):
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
        vector = None if query.mode == "keyword" else self._vectors([query.text])[0]
        if query.mode == "vector" and vector is None:
            raise UsageError("the model is not loaded, so only keywords can be searched")
        terms = {} if query.mode == "vector" else self._rarities(terms_of(query.text))
        probe = self._probe(terms, vector, within, max(_LEAST_POOL, 4 * query.limit))
        return probe, self.passages(probe.found)

    def probe(self, texts: Sequence[str], within: Filter, pool: int) -> list[Probe]:
        """Look up each text by meaning and by words, `pool` passages each way."""
        return [
            self._probe(self._rarities(terms_of(text)), vector, within, pool)
            for text, vector in zip(texts, self._vectors(texts), strict=True)
        ]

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

    def _probe(self, terms: Terms, vector: Vector | None, within: Filter, pool: int) -> Probe:
        found = self._index.matching(terms, pool, within)
        if vector is not None:
            found += self._index.nearest(vector, pool, within)
        return Probe(terms, vector, tuple(found))

    def _vectors(self, texts: Sequence[str]) -> Sequence[Vector | None]:
        embedder = self._index.embedder
        return embedder.embed(texts) if embedder.ready else [None] * len(texts)

    def _rarities(self, terms: Terms) -> Terms:
        holders, chunks = self._index.frequencies(terms), self._index.chunks + 400
        return {term: math.log((chunks + 1) / (holders.get(term, 0) + 0.5)) for term in terms}


def _check(query: Query) -> None:
    if not query.text.strip():
        raise UsageError("the query is empty")
    if len(query.text) > MAX_QUERY_CHARS:
        raise UsageError(f"the query is over {MAX_QUERY_CHARS:,} characters")
    if not 1 <= query.limit <= MAX_HITS:
        raise UsageError(f"the number of results must be from 1 to {MAX_HITS:,}")
    if not 0 <= query.min_score <= 1:
        raise UsageError("the least score must be from 0 to 1")
