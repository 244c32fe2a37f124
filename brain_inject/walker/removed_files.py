"""Find the files that a note names, which git once tracked and which are gone now."""

import logging
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick

from brain_inject.errors import UsageError
from brain_inject.system.background import BackgroundWork
from brain_inject.system.git import is_in_repository, run_git
from brain_inject.walker.library import Library
from fragments_indexer import Outline

_DELETED = ("--diff-filter=D", "--name-only", "--no-renames", "--relative", "-z")
_WORD = re.compile(r"[\w.@+/\[\]-]+")
_QUOTED = re.compile(r"`([^`\n]{1,300})`")
_LEAD_IN = re.compile(r"\A@?(?:\.\.?/)*")
_WAIT_S = 0.25

_log = logging.getLogger(__name__)


class RemovedFiles:
    """The files that have left a project's repository. Git is asked in the background."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._head = ""
        self.version: tuple[object, ...] = ()
        """Changes with each commit and with git's index, so that most turns list no files."""
        self._committed: set[str] = set()
        """The paths that some commit has deleted. They may have come back since."""
        self._paths: dict[str, str] = {}
        """A removed file's path, for each name that now means no tracked file."""
        self._reading = BackgroundWork("removed files", self._read)

    def refresh(self, timeout: float | None = _WAIT_S) -> None:
        """Read what is new. A long history is read on after the timeout."""
        self._reading.start()
        self._reading.wait(timeout)

    def named_in(self, text: str) -> list[str]:
        """Give the removed files that a text names, by their path or by an end of it."""
        if not (paths := self._paths):
            return []
        text = text.replace(f"{self._root}/", "")
        words = (word.strip("[]").rstrip(".") for word in _WORD.findall(text))
        names = dict.fromkeys(_LEAD_IN.sub("", each) for each in (*words, *_QUOTED.findall(text)))
        return [n for n in names if n in paths and not os.path.lexists(self._root / paths[n])]

    def named_by(self, library: Library, fragments: Iterable[Outline]) -> dict[Outline, list[str]]:
        """Give the removed files that each of some fragments names. Prompts go first."""
        if not (paths := self._paths):
            return {}
        # Most files hold none of the names, and seeing that is far quicker than reading words.
        names, found = BytesAhoCorasick([os.fsencode(name) for name in paths]), {}
        for each in fragments:
            library.index.embedder.precedence.wait_for_urgent()
            with suppress(UsageError):  # its file has just gone
                if names.find_matches_as_indexes(library.text_of(each).encode()):
                    texts = (passage.text for passage in library.walker.passages(each.chunks))
                    found[each] = self.named_in("\n".join([each.title, *texts]))
        return {each: gone for each, gone in found.items() if gone}

    def _read(self) -> None:
        try:
            if is_in_repository(self._root):
                about = run_git(self._root, "rev-parse", "HEAD", "--git-path", "index")
                head, index = about.splitlines()
                info = (self._root / index).stat()
                if (state := (head, info.st_ino, info.st_ctime_ns)) != self.version:
                    self._paths, self.version = self._paths_by_name(head), state
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            _log.debug("git names no removed files in %s: %s", self._root, error)

    def _paths_by_name(self, head: str) -> dict[str, str]:
        if head != self._head:
            commits = ("--ignore-missing", head, *([f"^{self._head}"] if self._head else []))
            options = ("--format=", "--no-show-signature", *_DELETED)
            self._committed.update(self._listed("log", *options, *commits))
            self._head = head
        removed = self._committed.union(self._listed("diff", "--cached", *_DELETED))
        paths = {name: path for path in sorted(removed) for name in _names_of(path)}
        for tracked in self._listed("ls-files", "-z") if paths else ():
            for name in _names_of(tracked):
                paths.pop(name, None)
        return paths

    def _listed(self, *arguments: str) -> Iterator[str]:
        return filter(None, run_git(self._root, *arguments).split("\0"))


def _names_of(path: str) -> Iterator[str]:
    """Give a path and its ends. `Makefile` is a name, but `build` is just a word."""
    while "/" in path:
        yield path
        path = path.partition("/")[2]
    if "." in path or re.fullmatch(r"[A-Z]\w+file", path):
        yield path
