"""What `tidy` reports. Importing this loads no heavy library."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Suggestion:
    """One fragment that is likely to make recall worse."""

    kind: Literal["broad", "duplicate", "misplaced"]
    path: str
    reason: str
    remedy: str
    """A command for the shell."""
    other: str | None = None
    """The fragment that it repeats, or the bucket in which it belongs."""
