"""One bank's latest decisions, in a file that only the user can read."""

import datetime as dt
import json
import sqlite3
from contextlib import AbstractContextManager
from dataclasses import replace

import msgspec

from brain_inject._agent import Agent
from brain_inject._decisions import Decision, Span
from brain_inject._home import Home
from brain_inject._sqlite_file import DamagedFileError, opened
from brain_inject.errors import UsageError

MOST_TURNS = 1000
MOST_DAYS = 30
TRIAL = "brain-inject-doctor-"
"""Starts the id of a conversation that `doctor` made up. It is read only when asked for."""

_STEPS = (
    "CREATE TABLE turns (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, session TEXT, body TEXT)",
    "CREATE INDEX by_time ON turns (time)",
)


class RecallLog:
    """It holds nothing open, and any thread or process may use it."""

    def __init__(self, home: Home, agent: Agent) -> None:
        self.file = home.state / "recall" / f"{agent.id}.sqlite"

    def append(self, decision: Decision) -> None:
        """Add a decision, and drop the oldest beyond the bounds. A damaged log starts anew."""
        try:
            self._append(decision)
        except DamagedFileError:
            self.file.unlink()
            self._append(decision)

    def read(self, span: Span) -> list[Decision]:
        """Give some decisions, the oldest first."""
        return self._select(
            "id > ?1 AND instr(session, ?2) = 1 AND (instr(session, ?3) != 1 OR instr(?2, ?3))",
            [span.after, span.session, TRIAL],
            span.limit,
        )[::-1]

    def all(self) -> list[Decision]:
        """Give every decision, the oldest first."""
        return self.read(Span(MOST_TURNS))

    def get(self, number: int | None) -> Decision:
        """Give a decision by its id, or else the latest."""
        found = self.read(Span(1)) if number is None else self._select("id = ?", [number], 1)
        if found:
            return found[0]
        if number is None:
            raise UsageError(
                "no turn has been recorded yet; if you have sent a prompt here,"
                " `brain-inject doctor` finds out why"
            )
        raise UsageError(f"the log holds no turn {number}; `brain-inject log` gives the numbers")

    def clear(self) -> None:
        """Forget every decision. Feedback names decisions, so their ids are not used again."""
        try:
            with self._opened() as db:
                db.execute("DELETE FROM turns")
        except DamagedFileError:
            self.file.unlink()

    def _append(self, decision: Decision) -> None:
        body = json.dumps(msgspec.to_builtins(decision))
        with self._opened() as db:
            added = db.execute(
                "INSERT INTO turns VALUES (NULL, ?, ?, ?)",
                [decision.time.timestamp(), decision.session, body],
            )
            db.execute("DELETE FROM turns WHERE id <= ? - ?", [added.lastrowid, MOST_TURNS])
            oldest = decision.time - dt.timedelta(days=MOST_DAYS)
            db.execute("DELETE FROM turns WHERE time < ?", [oldest.timestamp()])

    def _select(self, condition: str, values: list[object], limit: int) -> list[Decision]:
        if not self.file.exists():
            return []
        with self._opened() as db:
            query = f"SELECT id, body FROM turns WHERE {condition} ORDER BY id DESC LIMIT ?"
            try:
                rows = db.execute(query, [*values, min(limit, MOST_TURNS)]).fetchall()
                return [
                    replace(msgspec.convert(json.loads(body), Decision), id=number)
                    for number, body in rows
                ]
            except (OverflowError, UnicodeError):  # no turn has such an id or such a session
                return []
            except (ValueError, msgspec.ValidationError) as error:
                raise sqlite3.DatabaseError(error) from None

    def _opened(self) -> AbstractContextManager[sqlite3.Connection]:
        return opened(self.file, _STEPS, durable=False)
