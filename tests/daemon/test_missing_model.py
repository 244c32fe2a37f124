"""Without its model, recall goes on by keyword, says so, and heals."""

import os
import shutil

import pytest

from tests.rigs.commands import problems
from tests.rigs.environment import MODELS
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, INVOICES, NOTES, UNRELATED
from tests.rigs.user import Project, User
from tests.rigs.waiting import eventually

FOLDER = "models--Xenova--all-MiniLM-L6-v2"


def put_model(user):
    shutil.rmtree(user.home.models / FOLDER, ignore_errors=True)
    shutil.copytree(MODELS / FOLDER, user.home.models / FOLDER, symlinks=True)
    for centre in MODELS.glob("centre-*"):  # or each new daemon would compute it again
        shutil.copy(centre, user.home.models)


@pytest.fixture(params=["missing", "cut short"])
def project(request, home, embedder):
    with User(home, BRAIN_INJECT_MODELS=str(home / "models"), HF_HUB_OFFLINE="1") as user:
        if request.param == "cut short":
            put_model(user)
            os.truncate(next(user.home.models.rglob("*.onnx")), 100_000)
        project = Project(user, home / "shop")
        project.write(NOTES)
        assert "Only keywords" in project.run("init").stderr
        yield project


def similarity(project):
    hit = project.json("search", "invoice totals")[0]
    assert hit["path"] == INVOICES
    return hit["similarity"]


def test_offline_recall_goes_on_by_keyword_until_the_model_is_back(project, request):
    chat = project.chat()
    warning = chat.say(UNRELATED)
    assert (warning.block, "cannot load the model" in warning.notice) == ("", True)
    assert chat.say(UNRELATED) == SILENCE
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    assert similarity(project) is None

    (found,) = problems(project)
    assert (found["check"], found["automatic"]) == ("model", True)
    assert f"is {request.node.callspec.id}" in found["message"]

    pid = project.user.daemon_pid()
    put_model(project.user)
    project.run("index")
    assert similarity(project) > 0.25
    assert project.chat().say(UNRELATED) == SILENCE
    assert project.user.daemon_pid() == pid


@pytest.mark.external
@pytest.mark.parametrize("project", ["cut short"], indirect=True)
def test_online_doctor_fetches_it_again(project):
    del project.user.environment["HF_HUB_OFFLINE"]
    assert "fixed    model" in project.run("doctor", "--fix").stdout
    assert eventually(lambda: similarity(project)) > 0.25


@pytest.mark.external
def test_online_a_prompt_is_enough_to_fetch_it_again(project):
    project.user.stop_daemon()
    del project.user.environment["HF_HUB_OFFLINE"]
    project.chat().submit(UNRELATED)
    assert eventually(lambda: similarity(project), timeout=300) > 0.25
