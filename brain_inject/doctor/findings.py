"""The result of a check."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from brain_inject.harnesses.base import HookProblem

_MAX_NAMES = 3


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of the report. Only a `problem` needs the user."""

    status: Literal["ok", "note", "problem", "fixed", "skipped"]
    message: str
    fix: str | None = None
    repair: Callable[[], object] | None = field(default=None, compare=False)
    """Carries the fix out. There is one only if it loses nothing and overrules no choice."""

    @classmethod
    def of(cls, problem: HookProblem) -> "Finding":
        """Make a finding from a problem that a harness reports with its hooks."""
        return cls("problem", problem.message, problem.fix, problem.repair)


def first_few(names: list[str]) -> str:
    """Join the first names, and count the rest."""
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more
