"""A conversation as it was recorded, in the same form for every harness."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class TranscriptFile:
    """One conversation's transcript, not read yet."""

    file: Path
    session: str
    lineage: str
    """An id of the conversation's first record, which its forks share."""
    stamp: str
    """Changes whenever the file does."""


@dataclass(frozen=True, slots=True)
class PastTurn:
    """What the user and the agent said in one turn, free of secrets and of tool traffic."""

    id: str
    """The same in every fork that holds the turn."""
    number: int
    date: dt.date | None
    prompt: str
    """Empty if nobody typed one, as when a background job reported."""
    reply: str
