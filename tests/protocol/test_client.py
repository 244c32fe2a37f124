"""The table of operations, and the one retry policy."""

import asyncio
import sys

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.daemon.operations.dispatch import HANDLERS
from brain_inject.errors import DaemonError
from brain_inject.protocol import client, operations
from brain_inject.store import AsyncStore, Store
from tests.rigs.user import Project

OUTDATED = """
from brain_inject.daemon import __main__, core
core.DaemonCore._is_outdated = lambda *_: True
__main__.main()
"""


def test_every_operation_has_a_handler_and_a_name_of_its_own():
    table = [each for each in vars(operations).values() if isinstance(each, operations.Operation)]
    assert sorted(each.name for each in table) == sorted(HANDLERS)


def call_the_daemon(project):
    client.Client(project.user.home, project.root).call(operations.DAEMON_STATUS, 0)


def read_the_store(project):
    with Store(project.root) as store:
        store.read("semantic", "lemons")


def follow_the_store(project):
    async def follow():
        async with AsyncStore(project.root) as store:
            await anext(store.subscribe())

    asyncio.run(follow())


@pytest.mark.parametrize("call", [call_the_daemon, read_the_store, follow_the_store])
def test_a_caller_whose_every_daemon_leaves_gives_up(user, monkeypatch, call):
    project = Project(user, user.folder / "shop")
    monkeypatch.setattr(client, "module_command", lambda _: [sys.executable, "-c", OUTDATED])
    monkeypatch.setattr(client, "_MAX_ATTEMPTS", 2)
    with user.acting():
        Registry(user.home).register(project.root)
        with pytest.raises(DaemonError, match="leaves at once"):
            call(project)
