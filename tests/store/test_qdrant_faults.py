"""Recall and the commands, with a Qdrant server that is far away, busy or down."""

import re
from importlib.metadata import version

import pytest
from qdrant_client.common.version_check import is_compatible

from tests.rigs.installation import CHECKOUT
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES, UNRELATED
from tests.rigs.qdrant import Qdrant
from tests.rigs.user import Project
from tests.rigs.waiting import eventually


@pytest.fixture
def server():
    with Qdrant() as running:
        yield running


@pytest.fixture
def project(server, user):
    user.configure(qdrant_url=server.url)
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.run("init")
    yield project
    user.stop_daemon()


def test_an_unprimed_prompt_asks_once_for_the_notes_and_once_for_the_store(project, server):
    project.run("store", "write", "semantic", "mascot", "The mascot is a walrus.", "--text")
    project.run("store", "query", "walrus")
    chat = project.chat()
    for number in range(4):
        chat.say(f"{UNRELATED} Part {number}.", f"Here is draft {number}, about spring and rain.")
    project.write({"new.md": "A new note makes every cached lookup stale."})
    project.index()
    server.requests.clear()
    assert chat.submit(ABOUT[INVOICES]).paths == [INVOICES]
    assert 1 <= len(server.requests) <= 2


def test_while_it_is_down_notes_are_shown_and_changes_follow_later(project, server):
    project.user.stop_daemon()
    server.refusal = lambda method, path: 503
    project.write({"otters.md": "Otters hold hands."})
    project.file_of(CERTIFICATE).unlink()
    assert "hold hands" in project.run("show", "otters.md").stdout
    assert INVOICES in project.run("list").stdout
    assert "cannot use the Qdrant server" in project.run("search", "otters", status=1).stderr

    server.refusal, server.uploaded = lambda method, path: None, 0
    assert eventually(lambda: server.uploaded)
    project.index()
    assert project.json("search", "otters")[0]["path"] == "otters.md"
    assert server.uploaded <= 2
    (name,) = server.names()
    assert server.local.count(name).count == len(NOTES)


def test_the_server_in_compose_fits_the_client():
    (pinned,) = re.findall(r"qdrant/qdrant:v([\d.]+)", (CHECKOUT / "compose.yaml").read_text())
    assert is_compatible(version("qdrant-client"), pinned)
