"""What the watcher of whole trees makes of events, also of those that only macOS brings about."""

import queue
from contextlib import closing

import pytest
from watchdog import events

from fragments_indexer import Collection, _watching


class Listener:
    def __init__(self, folder):
        self.folder = folder
        self._calls = queue.SimpleQueue()
        self.watcher = _watching.TreeWatcher([folder], lambda: self._calls.put(True))

    def scan(self):
        self.watcher.before_scan()
        Collection("notes", self.folder).scan(self.watcher.watch)
        self.watcher.after_scan()

    def hears(self):
        return self._calls.get(timeout=30)

    def heeds(self, event):
        self.watcher.dispatch(event)
        return not self._calls.empty()


@pytest.fixture
def listener(tmp_path):
    made = Listener(tmp_path / "cafe\u0301" / "notes")
    with closing(made.watcher):
        yield made


@pytest.fixture
def armed(listener):
    (listener.folder / "bucket").mkdir(parents=True)
    (listener.folder / "a.md").touch(0o200)
    listener.scan()
    return listener


def test_a_change_of_permissions_is_heard(armed):
    (armed.folder / "a.md").chmod(0o600)
    assert armed.hears()


def test_a_bucket_that_may_have_become_readable_is_to_be_watched_anew(armed):
    (armed.folder / "bucket").chmod(0o700)
    assert armed.hears()
    assert not armed.watcher.armed


def test_a_remade_folder_is_heard_where_events_of_subfolders_are_dropped(listener, monkeypatch):
    monkeypatch.setattr(_watching, "_FOLDER_EVENTS", [])  # as watchdog does on macOS
    listener.scan()
    listener.folder.mkdir(parents=True)
    assert listener.hears()


def test_a_folder_that_was_replaced_from_further_up_is_watched_after_the_next_scan(armed, tmp_path):
    armed.folder.parent.rename(tmp_path / "old")
    armed.folder.mkdir(parents=True)
    armed.scan()
    (armed.folder / "a.md").touch()
    assert armed.hears()


def test_events_that_the_kernel_dropped_count_as_a_change(armed):
    for emitter in list(armed.watcher._observer.emitters):
        emitter.queue_event(events.EventsLostEvent(emitter.watch.path, is_directory=True))
    assert armed.hears()


@pytest.mark.parametrize("spelling", ["caf\u00e9/notes", "CAFE\u0301/Notes"])
def test_macos_may_spell_the_folder_otherwise(armed, tmp_path, spelling):
    assert armed.heeds(events.FileModifiedEvent(f"{tmp_path}/{spelling}/a.md"))
    armed.watcher.dispatch(events.DirDeletedEvent(f"{tmp_path}/{spelling}"))
    assert not armed.watcher.armed


@pytest.mark.parametrize("path", [".git/objects/ab", "web/node_modules/a", "../notes-old/a"])
def test_what_is_never_indexed_sets_no_scan_going(armed, path):
    assert not armed.heeds(events.DirCreatedEvent(str((armed.folder / path).resolve())))
    assert armed.watcher.armed
