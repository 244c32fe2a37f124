"""The records that an index takes and returns."""

import datetime as dt
from dataclasses import dataclass
from typing import NamedTuple

from fragments_indexer._embedding import Vector
from fragments_indexer._keywords import Terms
from fragments_indexer._markdown import Fragment
from fragments_indexer._triggers import Triggers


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
    chunk_count: int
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


@dataclass(frozen=True, slots=True, eq=False)
class FileTriggers:
    """An indexed file's triggers."""

    collection: str
    path: str
    chunks: range
    """The ids of its chunks."""
    triggers: Triggers
    vectors: dict[str, Vector]
    """The vectors of its `when` phrases, as far as they have been embedded."""


@dataclass(frozen=True, slots=True)
class Census:
    """An index's counts, and the files with problems."""

    fragments: int
    chunks: int
    unembedded: int
    problems: tuple[tuple[str, str, str], ...]
    """The collection, path and cause for each file that was left out, wholly or in part."""
