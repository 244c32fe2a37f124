"""Watch folders on Linux, where each costs a watch. Only those that a scan enters get one."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from watchdog.observers import inotify_c as inotify

from fragments_indexer._collection import Matters

_IN = inotify.InotifyConstants
# A write counts when its file is closed, so a log that a build holds open costs nothing.
_CONTENT = _IN.IN_CLOSE_WRITE | _IN.IN_ATTRIB
_NAMES = _IN.IN_CREATE | _IN.IN_DELETE | _IN.IN_MOVED_FROM | _IN.IN_MOVED_TO
_MASK = inotify.Mask(_CONTENT | _NAMES | _IN.IN_DELETE_SELF | _IN.IN_MOVE_SELF)
_PAUSE_S = 0.01

_starting = threading.Lock()
_ids = itertools.count()
_log = logging.getLogger(__name__)


class InotifyWatcher:
    """Calls back when something that matters changes. Each scan renews the watches."""

    def __init__(self, folders: Iterable[Path], on_change: Callable[[], None]) -> None:
        self._folders, self._on_change = set(folders), on_change
        self._watches: list[tuple[inotify.WatchDescriptor, inotify.CallbackId]] = []
        self._outdated = 0
        self._failed = False
        self.armed = False

    def before_scan(self) -> None:
        """Watch for each top folder to be made, replaced or removed."""
        self._outdated, self._failed = len(self._watches), False
        for folder in self._folders:
            above = next(parent for parent in folder.parents if parent.is_dir())
            self.watch(str(above), _only(folder.relative_to(above).parts[0]))

    def watch(self, folder: str, matters: Matters) -> None:
        """Watch one folder's own entries. Call it before they are listed."""
        listener, name = _Listener(matters, self._on_change), inotify.CallbackId(next(_ids))
        try:
            add = _events().add_callback
            self._watches.append((add(os.fsencode(folder), _MASK, listener, name), name))
        except (FileNotFoundError, NotADirectoryError):
            return  # the watch above it tells when it is there
        except OSError as error:
            if not self._failed:
                _log.warning("cannot watch %s: %s", folder, error)
            self._failed = True

    def after_scan(self) -> None:
        """Drop the watches of the scan before."""
        self._drop(self._outdated)
        self.armed = not self._failed

    def close(self) -> None:
        """Stop watching."""
        self._drop(len(self._watches))

    def _drop(self, count: int) -> None:
        dropped, self._watches = self._watches[:count], self._watches[count:]
        if dropped:
            _events().remove_callbacks(dropped)


class _PacedEvents(inotify.InotifyFD):
    """The process's one inotify instance."""

    def run(self) -> None:
        while True:
            for event in self.read_events():
                self.handle_event(event)
            time.sleep(_PAUSE_S)  # meanwhile the kernel folds a busy file's events into one


def _events() -> _PacedEvents:
    with _starting:
        return _started_events()


@cache
def _started_events() -> _PacedEvents:
    (events := _PacedEvents()).start()
    return events


@dataclass(frozen=True, slots=True)
class _Listener:
    matters: Matters
    on_change: Callable[[], None]

    def on_event(self, event: inotify.InotifyEvent) -> None:
        if not event.name or self.matters(os.fsdecode(event.name), event.is_directory):
            self.on_change()

    def on_events_lost(self) -> None:
        self.on_change()

    def on_watch_deleted(self, wd: inotify.WatchDescriptor) -> None:
        """An event has told of that already."""

    def on_queue_overflow(self) -> None:
        """`on_events_lost` follows."""


def _only(wanted: str) -> Matters:
    return lambda name, _is_folder: name == wanted
