"""Date the notes whose front matter does not: by git, or else by the file.

A fresh clone gives all its files the same time, so git knows better. It is asked in the background,
and its answers are kept by content: a moved note keeps its date, and an edited one loses it.
"""

import datetime as dt
import hashlib
import logging
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from brain_inject.system.background import BackgroundWork
from brain_inject.system.git import is_in_repository, run_git

_LOG = ("log", "--reverse", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-color")
_WAIT_S = 0.25

_log = logging.getLogger(__name__)


class NoteDates:
    """When each version of the files in some folders was written."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = list(folders)
        self._committed: dict[str, dt.date] = {}
        """The day of each version, by git's name for its content."""
        self._heads: dict[Path, str] = {}
        self._reading = BackgroundWork("dates", self._read_all)
        self._has_read = False

    def refresh(self) -> None:
        """Read the new commits. A long history is read on after this has returned."""
        if self._reading.start():
            self._reading.wait(_WAIT_S)

    def of(self, file: Path, content: bytes) -> dt.date | None:
        """Give the day on which this content was committed, or else the file was written.

        While git is being read for the first time, no date is better than a wrong one.
        """
        is_first_reading = not self._has_read and self._reading.is_running
        for version in {content, content.replace(b"\r\n", b"\n")}:
            for algorithm in ("sha1", "sha256"):
                blob = b"blob %d\0%b" % (len(version), version)
                name = hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest()
                if day := self._committed.get(name):
                    return day
        if not is_first_reading:
            with suppress(OSError, ValueError, OverflowError):
                return dt.datetime.fromtimestamp(file.stat().st_mtime).astimezone().date()
        return None

    def _read_all(self) -> None:
        for folder in self._folders:
            try:
                if is_in_repository(folder):
                    self._read(folder)
            except (OSError, ValueError, subprocess.SubprocessError) as error:
                _log.debug("git gives no dates for %s: %s", folder, error)
        self._has_read = True

    def _read(self, folder: Path) -> None:
        head = run_git(folder, "rev-parse", "HEAD").strip()
        known, self._heads[folder] = self._heads.get(folder), head
        if head == known:
            return
        commits = ("--ignore-missing", head, *([f"^{known}"] if known else []))
        history = run_git(folder, *_LOG, "--no-show-signature", "--format=%as", *commits, "--", ".")
        day = dt.date.min
        for line in filter(None, history.split("\n")):
            match line.split(maxsplit=5):
                case [date]:
                    day = dt.date.fromisoformat(date)
                case [_, _, before, blob, "M", _] if blob != before:
                    self._committed[blob] = day
                case [_, _, _, blob, "A", _]:  # or moved here, which makes it no newer
                    self._committed.setdefault(blob, day)
