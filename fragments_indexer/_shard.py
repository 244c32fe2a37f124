"""The interface of a Qdrant shard, whether it runs in this process or on a server."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from fragments_indexer._embedding import Vector
from fragments_indexer._filter import Filter
from fragments_indexer._keywords import Terms
from fragments_indexer._records import Passage


class Shard(Protocol):
    """One index's points in Qdrant. It is not thread-safe: the index holds the lock."""

    intact: bool
    """Whether it holds every chunk of the catalog. One that opens empty does not."""
    dead: int
    """How many dropped chunks still take up room."""

    def close(self) -> None:
        """Close the shard. If it is intact, write a seal file so that it can be reused."""

    def add(self, passages: Sequence[Passage]) -> None:
        """Add chunks, with their vectors where they have them."""

    def add_vectors(self, passages: Sequence[Passage]) -> None:
        """Add the vectors of chunks that are here, or that another thread is about to add."""

    def remove(self, ids: Sequence[int]) -> None:
        """Drop chunks."""

    def nearest(self, vector: Vector, limit: int, within: Filter) -> list[int]:
        """Give the ids of the chunks whose vectors are nearest, the best first."""

    def matching(self, terms: Terms, limit: int, within: Filter) -> list[int]:
        """Give the ids of the chunks that score best for weighted terms, the best first."""


Shards = Callable[[Path], Shard]
"""Opens the shard that belongs to a folder."""
