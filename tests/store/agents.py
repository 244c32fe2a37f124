"""Agents with a store, and ways to look at what they are sent."""

import datetime as dt
import re
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from signal import SIGINT

from brain_inject.bank.registry import Registry
from brain_inject.store import AsyncStore, Entry, Store
from brain_inject.store.teams import change_team
from tests.rigs.user import Project

HEBREW = {"lang": "he", "text": "שלום, אני מתקשר…"}
AWKWARD = [
    "'; DROP TABLE brain_entries; --",
    "$$) AS (v agtype); SELECT 1 --",
    '"}) DETACH DELETE a //',
    "a\n\nevent: delete\ndata: {}\r\n",
    '</entry><entry scope="tasks" key="x">',
    "100%_%s :me \\ \u2028 ../.. 😀",
]


class Agent(Store):
    """A registered project, and its store."""

    def __init__(self, user, root=None):
        self.project = Project(user, root or user.folder / f"agent-{uuid.uuid4().hex[:6]}")
        registered = Registry(user.home).register(self.project.root)
        self.id, self.name = registered.id, registered.name
        with user.acting():
            super().__init__(self.project.root)

    def for_asyncio(self):
        with self.project.user.acting():
            return AsyncStore(self.project.root)

    def keys(self, *arguments, **options):
        return [entry.key for entry in self.list(*arguments, **options)]

    def finds(self, text, **options):
        return [entry.key for entry in self.query(text, **options).entries]

    def link(self, source, kind, target):
        value = {"from": source, "type": kind, "to": target}
        return self.write("graph", f"{source}:{kind}:{target}", value)


def team_up(*agents, user=None):
    name = f"team-{uuid.uuid4().hex[:6]}"
    change_team((user or agents[0].project.user).home, name, joining=[a.id for a in agents])
    return name


def dated(scope, key, value, days_ago=0):
    """Make an entry for `restore`, which keeps its time."""
    when = dt.datetime.now(dt.UTC) - dt.timedelta(days=days_ago)
    fields = {"agent": "-", "author": "-", "tags": (), "version": 1, "session": None}
    times = {"created_at": when, "updated_at": when, "expires_at": None}
    return Entry(scope=scope, key=key, value=value, **fields, **times)


def take(events, count):
    """Give the next events. If they do not come, the test fails instead of hanging."""
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(lambda: list(islice(events, count))).result(90)
        except TimeoutError:
            events.close()
            raise


def told(events, count):
    return [(event.type, event.entry.key) for event in take(events, count)]


@contextmanager
def running(project, *arguments):
    """Run a command that goes on until Ctrl-C."""
    with subprocess.Popen(
        [*project.user.program, *arguments],
        cwd=project.root,
        env=project.user.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def serving(project):
    """Run `brain-inject serve`, and give its URL."""
    with running(project, "serve", "--port", "0") as process:
        yield re.search(r"http://\S+", process.stdout.readline())[0]
