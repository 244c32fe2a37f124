"""Word Walker over an index of entries, in which each scope is a collection."""

from collections.abc import Iterable
from copy import copy
from typing import Self

from brain_inject.store._entries import SCOPES
from brain_inject.walker import Walker
from fragments_indexer import Index, Passage, digest_of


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

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """Give those of the passages that this view may see."""
        found, buckets = super().passages(ids), self._buckets
        if buckets is None:
            return found
        return [p for p in found if p.collection != "working" or p.path.startswith(buckets)]


def bucket_of(session: str | None) -> str:
    """Name the bucket that holds a conversation's working entries in the index."""
    return digest_of((session or "").encode(errors="replace"))
