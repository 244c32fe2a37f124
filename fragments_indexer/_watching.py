"""Watch folders for changes, through watchdog."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from fragments_indexer._names import IGNORE_FILE, composed, is_hidden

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


class Watcher(events.FileSystemEventHandler):
    """Calls back when anything changes in the folders, also after one is deleted and remade."""

    def __init__(self, folders: Iterable[Path], on_change: Callable[[], None]) -> None:
        self._folders = set(folders)
        self._inodes: list[int | None] = []
        self._missing: list[Path] = []
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()
        self.armed = False

    def arm(self) -> None:
        """Start watching, unless the watches still stand. Call it before each scan."""
        # On Linux, a watch goes along unnoticed when a folder further up is moved away.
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
        if not all(map(_same_on_macos, path, folder)):
            return
        if below != (IGNORE_FILE,) and any(map(is_hidden, below)):
            return
        # A watch dies with its folder. And watchdog passes over a subfolder that it may not read
        # or has no watch left for, where starting anew either succeeds or raises.
        if not below or isinstance(event, events.DirCreatedEvent | events.DirAttribEvent):
            self.armed = False
        self._on_change()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()


def _same_on_macos(one: str, other: str) -> bool:
    # FSEvents spells a name as the disk does, and watchdog composes the accents of its own.
    return composed(one).casefold() == composed(other).casefold()


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
