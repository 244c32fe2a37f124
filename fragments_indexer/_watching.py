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
        self._folders = {str(folder) for folder in folders}
        self._awaited: list[Path] = []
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
        self._awaited = []
        for folder in map(Path, self._folders):
            try:
                above = next(parent for parent in folder.parents if parent.is_dir())
                wanted = _FOLDER_EVENTS
                if not folder.is_dir():
                    # On macOS, a shallow watch hears of a new subfolder only as a change above.
                    self._awaited.append(above / folder.relative_to(above).parts[0])
                    wanted = [*wanted, events.DirModifiedEvent]
                self._observer.schedule(self, str(above), event_filter=wanted)
                if folder.is_dir():
                    self._observer.schedule(
                        self, str(folder), recursive=True, event_filter=_ALL_EVENTS
                    )
            except OSError as error:
                self.armed = False
                _log.warning("cannot watch %s: %s", folder, error)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.DirModifiedEvent) and not any(map(Path.is_dir, self._awaited)):
            return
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
