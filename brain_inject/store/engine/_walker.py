"""Word Walker over an index of entries, in which each scope is a collection."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from brain_inject.store.entries import SCOPES
from brain_inject.walker.probe import Probe
from brain_inject.walker.walker import Walker
from fragments_indexer import Filter, Index, Lookup, Passage, digest_of, terms_of

_PART_POOL_DIVISOR = 4
_LARGE_INDEX_CHUNKS = 20_000


class EntryWalker(Walker):
    """Searches entries. They have no files, so `EntryIndex.entries_of` says which are current."""

    def __init__(self, index: Index) -> None:
        super().__init__(index, {})
        self._buckets: tuple[str, ...] | None = None

    def for_session(self, session: str | None) -> Self:
        """Give a view, with the same caches, that hides other conversations' working entries."""
        view = copy(self)
        view._buckets = (bucket_of(session), bucket_of(None))
        return view

    def collections_in(self, tiers: Iterable[str]) -> tuple[str, ...]:  # noqa: ARG002
        """Give every scope, since entries go with any tier."""
        return SCOPES

    def probe_with_parts(
        self, text: str, within: Filter, pool: int, parts: Sequence[Filter]
    ) -> Probe:
        """Look a text up, and again in some parts, so that none is crowded out by the rest.

        Scanning vectors through a filter is slow, so a large index does it only for parts that
        are small by nature. The others are searched by keyword.
        """
        index, part_pool = self.index, pool // _PART_POOL_DIVISOR
        terms = index.rarities(terms_of(text))
        lookups = [Lookup(terms, part_pool, part) for part in parts]
        if not index.is_remote:  # into the cache, while the model is still at work on the text
            self.passages(index.find(lookups))
        (probe,) = self.probe([text], within, pool)
        for part in parts:
            small = part.since or set(part.collections) <= {"tasks", "working"}
            if probe.vector is not None and (small or index.chunks < _LARGE_INDEX_CHUNKS):
                lookups.append(Lookup(probe.vector, part_pool, part))
        return replace(probe, lookups=(*probe.lookups, *lookups))

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give those of the passages that this view may see."""
        found, buckets = super().passages(ids), self._buckets
        if buckets is None:
            return found
        return [p for p in found if p.collection != "working" or p.path.startswith(buckets)]


def bucket_of(session: str | None) -> str:
    """Name the bucket that holds a conversation's working entries in the index."""
    return digest_of((session or "").encode(errors="replace"))
