"""What the daemon does for learning: background runs, and noting gaps."""

import subprocess
import sys
import time

import pytest

from brain_inject import Bank
from brain_inject.bank.registry import Registry
from brain_inject.learning.gaps import gaps
from brain_inject.learning.journal import journal_events
from tests.learning.known_facts import PNPM, PROMPT
from tests.learning.local_model import LocalModel
from tests.rigs.claude_home import recorded_chat
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, NOTES, UNRELATED
from tests.rigs.waiting import eventually


@pytest.fixture
def server():
    with LocalModel() as made:
        yield made


def test_it_learns_only_once_asked_and_then_at_each_of_its_moments(user, server):
    def runs():
        return sum(each.type == "learn:completed" for each in journal_events(agent))

    model = {"learn_model": "small", "learn_url": f"{server.url}/v1"}
    user.configure(**model)
    project = user.project(NOTES)
    agent, chat = Registry(user.home).find(project.root), recorded_chat(project)
    chat.say(PNPM.said)
    chat.fire("SessionEnd", reason="other")
    time.sleep(1.5)  # past the moment at which a run would start
    assert (children_of(user.daemon_pid()), server.asked) == (0, [])

    user.configure(**model, learn_in_background=True)
    chat.fire("SessionEnd", reason="other")
    eventually(lambda: runs() == 1, timeout=180)
    project.index()
    assert project.recalls(PROMPT) == ["learned/the-project-uses-pnpm.md"]
    calls = len(server.asked)
    assert "'enum': [0.0, 0.1," in str(server.asked[0]["response_format"])

    assert chat.fire("PreCompact", trigger="auto") == SILENCE
    eventually(lambda: runs() == 2)

    user.configure(**model, learn_in_background=True, learn_every_hours=0.0003)
    chat.fire("Stop", last_assistant_message="Okay.")
    eventually(lambda: runs() >= 3)
    user.configure(**model)
    eventually(lambda: not children_of(user.daemon_pid()))
    assert len(server.asked) == calls


def children_of(pid):
    listed = subprocess.check_output(["ps", "-A", "-o", "ppid="], text=True)
    return listed.split().count(str(pid))


ASLEEP_FOR_A_DAY = """
import asyncio, datetime as dt, os, time
from apscheduler.schedulers import base
from brain_inject.system.home import Home
from brain_inject.daemon.server import _Server
from brain_inject.daemon.service import Service

class Tomorrow(dt.datetime):
    def now(zone):
        return dt.datetime.now(zone) + dt.timedelta(days=1)

service = Service(Home.find())
service.scheduler.add_job(os._exit, "interval", [0], hours=6)
time.sleep(0.3)  # until the scheduler has begun its wait
base.datetime = Tomorrow  # in sleep the wall clock moves, and that wait's clock does not
asyncio.run(_Server(service).main_loop())
os._exit(1)
"""


def test_a_job_that_fell_due_while_the_laptop_slept_runs_when_it_wakes(user):
    user.configure(idle_minutes=0.05)
    user.home.socket.parent.mkdir(parents=True, exist_ok=True)
    user.home.socket.touch()  # the daemon stays only while this is there
    try:
        subprocess.run([sys.executable, "-c", ASLEEP_FOR_A_DAY], env=user.environment, check=True)
    finally:
        user.home.socket.unlink()


def test_a_search_that_finds_nothing_is_a_gap_once_there_is_a_brain(user):
    project = user.project(NOTES)
    with user.acting():
        bank, agent = Bank(project.root), Registry(user.home).find(project.root)
        bank.search("How far away is Neptune?")
        agent.paths.learning.mkdir()
        for question in ABOUT.values():
            bank.search(question)
        bank.search("certificate", buckets=["team"])
        bank.search(UNRELATED)
    assert eventually(lambda: gaps(agent)) == (UNRELATED,)
