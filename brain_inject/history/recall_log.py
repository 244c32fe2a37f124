"""The recall log: one bank's latest decisions, in a file that only the user can read."""

import datetime as dt
import json
import math
import sqlite3
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.errors import UsageError
from brain_inject.history.decisions import RecallDecision
from brain_inject.system.home import Home
from brain_inject.system.sqlite_file import DamagedFileError, open_database

MAX_TURNS = 1000
MAX_DAYS = 30
MAX_SILENT_CALLS = 250
"""A silent batch of tool calls is kept for only so many moments, or they would oust the rest."""
TRIAL_PREFIX = "brain-inject-doctor-"
"""The prefix of the session ids that `doctor` makes up. A query skips them unless it names them."""

_MIGRATIONS = (
    "CREATE TABLE turns (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, session TEXT, body TEXT)",
    "CREATE INDEX by_time ON turns (time)",
)


@dataclass(frozen=True, slots=True)
class LogQuery:
    """Which decisions to read: the latest `limit` of those that meet every condition."""

    limit: int = 20
    after: int = 0
    """Only those with a greater id."""
    session: str = ""
    """Only the conversations whose id starts with this."""


class RecallLog:
    """One bank's recall log. It holds nothing open, so any thread or process may use it."""

    def __init__(self, home: Home, agent: Agent) -> None:
        self.file = home.state / "recall" / f"{agent.id}.sqlite"

    def append(self, decision: RecallDecision) -> None:
        """Add a decision, and drop the oldest beyond the bounds. A damaged log starts anew."""
        try:
            self._append(decision)
        except DamagedFileError:
            self.file.unlink()
            self._append(decision)

    def read(self, query: LogQuery) -> list[RecallDecision]:
        """Give the decisions that match a query, the oldest first."""
        return self._select(
            "id > ?1 AND instr(session, ?2) = 1 AND (instr(session, ?3) != 1 OR instr(?2, ?3))",
            [query.after, query.session, TRIAL_PREFIX],
            query.limit,
        )[::-1]

    def all(self, days: float | None = None) -> list[RecallDecision]:
        """Give every decision, or those of the last so many days, the oldest first."""
        since = -math.inf if days is None else time.time() - days * 86_400
        return [each for each in self.read(LogQuery(MAX_TURNS)) if each.time.timestamp() >= since]

    def get(self, number: int | None) -> RecallDecision:
        """Give a decision by its id, or else the latest."""
        if number is None:
            if latest := self.read(LogQuery(limit=1)):
                return latest[0]
            raise UsageError(
                "no turn has been recorded yet; if you have sent a prompt here,"
                " `brain-inject doctor` finds out why"
            )
        if found := self._select("id = ?", [number], limit=1):
            return found[0]
        raise UsageError(f"the log holds no turn {number}; `brain-inject log` gives the numbers")

    def latest_turn(self) -> list[RecallDecision]:
        """Give the moments of the latest turn: its prompt's, and those that have followed it."""
        moments = self.read(LogQuery(MAX_SILENT_CALLS, session=self.get(None).session))
        prompts = [at for at, each in enumerate(moments) if each.moment == "prompt"]
        return moments[max(prompts, default=0) :]

    def clear(self) -> None:
        """Delete every decision. Marks refer to decisions by id, so the ids are not used again."""
        try:
            with self._connect() as db:
                db.execute("DELETE FROM turns")
        except DamagedFileError:
            self.file.unlink()

    def _append(self, decision: RecallDecision) -> None:
        body = json.dumps(msgspec.to_builtins(decision))
        with self._connect() as db:
            added = db.execute(
                "INSERT INTO turns VALUES (NULL, ?, ?, ?)",
                [decision.time.timestamp(), decision.session, body],
            )
            db.execute(
                "DELETE FROM turns WHERE id = ? - ? AND json_extract(body, '$.moment') = 'tools'"
                " AND json_extract(body, '$.outcome') = 'silent'",
                [added.lastrowid, MAX_SILENT_CALLS],
            )
            db.execute(
                "DELETE FROM turns WHERE id <= (SELECT id FROM turns ORDER BY id DESC LIMIT ?, 1)",
                [MAX_TURNS],
            )
            oldest = decision.time - dt.timedelta(days=MAX_DAYS)
            db.execute("DELETE FROM turns WHERE time < ?", [oldest.timestamp()])

    def _select(self, condition: str, values: list[object], limit: int) -> list[RecallDecision]:
        if not self.file.exists():
            return []
        with self._connect() as db:
            query = f"SELECT id, body FROM turns WHERE {condition} ORDER BY id DESC LIMIT ?"
            try:
                rows = db.execute(query, [*values, min(limit, MAX_TURNS)]).fetchall()
                return [
                    replace(msgspec.convert(json.loads(body), RecallDecision), id=number)
                    for number, body in rows
                ]
            except (OverflowError, UnicodeError):  # no turn has such an id or such a session
                return []
            except (ValueError, msgspec.ValidationError) as error:
                raise sqlite3.DatabaseError(error) from None

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return open_database(self.file, _MIGRATIONS, durable=False)
