"""Watch folders for changes, through watchdog."""

import logging
import os
import platform
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from watchdog import events
from watchdog.observers import Observer

from fragments_indexer._collection import Matters
from fragments_indexer._names import composed

if TYPE_CHECKING:
    from fragments_indexer._inotify import InotifyWatcher

_log = logging.getLogger(__name__)

# Opening a file is left out, or our own reading would wake us again.
_FOLDER_EVENTS: list[type[events.FileSystemEvent]] = [
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]
_ALL_EVENTS = [
    *_FOLDER_EVENTS,
    events.DirAttribEvent,  # a change of permissions can make notes readable
    events.FileAttribEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]


def make_watcher(
    folders: Iterable[Path], on_change: Callable[[], None]
) -> "TreeWatcher | InotifyWatcher":
    """Give the watcher that suits this system."""
    if platform.system() != "Linux":
        return TreeWatcher(folders, on_change)
    from fragments_indexer._inotify import InotifyWatcher  # which loads on Linux alone

    return InotifyWatcher(folders, on_change)


class TreeWatcher(events.FileSystemEventHandler):
    """Watches whole trees, which on macOS costs no more than one folder, and sifts the events."""

    def __init__(self, folders: Iterable[Path], on_change: Callable[[], None]) -> None:
        self._folders = set(folders)
        self._inodes: list[int | None] = []
        self._missing: list[Path] = []
        self._matters: dict[str, list[Matters]] = {}
        self._entered: dict[str, list[Matters]] = {}
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()
        self.armed = False

    def before_scan(self) -> None:
        """Start watching, unless the watches still stand."""
        self._entered = {}
        inodes = list(map(_inode, self._folders))
        if self.armed and inodes == self._inodes:
            return
        self.armed, self._inodes = True, inodes
        self._observer.unschedule_all()
        self._missing = []
        for folder in self._folders:
            try:
                above = next(parent for parent in folder.parents if parent.is_dir())
                event_types = _FOLDER_EVENTS
                if not folder.is_dir():
                    # On macOS, a shallow watch hears of a new subfolder only as a change above.
                    self._missing.append(above / folder.relative_to(above).parts[0])
                    event_types = [*event_types, events.DirModifiedEvent]
                self._observer.schedule(self, str(above), event_filter=event_types)
                if folder.is_dir():
                    self._observer.schedule(
                        self, str(folder), recursive=True, event_filter=_ALL_EVENTS
                    )
            except OSError as error:
                self.armed = False
                _log.warning("cannot watch %s: %s", folder, error)

    def watch(self, folder: str, matters: Matters) -> None:
        """Heed the events of one folder's own entries."""
        self._entered.setdefault(_as_on_macos(folder), []).append(matters)

    def after_scan(self) -> None:
        """Stop heeding the folders that the scan did not enter."""
        self._matters = self._entered

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.DirModifiedEvent) and not any(map(Path.is_dir, self._missing)):
            return
        for path in filter(None, (event.src_path, event.dest_path)):
            for folder in self._folders:
                self._handle(event, Path(os.fsdecode(path)).parts, folder.parts)

    def _handle(
        self, event: events.FileSystemEvent, path: tuple[str, ...], folder: tuple[str, ...]
    ) -> None:
        below = path[len(folder) :]
        if any(_as_on_macos(a) != _as_on_macos(b) for a, b in zip(path, folder, strict=False)):
            return
        parent = _as_on_macos(str(Path(*path).parent))
        tests = self._entered.get(parent) or self._matters.get(parent, [])
        if below and not any(matters(below[-1], event.is_directory) for matters in tests):
            return
        # A watch dies with its folder. And watchdog passes over a subfolder that it may not read
        # or has no watch left for, where starting anew either succeeds or raises.
        if not below or isinstance(event, events.DirCreatedEvent | events.DirAttribEvent):
            self.armed = False
        self._on_change()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()


def _as_on_macos(name: str) -> str:
    # FSEvents spells a name as the disk does, and watchdog composes the accents of its own.
    return composed(name).casefold()


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
