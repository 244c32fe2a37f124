"""What `tidy` reports. Importing this loads no heavy library."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Suggestion:
    """One thing that is likely to make recall worse."""

    kind: Literal[
        "broad", "duplicate", "misplaced", "stale", "frequent", "untriggered", "recurring"
    ]
    path: str
    """The fragment. A failure that recurs has none."""
    reason: str
    remedy: str
    """A command for the shell."""
    other: str | None = None
    """The fragment that it repeats, or the bucket in which it belongs."""


@dataclass(frozen=True, slots=True)
class PhraseQuery:
    """Asks, for each `when` phrase, for the positions of the prompts at which it would fire."""

    phrases: tuple[str, ...]
    prompts: tuple[str, ...]
