"""The newest end of one agent's change log, in memory, for all its subscribers to share."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from brain_inject.store._batch import LoggedChange

_MAX_LINES, _MAX_BYTES = 1000, 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class EncodedChange:
    """A change, encoded once however many will be sent it."""

    place: int
    type: str
    scope: str
    key: str
    entry: bytes

    @classmethod
    def of(cls, change: LoggedChange) -> "EncodedChange":
        """Encode a change."""
        entry = change.entry
        return cls(change.place, change.type, entry.scope, entry.key, msgspec.json.encode(entry))


class Feed:
    """A bounded buffer of the newest changes. A reader who falls behind it reads the database."""

    def __init__(self, head: int) -> None:
        self.head = head
        self.listeners: set[Callable[[], None]] = set()
        self._floor = head
        self._lines: list[EncodedChange] = []
        self._bytes = 0

    def extend(self, after: int, changes: Sequence[LoggedChange]) -> None:
        """Add the changes that follow a place. If some before them were missed, start anew."""
        if after > self.head:
            self.head = self._floor = after
            self._lines, self._bytes = [], 0
        if lines := [EncodedChange.of(change) for change in changes if change.place > self.head]:
            self._lines += lines
            self._bytes += sum(len(line.entry) for line in lines)
            self.head = lines[-1].place
        while len(self._lines) > _MAX_LINES or self._bytes > _MAX_BYTES:
            half = len(self._lines) // 2 + 1
            old, self._lines = self._lines[:half], self._lines[half:]
            self._bytes -= sum(len(line.entry) for line in old)
            self._floor = old[-1].place
        for listener in self.listeners:
            listener()

    def since(self, place: int) -> list[EncodedChange] | None:
        """Give the changes after a place, or None if they are not all here."""
        if place < self._floor:
            return None
        return self._lines[bisect_right(self._lines, place, key=lambda line: line.place) :]
