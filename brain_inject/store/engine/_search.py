"""Find entries for a query: hybrid search, named entities, decay, then diversity."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brain_inject.bank.settings import Settings
from brain_inject.store.assembly import ScoredEntry
from brain_inject.store.backends.database import Database
from brain_inject.store.engine._index import EntryIndex
from brain_inject.store.engine._walker import EntryWalker, bucket_of
from brain_inject.store.entity_names import names_in
from brain_inject.store.entries import SCOPES, Entry
from brain_inject.store.entry_text import text_of
from brain_inject.store.requests import Search
from fragments_indexer import Filter, Passage

_TOKENS_PER_CANDIDATE = 100
_MIN_POOL, _MAX_POOL = 16, 200
_MAX_NAMED = 500
_MIN_SIMILARITY = 0.15
_MIN_SHARE_OF_BEST = 0.25
"""Matches below this share of the best are dropped. Scopes are served in order, so a faint match
in an early one could otherwise displace the answer."""
_RELEVANCE_WEIGHT = 0.55
_SIMILARITY_EXPONENT = 4
"""Similarity is raised to this power, so that only near copies lose much: all matches are alike."""
_MAX_NAMED_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Match:
    """An entry that answers a query."""

    entry: Entry
    relevance: float
    passage: Passage | None
    """Its best one; None if only the name of an entity brought it."""

    @property
    def text(self) -> str:
        """All of a short entry, and the part that matched of a long one."""
        if self.passage and self.passage.chunk_count > 1:
            return self.passage.text
        return text_of(self.entry)[: None if self.passage else _MAX_NAMED_CHARS]


def matches(
    database: Database, index: EntryIndex, walker: EntryWalker, query: Search, settings: Settings
) -> list[Match]:
    """Search one agent's entries."""
    pool = min(max(query.budget // _TOKENS_PER_CANDIDATE, _MIN_POOL), _MAX_POOL)
    recent = database.clock() - dt.timedelta(days=settings.half_life_days)
    walker.prefetch([query.text])
    named, within = _entities_named(database, query), Filter(query.scopes, tags=query.tags)
    probe = walker.probe_with_parts(query.text, within, pool, list(_scope_filters(query, recent)))
    visible = walker.for_session(query.session) if query.session else walker
    passages = visible.passages(walker.found(probe))
    entries = index.entries_of(passages)
    best: dict[int, Match] = {}
    for ranked in walker.rank(probe, passages):
        passage, entry = ranked.passage, entries.get(ranked.passage.id)
        near = (probe.similarity(passage) or 0) >= _MIN_SIMILARITY
        if entry and (near or probe.bm25(passage)):
            best.setdefault(entry.version, Match(entry, ranked.score, passage))
    floor = _MIN_SHARE_OF_BEST * max((match.relevance for match in best.values()), default=0)
    found = {version: match for version, match in best.items() if match.relevance >= floor}
    for entry in named:
        match = best.get(entry.version, Match(entry, relevance=0, passage=None))
        found[entry.version] = Match(entry, (1 + match.relevance) / 2, match.passage)
    return list(found.values())


def arrange(
    found: Sequence[Match], names: dict[str, str], settings: Settings, now: dt.datetime
) -> Iterator[ScoredEntry]:
    """Order each scope's matches. `names` has the teammates, whose entries say whose they are."""
    for scope in SCOPES:
        group = [match for match in found if match.entry.scope == scope]
        scores = np.array([m.relevance * decay(m.entry, settings, now) for m in group])
        for at in _most_diverse(scores, _similarities(group)):
            match = group[at]
            owner = names.get(match.entry.agent)
            yield ScoredEntry(match.entry, match.text, float(scores[at]), owner)


def decay(entry: Entry, settings: Settings, now: dt.datetime) -> float:
    """Give the share of its score that an entry has left. Only episodes fade."""
    if entry.scope != "episodic":
        return 1.0
    age = max(now - entry.updated_at, dt.timedelta())
    return float(0.5 ** (age / dt.timedelta(days=settings.half_life_days)))


def _scope_filters(query: Search, recent: dt.datetime) -> Iterator[Filter]:
    """Give a filter for each scope, and one for recent episodes, which may win after decay."""
    for scope in query.scopes or SCOPES:
        mine = scope == "working" and query.session
        buckets = (bucket_of(query.session), bucket_of(None)) if mine else ()
        yield Filter((scope,), buckets, query.tags)
        if scope == "episodic":
            yield Filter((scope,), tags=query.tags, since=recent.date())


def _entities_named(database: Database, query: Search) -> Iterable[Entry]:
    if query.scopes and "graph" not in query.scopes:
        return []
    tags = {tag.casefold() for tag in query.tags}
    named = database.with_entities(names_in(query.text), _MAX_NAMED)
    return [entry for entry in named if tags <= {tag.casefold() for tag in entry.tags}]


def _most_diverse(scores: NDArray[np.float64], similarities: NDArray[np.float64]) -> Iterator[int]:
    """Order by maximal marginal relevance: each pick loses for being like an earlier one."""
    if not len(scores):
        return
    relevance = _RELEVANCE_WEIGHT * scores / (scores.max() or 1)
    overlap = np.zeros(len(scores))
    for _ in scores:
        yield (pick := int(np.argmax(relevance - (1 - _RELEVANCE_WEIGHT) * overlap)))
        relevance[pick] = -np.inf
        overlap = np.maximum(overlap, similarities[pick] ** _SIMILARITY_EXPONENT)


def _similarities(group: Sequence[Match]) -> NDArray[np.float64]:
    """Compare each pair of matches by vector, or by shared words while vectors are missing."""
    passages = {at: match.passage for at, match in enumerate(group) if match.passage}
    similarities = np.zeros((len(group), len(group)))
    if not passages:
        return similarities
    vectors = [p.vector for p in passages.values() if p.vector is not None]
    if len(vectors) == len(passages):
        rows = np.array(vectors)
    else:
        terms = {term for passage in passages.values() for term in passage.terms}
        columns = {term: column for column, term in enumerate(terms)}
        rows = np.zeros((len(passages), len(columns)), np.float32)
        for row, passage in zip(rows, passages.values(), strict=True):
            row[[columns[term] for term in passage.terms]] = max(len(passage.terms), 1) ** -0.5
    similarities[np.ix_(list(passages), list(passages))] = rows @ rows.T
    return similarities
