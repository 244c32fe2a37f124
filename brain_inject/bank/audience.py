"""Whom a note is for."""

from typing import Literal

from brain_inject.errors import UsageError

Audience = Literal["team", "private", "everywhere"]
"""Whose a note is: the team's, in git; the person's, in this project; or theirs in all projects."""


def audience_meant(*, team: bool = False, private: bool, everywhere: bool) -> Audience | None:
    """Read the options that choose an audience. Give None if none is set."""
    options: dict[Audience, bool] = {"team": team, "private": private, "everywhere": everywhere}
    chosen = [audience for audience, is_set in options.items() if is_set]
    if len(chosen) > 1:
        raise UsageError(f"a note has one audience; choose {' or '.join(chosen)}")
    return chosen[0] if chosen else None
