"""The marks on a bank's fragments, kept in the private `feedback.sqlite`."""

import datetime as dt
import json
import sqlite3
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.system.sqlite_file import open_database

Verdict = Literal["useful", "noise", "mute"]

MAX_MARKS = 50
"""The most marks kept for one fragment, not counting its mute."""

_SET_ASIDE = "/"
"""Begins the address of a forgotten fragment's marks. No fragment's address begins so."""
_MIGRATIONS = (
    "CREATE TABLE marks (id INTEGER PRIMARY KEY, address TEXT, mute INTEGER, body TEXT)",
    "CREATE INDEX by_address ON marks (address)",
)


@dataclass(frozen=True, slots=True)
class FeedbackRequest:
    """A request to mark a fragment, or to clear its marks."""

    fragment: str
    verdict: Verdict | Literal["clear"]
    turn: int | None = None
    """A decision's id. Without one, the latest in which the fragment surfaced."""


@dataclass(frozen=True, slots=True)
class Mark:
    """One piece of feedback on a fragment."""

    address: str
    verdict: Verdict
    time: dt.datetime
    turn: int | None
    """The id of the decision that it is about. A mute applies everywhere, and has none."""
    prompt: str


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """What a conversation is about, in numbers from which its text cannot be read back."""

    direction: bytes
    """A unit vector of 32-bit floats; empty if the model could not read the conversation."""
    model: str
    terms: dict[int, float]
    """The conversation's weightiest terms, as a unit vector."""


@dataclass(frozen=True, slots=True)
class StoredMark:
    """A mark, with the fingerprint of the conversation in which it was made. A mute has none."""

    mark: Mark
    gist: Fingerprint | None
    """The stored format fixes this name."""


class FeedbackFile:
    """Reads and writes a bank's marks. The file is made only when the first mark is added."""

    def __init__(self, agent: Agent) -> None:
        self.file = agent.paths.feedback

    def read(self) -> list[StoredMark]:
        """Give every mark, the oldest first, except those of forgotten fragments."""
        if not self.file.exists():
            return []
        marks = []
        with self._connect() as db:
            try:
                query = "SELECT address, body FROM marks WHERE instr(address, ?) != 1 ORDER BY id"
                for address, body in db.execute(query, [_SET_ASIDE]):
                    stored = msgspec.json.decode(body, type=StoredMark)
                    marks.append(replace(stored, mark=replace(stored.mark, address=address)))
            except (TypeError, msgspec.DecodeError) as error:
                raise sqlite3.DatabaseError(error) from None
        return marks

    def add(self, stored: StoredMark) -> None:
        """Add a mark, replacing any on the same fragment and turn. `useful` also ends a mute."""
        mark = stored.mark
        with self._connect() as db:
            db.execute(
                "DELETE FROM marks WHERE address = ?"
                " AND (json_extract(body, '$.mark.turn') IS ? OR (mute AND ?))",
                [mark.address, mark.turn, mark.verdict == "useful"],
            )
            db.execute(
                "INSERT INTO marks VALUES (NULL, ?, ?, ?)",
                [mark.address, mark.verdict == "mute", json.dumps(msgspec.to_builtins(stored))],
            )
            db.execute(
                "DELETE FROM marks WHERE id IN (SELECT id FROM marks WHERE address = ?"
                " AND NOT mute ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [mark.address, MAX_MARKS],
            )

    def remove(self, address: str, turn: int | None) -> None:
        """Delete a fragment's mark on one turn or, without a turn, its mute."""
        statement = "DELETE FROM marks WHERE address = ? AND json_extract(body, '$.mark.turn') IS ?"
        self._execute(statement, address, turn)

    def clear(self, address: str) -> None:
        """Delete all of a fragment's marks."""
        self._execute("DELETE FROM marks WHERE address = ?", address)

    def rename(self, old: str, new: str) -> None:
        """Move a fragment's marks to its new address."""
        self._execute("UPDATE marks SET address = ? WHERE address = ?", new, old)

    def set_aside(self, address: str, label: str) -> None:
        """Keep a forgotten fragment's marks from a later fragment of the same name."""
        self.rename(address, f"{_SET_ASIDE}{label}/{address}")

    def bring_back(self, address: str, label: str) -> None:
        """Give a restored fragment the marks that were set aside under a label."""
        statement = "UPDATE marks SET address = ? WHERE instr(address, ?) = 1"
        self._execute(statement, address, f"{_SET_ASIDE}{label}/")

    def _execute(self, statement: str, *values: str | int | None) -> None:
        if self.file.exists():
            with self._connect() as db:
                db.execute(statement, values)

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return open_database(self.file, _MIGRATIONS, durable=True)
