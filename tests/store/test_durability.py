"""Crashes, restarts, old files and damaged ones."""

import datetime as dt
import io
import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from signal import SIGKILL

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace

from brain_inject.errors import DaemonError
from brain_inject.store import AgedOutError, Store, StoreError
from brain_inject.store.access_tokens import AccessTokens
from brain_inject.store.backends._migrations import VERSION_TABLE
from brain_inject.store.backends._tables import metadata
from brain_inject.store.export import unpack
from tests.rigs.waiting import eventually
from tests.store.agents import serving, take, team_up, told

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "store-format-1"
SAVED = (FORMAT_1 / "store.sqlite").read_bytes()


def file_of(agent):
    return agent.project.paths.store


def test_acknowledged_writes_survive_kill_9_and_a_subscriber_sees_each_once(user, new_agent):
    agent = new_agent(user)
    acknowledged, numbers, killed = [], count(), threading.Event()

    def write():
        with suppress(DaemonError):
            while not killed.is_set():
                acknowledged.append(agent.write("semantic", f"k{next(numbers)}", "A walrus"))

    with agent.subscribe() as events, ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write) for _ in range(8)]
        try:
            eventually(lambda: len(acknowledged) > 100)
            os.kill(user.daemon_pid(), SIGKILL)
        finally:
            killed.set()
        for writer in writers:
            writer.result()
        eventually(lambda: _answers(agent))
        last = agent.write("semantic", "last", "A trombone")
        stored = sorted(agent.list(), key=lambda entry: entry.version)
        assert [event.entry for event in take(events, len(stored))] == stored
    assert all(entry in stored for entry in [*acknowledged, last])
    assert len(agent.finds("walrus", budget=100_000)) >= 100


def _answers(agent):
    with suppress(DaemonError):
        return agent.list(limit=1)


def test_a_restart_keeps_the_port_and_fires_the_expiries_that_fell_due(user, new_agent):
    agent = new_agent(user)
    token = AccessTokens(user.home).issue(agent.id)
    with agent.subscribe() as events:
        brief = agent.write("semantic", "brief", 1, ttl=1)
    user.stop_daemon()
    eventually(lambda: dt.datetime.now(dt.UTC) > brief.expires_at)
    with (
        serving(agent.project) as url,
        Store(url=url, token=token) as remote,
        remote.subscribe(after=events.last_id) as events,
    ):
        assert told(events, 2) == [("write", "brief"), ("expire", "brief")]
        first = user.daemon_pid()
        user.configure(change_log_days=3)  # which takes a new daemon
        agent.write("semantic", "later", 2)
        assert told(events, 1) == [("write", "later")]
        assert user.daemon_pid() != first


def test_a_place_older_than_the_log_has_aged_out(user, new_agent):
    agent = new_agent(user)
    with agent.subscribe() as events:
        agent.write("semantic", "k", 1)
    user.configure(change_log_days=1e-9)

    def has_aged_out():
        try:
            agent.subscribe(after=events.last_id).close()
        except AgedOutError:
            return True

    eventually(has_aged_out)
    assert agent.keys() == ["k"]


def test_a_store_and_an_export_of_format_1_open_whole(agent, new_agent):
    file_of(agent).write_bytes(SAVED)
    exported = list(unpack(io.BytesIO((FORMAT_1 / "export.jsonl").read_bytes())))
    exported.sort(key=lambda entry: (entry.scope, entry.key))
    assert len({entry.scope for entry in exported}) == 5
    assert agent.list() == [replace(e, agent=agent.id, author=agent.id) for e in exported]
    assert agent.keys(status="blocked") == ["migrate"]
    assert agent.keys(tags=["HEBREW"]) == agent.finds("מתקשר")[:1] == ["call_8291:chunk_4"]
    assert [near.entity for near in agent.neighbours("ana", depth=2)] == ["Billing", "Ledger"]
    with agent.subscribe() as now:
        start = f"{now.last_id.rpartition('.')[0]}.0"
    with agent.subscribe(after=start) as events:
        assert [kind for kind, _ in told(events, 10)] == [*["write"] * 8, "delete", "write"]
    assert agent.write("semantic", "new", 1).version == 11
    assert new_agent().restore(exported) == len(exported)


def test_the_migrations_make_the_tables_that_the_code_uses(agent):
    agent.write("semantic", "k", 1)
    assert file_of(agent).stat().st_mode & 0o777 == 0o600
    engine = sa.create_engine(f"sqlite:///{file_of(agent)}", poolclass=sa.NullPool)
    with engine.connect() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def altered(file, statement):
    file.write_bytes(SAVED)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file.write_bytes(b""), "it is empty"),
        (lambda file: file.write_bytes(b"Not SQLite at all. " * 99), "is damaged"),
        (lambda file: file.write_bytes(SAVED[: len(SAVED) // 2]), "is damaged"),
        (lambda file: file.write_bytes(SAVED[:-4096] + b"\xff" * 4096), "is damaged"),
        (lambda file: altered(file, "DROP TABLE brain_version"), "it holds no store"),
        (lambda file: altered(file, "UPDATE brain_version SET version_num = '0999'"), "upgrade"),
    ],
)
def test_a_store_that_cannot_be_opened_is_reported_and_left_as_it_is(agent, damage, cause):
    damage(file := file_of(agent))
    before = file.read_bytes()
    for attempt in (agent.list, lambda: agent.write("semantic", "k", 1)):
        with pytest.raises(StoreError, match=cause):
            attempt()
    assert file.read_bytes() == before
    file.rename(file.with_name("damaged"))
    assert agent.write("semantic", "k", 1).version == 1


def test_an_entry_that_is_no_longer_json_is_named(agent):
    altered(file_of(agent), "UPDATE brain_entries SET value = '{' WHERE key = 'migrate'")
    with pytest.raises(StoreError, match="damaged: tasks 'migrate'"):
        agent.list()


def test_a_link_to_another_agents_store_is_refused(agent, new_agent):
    entry = agent.write("semantic", "k", 1)
    file_of(other := new_agent()).symlink_to(file_of(agent))
    with pytest.raises(StoreError, match="is a link"):
        other.list()
    assert agent.list() == [entry]


def test_a_teammate_whose_project_was_deleted_is_passed_over(agent, new_agent):
    team_up(agent, gone := new_agent())
    gone.write("semantic", "theirs", "A walrus")
    agent.write("semantic", "ours", "A walrus")
    shutil.rmtree(gone.project.root)
    assert agent.finds("walrus") == ["ours"]


def test_asking_for_the_status_makes_no_store(agent):
    assert agent.project.run("store", "status").stdout.startswith("No store yet")
    assert not file_of(agent).exists()
