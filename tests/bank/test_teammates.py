"""Someone who clones a repository is told how to join, and gets the team's collections."""

from unittest.mock import patch

import pytest

from tests.harnesses.claude_code.test_plugin import HOOKS
from tests.rigs.hook import SILENCE
from tests.rigs.installation import CHECKOUT
from tests.rigs.repository import (
    ABOUT_HARBOUR,
    HARBOUR,
    changes,
    clone_of,
    commit,
    findings,
    repository,
)
from tests.rigs.user import Project, write_files

LIST = ".brain/collections.toml"


@pytest.fixture
def shop(shared_user):
    return repository(shared_user, files={"docs/adr/crane.md": HARBOUR, ".gitignore": "/mine\n"})


def test_a_clone_gets_the_collections_inside_the_repository_at_init(shop, tmp_path):
    write_files(shop.root, {"mine/otter.md": "An otter.", tmp_path / "vault/a.md": "A badger."})
    for folder in ("docs/adr", "mine", tmp_path / "vault"):
        shop.run("collection", "add", folder, "--tier", "brain")
    assert changes(shop) == [".brain/collections.toml"]  # release 0.1.0 does not read that file
    commit(shop)
    (clone := clone_of(shop)).run("init")
    assert [each["name"] for each in clone.json("collection", "list")] == ["brain", "adr"]
    assert (clone.recalls(ABOUT_HARBOUR), changes(clone)) == (["crane.md"], [])


def test_doctor_names_a_collection_that_came_with_a_pull(shop):
    (clone := clone_of(shop)).run("init")
    shop.run("collection", "add", "docs/adr")
    commit(shop)
    clone.git("pull", "--quiet")
    assert "that you lack: adr" in findings(clone, "git")[0]["message"]
    clone.run("init")
    assert "off the team's list" in clone.run("collection", "remove", "adr").stdout
    clone.run("init")
    assert len(clone.json("collection", "list")) == 1


def test_a_list_with_a_merge_conflict_is_named_and_changes_nothing(shop, refused):
    write_files(shop.root, {".brain/collections.toml": "<<<<<<< HEAD\n"})
    assert "collections.toml cannot be read" in refused(shop, "collection", "add", "docs/adr")
    assert len(shop.json("collection", "list")) == 1
    assert "cannot be read" in shop.run("init").stderr


@pytest.mark.parametrize("by_plugin", [False, True])
def test_a_clone_says_how_to_join_and_a_hook_that_runs_there_says_so_once(
    shop, tmp_path, by_plugin
):
    clone = clone_of(shop)
    assert "brain-inject init" in (clone.root / ".brain/README.md").read_text()
    assert "brain-inject init" in findings(clone, "registration", status=1)[0]["fix"]
    chat = clone.chat()
    chat.environment |= {"CLAUDE_PLUGIN_ROOT": str(CHECKOUT), "CLAUDE_PLUGIN_DATA": str(tmp_path)}
    plugin = HOOKS["SessionStart"][0]["hooks"][0]["command"]
    command = plugin if by_plugin else shop.hook_command("SessionStart")
    with patch.object(clone, "hook_command", lambda _: command):
        first, second = (chat.fire("SessionStart", source="startup") for _ in range(2))
    assert (first.block, "brain-inject init" in first.notice, second) == ("", True, SILENCE)


def test_a_repository_of_dotfiles_does_not_open_the_home_folder_to_a_project(user):
    write_files(user.folder, {"Documents/diary.md": HARBOUR, "Documents/tracked.md": "A walrus."})
    (home := Project(user, user.folder)).git("init")
    home.git("add", "Documents/tracked.md")
    listed = '[[collections]]\nname = "a"\ntier = "brain"\npath = "../Documents"\n'
    write_files((project := Project(user, user.folder / "unpacked")).root, {LIST: listed})
    assert "outside the repository" in project.run("init").stderr
