"""Which hook events the user's Claude Code knows.

Up to 2.1.100, one unknown event silently disables a whole settings file. Later versions skip it.
"""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from typing import NamedTuple

_KNOWN_SINCE = {
    "SubagentStart": (2, 0, 44),
    "PostToolUseFailure": (2, 0, 56),
    "PostToolBatch": (2, 1, 118),
}
"""Our other events are older than 2.0."""
_TIMEOUT_S = 20


class Version(NamedTuple):
    """A version of Claude Code."""

    major: int
    minor: int
    patch: int

    def knows(self, event: str) -> bool:
        """Say whether this version has an event."""
        return self >= _KNOWN_SINCE.get(event, ())

    def __str__(self) -> str:
        return ".".join(map(str, self))


ASSUMED = Version(2, 1, 100)
"""The oldest version that is tested. It stands in for one that cannot be found out."""


def oldest_version() -> Version | None:
    """Ask each `claude` on the PATH, since any of them may open the project. Give the oldest."""
    found = (shutil.which("claude", path=each) for each in os.get_exec_path() if each[:1] == "/")
    programs = {os.path.realpath(program): program for program in found if program}
    return min(filter(None, map(_version_of, programs.values())), default=None)


def _version_of(program: str) -> Version | None:
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_S,
        )
        if number := re.search(rb"(\d+)\.(\d+)\.(\d+) \(Claude Code\)", output):
            return Version(*map(int, number.groups()))
    return None
