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
_NO_NOTES = GitIgnoreSpec.from_lines(
    [
        *("requirements.txt", "requirements-*.txt", "dev-requirements.txt", "constraints.txt"),
        *("CMakeLists.txt", "robots.txt", "LICEN[CS]E.*", "LICEN[CS]E-*", "COPYING.*", "NOTICE.*"),
    ]
)
"""Text files that a repository keeps for its tools and its licence."""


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
            rules = cls(((str(top), _NO_NOTES),))
            rules = rules._with(str(top), _common_dir(top) / "info" / "exclude")
        for each in reversed(ancestry[: ancestry.index(top or folder) + 1]):
            rules = rules.entering(str(each))
        with suppress(OSError):
            inside = (f"{e}/" if e.is_dir() else str(e) for e in folder.glob("[!.]*"))
            if rules.ignores(f"{folder}/{_ANY_NOTE}") and all(map(rules.ignores, inside)):
                return cls()
        return rules

    def entering(self, folder: str) -> "GitRules":
        """Add a folder's own `.gitignore`. One that is entered though ignored starts afresh."""
        rules = GitRules() if self.ignores(f"{folder}/") else self
        return rules._with(folder, Path(folder, GITIGNORE))

    def ignores(self, path: str) -> bool:
        """Judge an absolute path. That of a folder ends in a slash."""
        for folder, spec in reversed(self.layers):
            below = composed(path[len(folder) + 1 :])
            if below and (verdict := spec.check_file(below).include) is not None:
                return verdict
        return False

    def _with(self, folder: str, file: Path) -> "GitRules":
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


def _common_dir(top: Path) -> Path:
    """Give git's folder, to which a worktree or a submodule only points."""
    folder = top / ".git"
    with suppress(OSError, ValueError):
        folder = top / folder.read_text("utf-8").removeprefix("gitdir: ").strip()
        folder /= (folder / "commondir").read_text("utf-8").strip()
    return folder


@lru_cache(1024)
def _parsed(content: bytes) -> GitIgnoreSpec:
    lines = composed(content.decode("utf-8-sig", "replace")).splitlines()
    # To pathspec, though not to git, `docs/**` also means the folder itself.
    patterns = (f"{each}/*" if each.endswith("/**") else each for each in lines)
    return GitIgnoreSpec.from_lines(filter(_is_valid, patterns))


def _is_valid(line: str) -> bool:
    """Git passes over a pattern that it cannot read."""
    with suppress(ValueError, re.error):
        return GitIgnoreSpec.from_lines([line]) is not None
    return False
