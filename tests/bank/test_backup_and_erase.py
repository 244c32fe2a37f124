"""Backing up, restoring and erasing all of an agent."""

import shutil

import pytest

from brain_inject.daemon.core import DaemonCore
from brain_inject.daemon.open_banks import OpenBanks
from tests.rigs.notes import ABOUT, INVOICES
from tests.rigs.repository import (
    ABOUT_HARBOUR,
    HARBOUR,
    HARBOUR_PATH,
    clone_of,
    findings,
    repository,
    worktree_of,
)
from tests.rigs.user import temporary_user, write_files


@pytest.fixture
def shop(user):
    project = repository(user)
    project.run("remember", HARBOUR, "--private")
    project.run("store", "write", "semantic", "lemons", "--text", "Slewing rings from Sicily.")
    assert HARBOUR_PATH in project.recalls(ABOUT_HARBOUR)
    return project


def files_with(user, word):
    files = (each for each in user.home.data.rglob("*") if each.is_file())
    return [each for each in files if word.encode() in each.read_bytes()]


def test_a_copy_of_the_private_folder_restores_an_agent_on_another_machine(shop, tmp_path, refused):
    write_files(tmp_path / "vault", {"otter.md": "An otter."})
    shop.run("collection", "add", tmp_path / "vault")
    private = shop.json("status")["bank"]["private_folder"]
    shop.run("daemon", "stop")
    backup = shutil.copytree(private, tmp_path / "backup")
    assert "is still there" in refused(clone_of(shop), "init", "--restore", backup)
    with temporary_user() as other:
        clone = clone_of(shop, other, other.folder / "shop")
        assert "agent.json" in refused(clone, "init", "--restore", tmp_path)
        clone.run("init", "--restore", backup)
        assert clone.agent.id == shop.agent.id
        assert HARBOUR_PATH in clone.recalls(ABOUT_HARBOUR)
        assert "Sicily" in clone.run("store", "read", "semantic", "lemons").stdout
        assert "otter" in clone.run("search", "otter", "-c", "vault").stdout


@pytest.mark.parametrize("is_deleted", [False, True])
def test_erase_leaves_no_word_of_an_agent_and_spares_the_others(shop, user, refused, is_deleted):
    other, name = repository(user), shop.agent.id
    other.run("remember", "Walruses like trombones.", "--everywhere")
    assert worktree_of(shop).recalls(ABOUT[INVOICES]) == [INVOICES]
    if is_deleted:
        shutil.rmtree(shop.root)
        assert f"erase {name}" in findings(other, "other agents")[0]["fix"]
    assert "--yes" in refused(other, "erase", name)
    assert files_with(user, "slewing")
    other.run("erase", name, "--yes")
    assert files_with(user, "slewing") == files_with(user, name) == []
    assert list(user.home.data.rglob(f"*{name}*")) == []
    assert "trombones" in other.run("list").stdout
    if not is_deleted:
        assert (shop.fragments / INVOICES).exists()
        shop.run("list", status=1)


def test_the_daemon_drops_the_indexes_of_projects_and_worktrees_that_are_gone(shop, user):
    other = repository(user)
    kept, removed = worktree_of(other), worktree_of(other)
    for each in (kept, removed):
        each.index()
    user.stop_daemon()
    shutil.rmtree(shop.root)
    other.git("worktree", "remove", removed.root)
    core = DaemonCore(user.home, lambda: None)
    OpenBanks(core).prune()
    core.scheduler.shutdown()
    assert [each.name[:32] for each in user.home.cache.glob("*/*")] == [other.agent.id] * 2
    assert [each.name for each in files_with(user, HARBOUR) if each.suffix == ".md"]


def test_a_lost_private_folder_is_named_and_can_be_restored(shop, user, tmp_path):
    user.stop_daemon()
    shutil.move(shop.paths.private, tmp_path / "backup")
    assert "has lost" in findings(shop, "private data")[0]["message"]
    shop.run("init", "--restore", tmp_path / "backup")
    assert HARBOUR_PATH in shop.recalls(ABOUT_HARBOUR)
