"""Search one agent's index."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from brain_inject.bank.audience import Audience
from brain_inject.bank.own_notes import audience_of
from brain_inject.errors import UsageError
from brain_inject.protocol.browsing import Selection
from brain_inject.protocol.search import MAX_HITS, Hit, Query
from brain_inject.walker._prober import Prober
from brain_inject.walker._ranking import RankedPassage, neighbour_ids, rank
from brain_inject.walker.dates import NoteDates
from brain_inject.walker.probe import Probe
from fragments_indexer import (
    Collection,
    Filter,
    Fragment,
    Index,
    Outline,
    Passage,
    UnreadableFragmentError,
    digest_of,
    parse_fragment,
    terms_of,
)

MAX_QUERY_CHARS = 20_000
_MIN_POOL = 40


class Walker(Prober):
    """Searches one index, for passive recall and active search alike."""

    def __init__(self, index: Index, tiers: Mapping[str, Sequence[Collection]]) -> None:
        super().__init__(index)
        self.tiers = tiers
        self._collections = {each.name: each for tier in tiers.values() for each in tier}
        self.dates = NoteDates(at for each in self._collections.values() for at in each.folders)

    def search(self, query: Query) -> list[Hit]:
        """Give the fragments that match best, the best first."""
        _check(query)
        within = self.filter_for(query)
        hits: dict[object, Hit] = {}
        probe, passages = self.candidates(query, within)
        if any(each.chunk_count > 1 for each in passages):
            leaders = self.rank(probe, passages)[: _MIN_POOL // 4 + query.limit]
            neighbours = (near for each in leaders for near in neighbour_ids(each.passage))
            passages = self.passages([*self.found(probe), *neighbours])
        for ranked in self.rank(probe, passages):
            if len(hits) == query.limit or ranked.score < query.min_score:
                break
            passage = ranked.passage
            key = passage.id if query.passages else (passage.collection, passage.path)
            if key not in hits and self.is_current(passage):
                hits[key] = Hit(
                    path=passage.path,
                    title=passage.title,
                    score=ranked.score,
                    similarity=probe.similarity(passage),
                    text=passage.text,
                    collection=passage.collection,
                    tags=passage.tags,
                    date=passage.date,
                    explanation=ranked.parts,
                )
        return list(hits.values())

    def candidates(self, query: Query, within: Filter) -> tuple[Probe, list[Passage]]:
        """Give what `rank` needs to order passages for a query."""
        if query.mode == "vector" and not self.has_model:
            raise UsageError("the model is not loaded, so only keywords can be searched")
        embedder = self.index.embedder
        by_meaning = (
            embedder.understands(query.text) if query.mode == "hybrid" else query.mode == "vector"
        )
        probe = self._look_up(
            {} if query.mode == "vector" else terms_of(query.text),
            query.text if by_meaning else None,
            within,
            max(_MIN_POOL, 4 * query.limit),
        )
        return probe, self.passages(self.found(probe))

    def rank(self, probe: Probe, passages: Sequence[Passage]) -> list[RankedPassage]:
        """Order passages by how well they answer a probe."""
        return rank(probe, passages, self.index.embedder.centred)

    def filter_for(self, request: Query | Selection) -> Filter:
        """Check a request's tiers, collections and dates, and turn it into an index filter."""
        names = self.collections_in(request.tiers) if request.tiers else tuple(self._collections)
        for name in request.collections:
            if name not in self._collections:
                known = ", ".join(self._collections)
                raise UsageError(f"there is no collection {name!r}; this bank has: {known}")
            if name not in names:
                tiers = " or ".join(request.tiers)
                raise UsageError(f"the collection {name!r} is not in {tiers}; leave the tier out")
        if request.since and request.until and request.since > request.until:
            raise UsageError(f"no day is both since {request.since} and until {request.until}")
        buckets = tuple(str(PurePosixPath(bucket.strip("/"))) for bucket in request.buckets)
        tags = tuple(tag.removeprefix("#") for tag in request.tags)
        return Filter(request.collections or names, buckets, tags, request.since, request.until)

    def collections_in(self, tiers: Iterable[str]) -> tuple[str, ...]:
        """Name the collections of some tiers."""
        try:
            return tuple(each.name for tier in tiers for each in self.tiers[tier])
        except KeyError as unknown:
            known = ", ".join(self.tiers)
            raise UsageError(f"there is no tier {unknown}; this bank has: {known}") from None

    def folder_of(self, passage: Passage) -> Path:
        """Give the folder to which a passage's path is relative."""
        return self._collections[passage.collection].folder_of(passage.path)

    def audience_of(self, fragment: Passage | Outline) -> Audience | None:
        """Say whose a fragment is. One in an added collection has no audience."""
        return audience_of(self._collections[fragment.collection], fragment.path)

    def is_current(self, passage: Passage) -> bool:
        """Say whether a passage's file is as it was indexed. The index may lag; the disk cannot."""
        return self._content(passage) is not None

    def fragment_of(self, passage: Passage) -> Fragment | None:
        """Give the whole fragment, unless its file has changed since it was indexed."""
        content = self._content(passage)
        return None if content is None else parse_fragment(content)

    def dated(self, passage: Passage) -> Passage:
        """Give a passage with a date from git or the file, if its front matter has none."""
        if passage.date or (content := self._content(passage)) is None:
            return passage
        file = self._collections[passage.collection].file_of(passage.path)
        return replace(passage, date=self.dates.of(file, content))

    def _content(self, passage: Passage) -> bytes | None:
        try:
            content = self._collections[passage.collection].read(passage.path)
        except UnreadableFragmentError:
            return None
        return content if digest_of(content) == passage.digest else None


def _check(query: Query) -> None:
    if not query.text.strip():
        raise UsageError("the query is empty")
    if len(query.text) > MAX_QUERY_CHARS:
        raise UsageError(f"the query is over {MAX_QUERY_CHARS:,} characters")
    if not 1 <= query.limit <= MAX_HITS:
        raise UsageError(f"the number of results must be from 1 to {MAX_HITS:,}")
    if not 0 <= query.min_score <= 1:
        raise UsageError("the least score must be from 0 to 1")
