"""Hear of changes to folders, through watchdog."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

_log = logging.getLogger(__name__)

# Opening a file is left out, or our own reading would wake us again.
_FOLDER_EVENTS: list[type[events.FileSystemEvent]] = [
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
_ALL_EVENTS = [
    *_FOLDER_EVENTS,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Calls back when anything changes in the folders, also after one is deleted and remade."""

    def __init__(self, folders: Iterable[Path], on_change: Callable[[], None]) -> None:
        self._folders = {str(folder) for folder in folders}
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()
        self.armed = False

    def arm(self) -> None:
        """Start watching, unless the watches still stand. Call it before each scan."""
        if self.armed:
            return
        self.armed = True
        self._observer.unschedule_all()
        for folder in map(Path, self._folders):
            try:
                above = next(parent for parent in folder.parents if parent.is_dir())
                self._observer.schedule(self, str(above), event_filter=_FOLDER_EVENTS)
                if folder.is_dir():
                    self._observer.schedule(
                        self, str(folder), recursive=True, event_filter=_ALL_EVENTS
                    )
            except OSError as error:
                self.armed = False
                _log.warning("cannot watch %s: %s", folder, error)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if any(f"{folder}/".startswith(f"{path}/") for folder in self._folders):
                self.armed = False  # a watch dies with its folder
                self._on_change()
            elif any(path.startswith(f"{folder}/") for folder in self._folders):
                # A folder that was moved in from elsewhere is not watched by itself.
                self.armed = self.armed and not isinstance(event, events.DirCreatedEvent)
                self._on_change()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
