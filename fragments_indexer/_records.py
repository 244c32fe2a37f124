"""What goes into an index, and what comes out."""

import datetime as dt
from dataclasses import dataclass
from typing import NamedTuple

from fragments_indexer._embedding import Vector
from fragments_indexer._keywords import Terms
from fragments_indexer._markdown import Fragment


@dataclass(frozen=True, slots=True)
class Source:
    """One version of one file, as it is handed to the index."""

    collection: str
    path: str
    stamp: str
    digest: str
    content: Fragment | str
    """The fragment, or the reason why the file could not be read as one."""


@dataclass(frozen=True, slots=True, eq=False)
class Passage:
    """An indexed chunk. Chunks that follow each other in a file have consecutive ids."""

    id: int
    collection: str
    path: str
    digest: str
    title: str
    tags: tuple[str, ...]
    date: dt.date | None
    position: int
    siblings: int
    """How many chunks its file has, itself included."""
    text: str
    terms: Terms
    title_terms: frozenset[int]
    vector: Vector | None
    """None until the chunk has been embedded."""


class Outline(NamedTuple):
    """An indexed file, without its text."""

    collection: str
    path: str
    title: str
    tags: tuple[str, ...]
    date: dt.date | None
    chunks: range
    """The ids of its chunks."""


@dataclass(frozen=True, slots=True)
class Filter:
    """Which passages a search may return. A field left empty allows all."""

    collections: tuple[str, ...] = ()
    buckets: tuple[str, ...] = ()
    """Any of these subfolders, or one below it."""
    tags: tuple[str, ...] = ()
    """All of these, in any letter case."""
    since: dt.date | None = None
    until: dt.date | None = None

    def allows(self, file: Outline) -> bool:
        """Judge a whole file as a search judges its passages."""
        return (
            (not self.collections or file.collection in self.collections)
            and (not self.buckets or file.path.startswith(tuple(f"{b}/" for b in self.buckets)))
            and {tag.casefold() for tag in self.tags} <= {tag.casefold() for tag in file.tags}
            and (not self.since or (file.date is not None and file.date >= self.since))
            and (not self.until or (file.date is not None and file.date <= self.until))
        )


@dataclass(frozen=True, slots=True)
class Census:
    """What an index holds."""

    fragments: int
    chunks: int
    unembedded: int
    problems: tuple[tuple[str, str, str], ...]
    """The collection, path and cause for each file that was left out, wholly or in part."""
