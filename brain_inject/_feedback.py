"""What has been said of a bank's fragments, kept in `.brain/feedback.sqlite`."""

import json
import sqlite3
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import msgspec

from brain_inject._agent import Agent
from brain_inject._decisions import Mark
from brain_inject._sqlite_file import opened

MOST_MARKS = 50
"""So many of one fragment's marks are kept, besides its mute."""

_STEPS = (
    "CREATE TABLE marks (id INTEGER PRIMARY KEY, address TEXT, mute INTEGER, body TEXT)",
    "CREATE INDEX by_address ON marks (address)",
)


@dataclass(frozen=True, slots=True)
class Gist:
    """What a conversation is about, in numbers from which its text cannot be read back."""

    direction: bytes
    """A unit vector of 32-bit floats; empty if the model could not read the conversation."""
    model: str
    terms: dict[int, float]
    """Its most telling terms, as a unit vector."""


@dataclass(frozen=True, slots=True)
class KeptMark:
    """A mark, with the conversation in which it was made. A mute has none."""

    mark: Mark
    gist: Gist | None


class FeedbackFile:
    """It holds nothing open, and is not made until somebody gives feedback."""

    def __init__(self, agent: Agent) -> None:
        self.file = agent.feedback

    def read(self) -> list[KeptMark]:
        """Give every mark, the oldest first."""
        if not self.file.exists():
            return []
        with self._opened() as db:
            try:
                rows = db.execute("SELECT address, body FROM marks ORDER BY id")
                kept = [(to, msgspec.json.decode(body, type=KeptMark)) for to, body in rows]
            except (TypeError, msgspec.DecodeError) as error:
                raise sqlite3.DatabaseError(error) from None
        return [replace(each, mark=replace(each.mark, address=to)) for to, each in kept]

    def add(self, kept: KeptMark) -> None:
        """Keep a mark in place of any on the same fragment and turn. `useful` also ends a mute."""
        mark = kept.mark
        with self._opened() as db:
            db.execute(
                "DELETE FROM marks WHERE address = ?"
                " AND (json_extract(body, '$.mark.turn') IS ? OR (mute AND ?))",
                [mark.address, mark.turn, mark.verdict == "useful"],
            )
            db.execute(
                "INSERT INTO marks VALUES (NULL, ?, ?, ?)",
                [mark.address, mark.verdict == "mute", json.dumps(msgspec.to_builtins(kept))],
            )
            db.execute(
                "DELETE FROM marks WHERE id IN (SELECT id FROM marks WHERE address = ?"
                " AND NOT mute ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [mark.address, MOST_MARKS],
            )

    def clear(self, address: str) -> None:
        """Take back all that was said of a fragment."""
        self._change("DELETE FROM marks WHERE address = ?", address)

    def rename(self, old: str, new: str) -> None:
        """Let a fragment's marks follow it to a new address."""
        self._change("UPDATE marks SET address = ? WHERE address = ?", new, old)

    def _change(self, statement: str, *values: str) -> None:
        if self.file.exists():
            with self._opened() as db:
                db.execute(statement, values)

    def _opened(self) -> AbstractContextManager[sqlite3.Connection]:
        return opened(self.file, _STEPS, durable=True)
