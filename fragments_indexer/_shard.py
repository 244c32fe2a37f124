"""What an index needs from Qdrant, whether that runs in this process or on a server."""

from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

from fragments_indexer._embedding import Vector
from fragments_indexer._keywords import Terms
from fragments_indexer._records import Filter, Passage


class Shard(Protocol):
    """One index's points. The index lets in one thread at a time."""

    intact: bool
    """Whether it holds every chunk of the catalog. One that opens empty does not."""

    def close(self) -> None:
        """Let go, leaving proof for the next opening if it is intact."""

    def add(self, passages: Sequence[Passage]) -> None:
        """Take in chunks, with their vectors where they have them."""

    def add_vectors(self, passages: Sequence[Passage]) -> None:
        """Take in the vectors of chunks that are already here."""

    def remove(self, ids: Sequence[int]) -> None:
        """Drop chunks."""

    def nearest(self, vector: Vector, limit: int, within: Filter) -> list[int]:
        """Give the ids of the chunks whose vectors are nearest, the best first."""

    def matching(self, terms: Terms, limit: int, within: Filter) -> list[int]:
        """Give the ids of the chunks that score best for weighted terms, the best first."""


Shards = Callable[[Path], Shard]
"""Opens the shard that belongs to a folder."""


def payload_of(passage: Passage) -> dict[str, object]:
    """Give what a filter can ask about a chunk. Its text is not among that."""
    return {
        "collection": passage.collection,
        "buckets": [str(folder) for folder in PurePosixPath(passage.path).parents[:-1]],
        "tags": [tag.casefold() for tag in passage.tags],
        "day": passage.date and passage.date.toordinal(),
    }


def choices_of(within: Filter) -> list[tuple[str, list[str]]]:
    """Give payload keys, each with the values of which it must hold one."""
    choices = [("collection", within.collections), ("buckets", within.buckets)]
    choices += [("tags", (tag.casefold(),)) for tag in within.tags]
    return [(key, list(any_of)) for key, any_of in choices if any_of]


def days_of(within: Filter) -> tuple[int | None, int | None] | None:
    """Give the least and the most that the payload's `day` may be, if either is set."""
    first, last = (day.toordinal() if day else None for day in (within.since, within.until))
    return (first, last) if first or last else None
