"""A bank of release 0.1.0 gives up its private data without loss, however the move ends."""

import itertools
import json
import os
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from brain_inject.bank.forget import forgotten
from brain_inject.bank.migration import left_behind
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.table import HARNESSES
from tests.bank.test_format import FORMAT_1, LEARNED
from tests.learning.known_facts import PROMPT
from tests.rigs.repository import changes, clone_of, commit, empty_repository, findings
from tests.rigs.user import Project, write_files
from tests.rigs.waiting import eventually

BUCKET_GITIGNORE = "# brain-inject wrote this folder. To have git track it, delete this file.\n*\n"
NOT_IN_THE_FIXTURE = {
    ".gitignore": "/*\n!/.gitignore\n!/config.toml\n!/format\n!/fragments\n",
    "fragments/learned/.gitignore": BUCKET_GITIGNORE,
    "fragments/imported/handbook/.gitignore": BUCKET_GITIGNORE,
    "sessions/a/001-b.md": "User: Where is the otter?",
    "forgotten/20260101T000000.000000+0000/learned/yarn.md": "Use yarn.",
}


def old_project(user, *, in_git=True):
    project = empty_repository(user) if in_git else Project(user, user.folder / "plain")
    bank = shutil.copytree(FORMAT_1, project.root / ".brain")
    write_files(bank, NOT_IN_THE_FIXTURE)
    sessions = {"name": "sessions", "path": str(bank / "sessions"), "tier": "sessions"}
    agent = {"id": (bank / "id").read_text().strip(), "name": "old", "root": str(project.root)}
    record = {"format": 1, "agents": [agent | {"collections": [sessions]}]}
    write_files(user.home.data, {"agents.json": json.dumps(record)})
    if in_git:
        commit(project)
    return project


def contents(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return {
        (file.name, _dump(file) if file.suffix == ".sqlite" else file.read_bytes())
        for file in files
        if not file.name.endswith(("-wal", "-shm"))
    }


def _dump(file):
    with closing(sqlite3.connect(file)) as db:
        return "\n".join(db.iterdump())


@pytest.mark.parametrize("in_git", [True, False])
def test_everything_moves_and_works_and_the_person_is_told_once(user, in_git):
    project = old_project(user, in_git=in_git)
    assert "has moved what is not meant for git" in project.run("list").stderr
    assert project.run("list").stderr == ""
    if in_git:
        assert changes(project) == []
        project.git("clean", "-fdx")
    project.run("init")
    assert project.recalls(PROMPT) == [LEARNED]
    assert project.json("show", LEARNED)["audience"] == "private"
    assert "Sicily" in project.run("store", "query", "lemons").stdout
    assert "mute" in project.run("feedback").stdout
    assert "otter" in project.run("search", "otter", "--tier", "sessions").stdout
    assert "decisions" in project.run("neurons", "list").stdout
    project.run("move", "--undo")
    audiences = {each.path: each.audience for each in forgotten(project.agent)}
    assert audiences == {"team/standup.md": "team", "learned/yarn.md": "private"}
    assert sorted(os.listdir(project.root / ".brain")) == [  # noqa: PTH208
        *(".gitignore", "README.md", "config.toml", "format", "fragments", "id")
    ]


def test_a_hook_moves_it_too_and_keeps_itself_out_of_git(user):
    project = old_project(user)
    (agent,) = Registry(user.home).agents().values()
    HARNESSES["claude-code"].install(agent, user.home)
    (project.root / ".git/info/exclude").unlink()
    assert "has moved what" in project.chat().submit("Hello there.").notice
    assert changes(project) == []


@pytest.mark.parametrize(("has_links", "is_known"), [(True, True), (False, True), (True, False)])
def test_a_move_that_is_killed_at_any_step_is_finished_by_the_next(user, has_links, is_known):
    project, registry = old_project(user), Registry(user.home)
    if not is_known:  # as on a new machine
        registry.file.unlink()
    open_bank = partial(registry.find if is_known else registry.register, project.root)
    before = contents(project.root / ".brain")
    saved = {
        each: shutil.copytree(each, f"{each}-saved") for each in (project.root, user.home.data)
    }
    for step in itertools.count():
        was_killed = _killed_at(step, open_bank, has_links=has_links)
        assert changes(project) == []
        agent = open_bank()
        project.git("clean", "-fdx")
        lost = before - contents(project.root / ".brain", agent.paths.private)
        assert ({name for name, _ in lost}, agent.keeps_sessions) == ({"id"}, is_known), step
        if not was_killed:
            break
        for folder, copy in saved.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
    assert step > 30


def _killed_at(step, work, *, has_links):
    """Do some work in a process that dies just before its nth change to the disk."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, 9)
        return bool(status)
    steps = itertools.count()

    def dying(function):
        return lambda *a, **k: os._exit(9) if next(steps) == step else function(*a, **k)

    def across_disks(*_):
        raise OSError(18, "Invalid cross-device link")

    try:
        os.replace, os.unlink, os.fsync = map(dying, (os.replace, os.unlink, os.fsync))
        Path.hardlink_to = Path.hardlink_to if has_links else across_disks
        work()
        os._exit(0)
    finally:
        os._exit(1)


def test_a_store_that_is_in_use_waits_and_its_latest_writes_come_along(user):
    project = old_project(user)
    with closing(sqlite3.connect(project.root / ".brain/store.sqlite")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE latest (write)")
        with pytest.raises(UsageError, match="is in use"):
            Registry(user.home).find(project.root)
    assert "latest" in _dump(project.paths.store)


def test_a_note_that_was_committed_from_a_generated_bucket_stays_the_teams(user):
    project = old_project(user)
    project.git("add", "--force", f".brain/fragments/{LEARNED}")
    commit(project)
    assert (project.agent.notes.place_of(LEARNED).audience, changes(project)) == ("team", [])
    assert left_behind(project.agent) == []


def test_erasing_an_agent_that_was_never_upgraded_takes_its_data_too(user):
    project = old_project(user)
    user.run("erase", "old", "--yes")
    assert list(user.folder.rglob("*.sqlite")) == changes(project) == []


def test_a_clone_takes_no_private_data_that_was_committed_and_doctor_names_it(user):
    project = old_project(user)
    project.git("add", "--force", ".brain")
    commit(project)
    project.run("store", "write", "semantic", "later", "--text", "Not for git.")
    user.stop_daemon()
    assert ("Sicily" in _dump(project.paths.store), changes(project)) == (True, [])
    (clone := clone_of(project)).run("init")
    assert not clone.paths.store.exists()
    messages = [each["message"] for each in findings(clone, "git", status=1)]
    assert [("within git's reach" in each, "git tracks" in each) for each in messages[:2]] == [
        (True, False),
        (False, True),
    ]


def test_the_daemon_upgrades_the_projects_that_nobody_has_opened(user):
    project = old_project(user)
    write_files(project.root, {".claude/settings.local.json": '{"hook": "hooks/client.py"}'})
    user.run("daemon", "start")
    eventually(lambda: changes(project) == [])
    assert not (project.root / ".brain/store.sqlite").exists()
    assert list(user.home.data.glob("agents/*/agent.json"))


def test_a_daemon_that_was_running_before_the_move_is_stopped(user):
    user.run("daemon", "start")
    assert (old_project(user).paths.store.exists(), user.daemon_pid()) == (True, None)
