"""A conversation as it was recorded, in the same form for every harness."""

import datetime as dt
import hashlib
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
    harness: str = "claude-code"
    rewound_from: int | None = None
    """The ordinal of the first record that a later file of this conversation has taken back."""

    @classmethod
    def at(cls, file: Path, session: str, harness: str, lineage: str = "") -> "TranscriptFile":
        """Describe a file as it is now."""
        info = file.stat()
        return cls(file, session, lineage, f"{info.st_size}:{info.st_mtime_ns}", harness)

    @property
    def modified_ns(self) -> int:
        """When the file was last written."""
        return int(self.stamp.rpartition(":")[2])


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


def short_id(name: object) -> str:
    """Give the id by which a record is known in what is stored of it."""
    return hashlib.blake2b(ascii(name).encode(), digest_size=12).hexdigest()[:12]
