"""What the daemon reports about itself, a bank's index and a store."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class BankStatus:
    """What one bank's index holds."""

    name: str
    folder: str
    private_folder: str
    fragments: int
    chunks: int
    unembedded: int
    up_to_date: bool
    problems: tuple[str, ...]
    """One line for each file that was left out, and for whatever else keeps the index behind."""
    failure: str | None = None
    """The problem that halts indexing altogether, if there is one."""
    unreadable_share: float = 0
    """The share of the fragments that are in a language which the model cannot read."""


@dataclass(frozen=True, slots=True)
class DaemonStatus:
    """The state of the daemon and of its embedding model."""

    pid: int
    version: str
    model: str
    model_state: Literal["loading", "ready", "unavailable"]
    model_problem: str | None
    banks: int
    conversations: int


@dataclass(frozen=True, slots=True)
class StoreStatus:
    """What one agent's store holds."""

    place: str | None
    """Its file or URL; None if the agent has no store yet."""
    entries: dict[str, int]
    unembedded: int = 0
    up_to_date: bool = True
    unreadable_share: float = 0
    is_polling: bool = False
    """Whether the database's notifications do not arrive, as behind some poolers."""


@dataclass(frozen=True, slots=True)
class IndexReport:
    """The result of comparing a bank's index with its files."""

    status: BankStatus
    stale: list[str]
    """The addresses of the files that have come, gone or changed unnoticed."""
    watching: bool
    """Whether the refresher is notified of edits as they happen."""
    tiers: dict[str, int]
    """How many fragments each tier holds."""
    searched: int
    muted: int
    """`searched` counts the fragments in the searched tiers, and `muted` the muted among them."""
    samples: list[str]
    """The beginnings of a few of those fragments. As prompts, they must make something surface."""
