"""What the daemon tells `doctor` of a bank."""

from dataclasses import dataclass

from brain_inject._messages import BankStatus


@dataclass(frozen=True, slots=True)
class Examination:
    """A bank's index, held against its files."""

    status: BankStatus
    stale: list[str]
    """The addresses of the files that have come, gone or changed unnoticed."""
    watching: bool
    """Whether the refresher hears of edits as they happen."""
    tiers: dict[str, int]
    """How many fragments each tier holds."""
    searched: int
    muted: int
    """Both count fragments in the searched tiers."""
    samples: list[str]
    """The openings of a few of them. As prompts, these must make something surface."""
