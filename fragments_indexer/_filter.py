"""Search filters, and the Qdrant payload that they test."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from fragments_indexer._names import composed
from fragments_indexer._records import Outline, Passage

PAYLOAD_TYPES = {"collection": "keyword", "buckets": "keyword", "tags": "keyword", "day": "integer"}
"""The payload's keys and types. Qdrant indexes each, or a filtered scan would be far slower."""


def payload_of(file: Passage | Outline) -> dict[str, Any]:
    """Build the payload of a file or of one of its chunks. It holds no text."""
    return {
        "collection": [file.collection],
        "buckets": list(accumulate(composed(file.path).split("/")[:-1], "{}/{}".format)),
        "tags": list(map(_folded, file.tags)),
        "day": file.date and file.date.toordinal(),
    }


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

    def conditions(self) -> list[tuple[str, list[str]]]:
        """Give payload keys, each with the values of which it must hold one."""
        conditions = [
            ("collection", list(self.collections)),
            ("buckets", list(map(composed, self.buckets))),
            *(("tags", [_folded(tag)]) for tag in self.tags),
        ]
        return [(key, any_of) for key, any_of in conditions if any_of]

    def day_range(self) -> tuple[int, int] | None:
        """Give the least and the most that the payload's `day` may be, if either is set."""
        if not (self.since or self.until):
            return None
        return (self.since or dt.date.min).toordinal(), (self.until or dt.date.max).toordinal()

    def select(self, files: Iterable[Outline]) -> list[Outline]:
        """Keep the files that match, by the same rules that Qdrant applies to passages."""
        conditions, days = self.conditions(), self.day_range()
        return [
            file
            for file in files
            for payload in [payload_of(file)]
            if all(set(payload[key]).intersection(any_of) for key, any_of in conditions)
            if not days or days[0] <= (payload["day"] or 0) <= days[1]
        ]


def _folded(tag: str) -> str:
    return composed(tag).casefold()
