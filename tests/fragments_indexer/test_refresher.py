import datetime as dt
import shutil
import threading
from contextlib import closing

import pytest
from apscheduler.schedulers.background import BackgroundScheduler

from fragments_indexer import Collection, Refresher, _refresher, sync
from tests.fragments_indexer.indexed_folder import NOTES
from tests.rigs.waiting import eventually


@pytest.fixture
def scheduler():
    scheduler = BackgroundScheduler(timezone=dt.UTC)
    scheduler.start()
    yield scheduler
    scheduler.shutdown()


def refreshing(indexed, scheduler):
    return closing(Refresher(indexed.index, [indexed.collection], scheduler))


@pytest.fixture
def refresher(indexed, scheduler):
    indexed.write({"a.md": "walrus"})
    with refreshing(indexed, scheduler) as running:
        assert running.wait(60)
        yield running


def test_what_is_there_at_the_start_is_indexed_and_embedded(embedded, scheduler):
    embedded.write(NOTES)
    with refreshing(embedded, scheduler) as refresher:
        assert refresher.wait(60, vectors=True)
        assert refresher.has_synced
    assert embedded.nearest("baking a loaf") == "food/bread.md"
    assert scheduler.get_jobs() == []


def test_an_edit_a_rename_and_a_delete_each_count_unasked(indexed, refresher):
    indexed.write({"a.md": "badger"})
    eventually(lambda: indexed.find("badger") == ["a.md"])
    assert indexed.find("walrus") == []
    (indexed.folder / "a.md").rename(indexed.folder / "b.md")
    eventually(lambda: indexed.find("badger") == ["b.md"])
    (indexed.folder / "b.md").unlink()
    eventually(lambda: indexed.find("badger") == [])


@pytest.mark.parametrize("draft", [".a.md.tmp", "../../elsewhere.tmp"])
def test_saving_by_rename_counts(indexed, refresher, draft):
    indexed.write({draft: "badger"})
    (indexed.folder / draft).replace(indexed.folder / "a.md")
    eventually(lambda: indexed.find("badger") == ["a.md"])


def test_a_bucket_that_is_moved_in_is_watched_and_one_moved_out_is_dropped(
    indexed, refresher, tmp_path
):
    indexed.write({"../../outside/deep/b.md": "badger"})
    (tmp_path / "outside").rename(indexed.folder / "bucket")
    eventually(lambda: indexed.find("badger"))
    assert refresher.wait(60)
    indexed.write({"bucket/deep/b.md": "otter"})
    eventually(lambda: indexed.find("otter"))
    (indexed.folder / "bucket").rename(tmp_path / "outside")
    eventually(lambda: not indexed.find("otter"))


@pytest.mark.parametrize("levels", [0, 1])
def test_watching_goes_on_after_the_folder_is_deleted_and_remade(indexed, refresher, levels):
    shutil.rmtree([indexed.folder, indexed.folder.parent][levels])
    eventually(lambda: not indexed.find("walrus"))
    for word in ("badger", "otter"):
        assert refresher.wait(60)
        indexed.write({"a.md": word})
        eventually(lambda word=word: indexed.find(word))


def test_a_change_to_the_ignore_file_counts(indexed, refresher):
    indexed.write({".brainignore": "a.md"})
    eventually(lambda: not indexed.find("walrus"))


def test_every_four_hours_what_the_watcher_missed_is_caught_up(indexed, refresher, scheduler):
    indexed.index.remove("brain", ["a.md"])
    (job,) = scheduler.get_jobs()
    assert job.trigger.interval == dt.timedelta(hours=4)
    job.modify(next_run_time=dt.datetime.now(dt.UTC) - dt.timedelta(hours=1))  # slept through
    eventually(lambda: indexed.find("walrus"))


def test_a_collection_that_is_no_longer_wanted_is_dropped(indexed, scheduler):
    indexed.write({"a.md": "walrus"})
    sync(indexed.index, Collection("old", indexed.folder))
    with refreshing(indexed, scheduler) as refresher:
        assert refresher.wait(60)
    assert indexed.index.collections() == {"brain"}


def test_a_failure_is_reported_and_tried_again_unasked(indexed, scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(_refresher, "_RETRY_S", 0.1)
    unwatched = tmp_path / "ignore"
    unwatched.write_bytes(b"\xff")
    (indexed.folder / ".brainignore").symlink_to(unwatched)
    indexed.write({"a.md": "walrus"})
    with refreshing(indexed, scheduler) as refresher:
        assert refresher.wait(60)
        assert ".brainignore" in refresher.failure
        unwatched.write_text("")
        eventually(lambda: indexed.find("walrus") and refresher.failure is None)


def test_closing_does_not_wait_for_the_rest_of_a_sync(indexed, scheduler):
    indexed.write({f"{n}.md": "walrus" for n in range(50)})
    reading, read, made = threading.Event(), [], []

    class Slow(Collection):
        def read(self, path):
            reading.set()
            assert eventually(lambda: made and made[0]._stopping)
            read.append(path)
            return super().read(path)

    refresher = Refresher(indexed.index, [Slow("brain", indexed.folder)], scheduler)
    made.append(refresher)
    assert reading.wait(60)
    refresher.close()
    assert (len(read), refresher.failure) == (1, None)


def test_a_large_collection_that_was_dropped_leaves_after_the_others_are_in(indexed, scheduler):
    indexed.write({f"{n}.md": "otter" for n in range(250)})
    sync(indexed.index, Collection("dropped", indexed.folder))
    left = []

    def count_left():
        left.append(len(indexed.index.versions("dropped")))

    with closing(Refresher(indexed.index, [indexed.collection], scheduler, count_left)) as running:
        assert running.wait(60, vectors=True)
    assert (left[0] > 0, indexed.index.collections()) == (True, {"brain"})
