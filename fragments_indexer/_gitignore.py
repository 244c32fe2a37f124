"""Git's rules for what to ignore, read without git, since a walk asks about every folder."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from pathspec import GitIgnoreSpec

from fragments_indexer._names import composed

GITIGNORE = ".gitignore"
_MAX_BYTES = 1024 * 1024
_ANY_NOTE = "any-note.md"


@dataclass(frozen=True, slots=True)
class GitRules:
    """The patterns in force in one folder, each with the folder that it is relative to."""

    layers: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    @classmethod
    def at(cls, folder: Path) -> "GitRules":
        """Give the rules for a folder that a person has named.

        They mean that folder, so rules that would leave all of it out do not count.
        """
        rules, ancestry = cls(), [folder, *folder.parents]
        if top := next((each for each in ancestry if os.path.lexists(each / ".git")), None):
            rules = rules._with(str(top), ".git/info/exclude")
        for each in reversed(ancestry[: ancestry.index(top or folder) + 1]):
            rules = (cls() if rules.ignores(f"{each}/") else rules).entering(str(each))
        return cls() if rules.ignores(f"{folder}/{_ANY_NOTE}") else rules

    def entering(self, folder: str) -> "GitRules":
        """Add a folder's own `.gitignore`."""
        return self._with(folder, GITIGNORE)

    def ignores(self, path: str) -> bool:
        """Judge an absolute path. That of a folder ends in a slash."""
        for folder, spec in reversed(self.layers):
            below = composed(path[len(folder) + 1 :])
            if below and (verdict := spec.check_file(below).include) is not None:
                return verdict
        return False

    def _with(self, folder: str, name: str) -> "GitRules":
        file = Path(folder, name)
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MAX_BYTES:
                return GitRules((*self.layers, (folder, _parsed(file.read_bytes()))))
        return self


def fixed_folder(pattern: str) -> str:
    """Give the path that all of a gitignore pattern's matches are at or under, or "" if none."""
    if "/" not in pattern.rstrip("/"):
        return ""
    parts = pattern.strip("/").split("/")
    return "/".join(takewhile(lambda part: not re.search(r"[*?\[\\]", part), parts))


@lru_cache(1024)
def _parsed(content: bytes) -> GitIgnoreSpec:
    lines = composed(content.decode("utf-8-sig", "replace")).splitlines()
    return GitIgnoreSpec.from_lines(filter(_is_valid, lines))


def _is_valid(line: str) -> bool:
    """Git passes over a pattern that it cannot read."""
    with suppress(ValueError, re.error):
        return GitIgnoreSpec.from_lines([line]) is not None
    return False
