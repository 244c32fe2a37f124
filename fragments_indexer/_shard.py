"""The interface of a Qdrant shard, whether it runs in this process or on a server."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fragments_indexer._embedding import Vector
from fragments_indexer._filter import Filter
from fragments_indexer._keywords import Terms
from fragments_indexer._records import Passage

HOST_FILE = "host"


@dataclass(slots=True, eq=False)
class Lookup:
    """A search for the chunks that are nearest to a vector, or score best for weighted terms."""

    query: Terms | Vector
    limit: int
    within: Filter
    found: list[int] | None = None
    """Their ids, the best first, once an index has been asked."""

    @property
    def has_vector(self) -> bool:
        """Whether it goes by meaning."""
        return not isinstance(self.query, dict)

    @property
    def terms(self) -> Terms:
        """Its terms, if it goes by keyword."""
        return self.query if isinstance(self.query, dict) else {}


class Shard(Protocol):
    """One index's points in Qdrant. It is not thread-safe: the index holds the lock."""

    intact: bool
    """Whether it holds every chunk of the catalog. One that opens empty does not."""
    dead: int
    """How many dropped chunks still take up room."""
    is_remote: bool
    """Whether each call costs a round trip, so that lookups should be made together."""
    emptied: bool
    """Whether a change has just made it drop every chunk, so that all must be added again."""
    outage: str | None
    """Why it has missed changes since it was last asked what it lacks."""

    def close(self) -> None:
        """Close the shard. If its points can be used again, write a seal file that says so."""

    def answers(self) -> bool:
        """Say whether it can be reached. This alone may be called without the index's lock."""

    def lacking(self, ids: Sequence[int]) -> Sequence[int]:
        """Take the ids of all the catalog's chunks, and give those that may have to be added."""

    def add(self, passages: Sequence[Passage]) -> None:
        """Add chunks, with their vectors where they have them."""

    def add_vectors(self, passages: Sequence[Passage]) -> None:
        """Add the vectors of chunks that are here, or that another thread is about to add."""

    def remove(self, ids: Sequence[int]) -> None:
        """Drop chunks."""

    def find(self, lookups: Sequence[Lookup]) -> list[list[int]]:
        """Give the ids of the chunks that each lookup finds, the best first."""


Shards = Callable[[Path], Shard]
"""Opens the shard that belongs to a folder."""


def host_of(index_folder: Path) -> str:
    """Give the name that this machine had when an index was first put on a server."""
    if not (file := index_folder / HOST_FILE).exists():
        file.write_text(socket.gethostname(), "utf-8", "replace")
    return file.read_text("utf-8")
