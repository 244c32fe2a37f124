"""Work that several threads ask for at once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from brain_inject.daemon.jobs.learning import LearningJob, get_learning_job
from brain_inject.daemon.jobs.sessions_tier import SessionsTier, get_sessions_tier
from brain_inject.system.background import BackgroundWork
from brain_inject.walker.dates import NoteDates
from brain_inject.walker.removed_files import RemovedFiles


def test_it_runs_once_at_a_time_and_again_afterwards():
    may_end, runs = threading.Event(), []
    work = BackgroundWork("work", lambda: runs.append(may_end.wait(60)))
    work.wait(None)
    assert [work.is_running, work.start(), work.start()] == [False, True, False]
    work.wait(0)
    assert (work.is_running, runs) == (True, [])
    may_end.set()
    work.wait(None)
    assert (work.is_running, runs) == (False, [True])
    assert work.start()
    work.wait(None)
    assert runs == [True, True]


@pytest.mark.parametrize("make", [RemovedFiles, lambda folder: NoteDates([folder])])
def test_a_refresh_may_come_while_another_starts_its_thread(tmp_path, monkeypatch, make):
    reader, start = make(tmp_path), threading.Thread.start
    starting, overlaps, rivals = threading.Lock(), [], []

    def start_after_a_rival_has_had_its_chance(thread):
        if is_alone := starting.acquire(blocking=False):
            if not rivals:
                rivals.append(pool.submit(reader.refresh))
                wait(rivals, timeout=0.2)
            starting.release()
        overlaps.append(not is_alone)
        start(thread)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # so that the pool has its thread already
        monkeypatch.setattr(threading.Thread, "start", start_after_a_rival_has_had_its_chance)
        reader.refresh()
        rivals[0].result()
    assert not any(overlaps)


@pytest.mark.parametrize(
    ("job", "get"), [(LearningJob, get_learning_job), (SessionsTier, get_sessions_tier)]
)
def test_two_first_events_get_the_same_job(monkeypatch, job, get):
    monkeypatch.setattr(job, "__init__", lambda *_: time.sleep(0.1))
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(get, [object()] * 2, ["project"] * 2)
    assert one is other
