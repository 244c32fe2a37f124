"""Word Walker over an index of entries, in which each scope is a collection."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from brain_inject.store._entries import SCOPES
from brain_inject.walker import Probe, Walker
from fragments_indexer import Filter, Index, Passage, digest_of, terms_of

_PARTS_SHARE = 4
_LARGE = 20_000


class EntryWalker(Walker):
    """Its passages have no files: `EntryIndex.entries_of` says whether one is current."""

    def __init__(self, index: Index) -> None:
        super().__init__(index, {})
        self._buckets: tuple[str, ...] | None = None

    def seen_from(self, session: str | None) -> Self:
        """Give a view, with the same caches, that hides other conversations' working entries."""
        view = copy(self)
        view._buckets = (bucket_of(session), bucket_of(None))
        return view

    def collections_in(self, tiers: Iterable[str]) -> tuple[str, ...]:  # noqa: ARG002
        """Entries go with any tier."""
        return SCOPES

    def spread(self, text: str, within: Filter, pool: int, parts: Sequence[Filter]) -> Probe:
        """Look a text up, and again in some parts, so that none is crowded out by the rest.

        Scanning vectors through a filter is slow, so a large index does it only for parts that
        are small by nature. The others are searched by keyword.
        """
        index, few = self._index, pool // _PARTS_SHARE
        terms = index.rarities(terms_of(text))
        found = [chunk for part in parts for chunk in index.matching(terms, few, part)]
        self.passages(found)  # into the cache, while the model is still at work on the text
        (probe,) = self.probe([text], within, pool)
        found += probe.found
        for part in parts:
            small = part.since or set(part.collections) <= {"tasks", "working"}
            if probe.vector is not None and (small or index.chunks < _LARGE):
                found += index.nearest(probe.vector, few, part)
        return replace(probe, found=tuple(found))

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give those of the passages that this view may see."""
        found, buckets = super().passages(ids), self._buckets
        if buckets is None:
            return found
        return [p for p in found if p.collection != "working" or p.path.startswith(buckets)]


def bucket_of(session: str | None) -> str:
    """Name the bucket that holds a conversation's working entries in the index."""
    return digest_of((session or "").encode(errors="replace"))
