"""A file that lets the shell skip the hook before a command, while a bank has no `hold` note.

`no_holds_test` in `harnesses/hook_settings.py` reads it. Whenever in doubt, there is no file.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from brain_inject.system.home import Home
from brain_inject.walker.walker import Walker
from fragments_indexer import Refresher


class NoHoldsFlag:
    """One bank's flag. It is cleared as soon as any of the bank's files changes."""

    def __init__(self, file: Path, refresher: Refresher, walker: Walker) -> None:
        self._file, self._refresher, self._walker = file, refresher, walker
        refresher.on_request = self.clear
        self.clear()

    def set_if_due(self, checkouts: Sequence["NoHoldsFlag"]) -> None:
        """Write the file, if the index of each checkout is up to date and has no `hold` note."""
        if all(each._is_due() for each in checkouts) and not self._file.exists():
            with suppress(OSError):
                self._file.write_text(f"{os.getpid()}\n")
            if not all(each._is_due() for each in checkouts):  # a note has changed meanwhile
                self.clear()

    def clear(self) -> None:
        """Delete the file."""
        _delete(self._file)

    def _is_due(self) -> bool:
        refresher = self._refresher
        is_current = refresher.is_watching and refresher.wait(0) and not refresher.failure
        return is_current and not self._walker.triggers.has_holds


def clear_all_flags(home: Home) -> None:
    """Delete every bank's flag. Another process may come to have the id that one names."""
    pattern = home.no_holds_flag("*")
    for file in pattern.parent.glob(pattern.name):
        _delete(file)


def _delete(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
