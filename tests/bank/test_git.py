"""Ordinary use of git neither loses nor exposes anything."""

import shlex
import shutil

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES
from tests.rigs.repository import (
    ABOUT_HARBOUR,
    HARBOUR,
    HARBOUR_PATH,
    changes,
    clone_of,
    commit,
    empty_repository,
    findings,
    repository,
)
from tests.rigs.user import Project, write_files


@pytest.fixture
def shop(shared_user):
    """A committed bank, with a private note, a store entry and a mute."""
    project = repository(shared_user)
    project.run("remember", HARBOUR, "--private")
    project.run("store", "write", "semantic", "lemons", "--text", "From Sicily.")
    project.run("feedback", "mute", CERTIFICATE)
    return project


def assert_whole(project):
    assert project.recalls(ABOUT_HARBOUR) == [HARBOUR_PATH]
    assert "From Sicily." in project.run("store", "read", "semantic", "lemons").stdout
    assert CERTIFICATE in project.run("feedback").stdout


def assert_empty(project):
    assert project.recalls(ABOUT_HARBOUR) == []
    assert project.run("store", "read", "semantic", "lemons").stdout == "null\n"


def test_git_add_takes_only_the_teams_files(shop):
    for harness in ("codex", "gemini"):
        shop.run("install", harness)
    shop.run("forget", INVOICES)
    commit(shop)
    others = [path for path in shop.git("ls-files").split() if "/fragments/" not in path]
    assert others == [".brain/.gitignore", ".brain/README.md", ".brain/format", "README"]
    assert findings(shop, "git") == []


@pytest.mark.parametrize("remedy", [["init"], ["doctor", "--fix"]])
def test_git_clean_loses_nothing_and_doctor_misses_the_hooks(shop, remedy):
    before = shop.agent.id
    shop.run("install", "codex")
    shop.git("clean", "-fdx")
    assert ["git clean" in f["message"] for f in findings(shop, "hooks", status=1)] == [True] * 2
    shop.run(*remedy)
    assert (shop.root / ".codex/hooks.json").exists()
    assert (shop.agent.id, changes(shop)) == (before, [])
    assert_whole(shop)


def test_git_clean_may_take_a_whole_bank_that_was_never_committed(shared_user):
    project = empty_repository(shared_user)
    project.run("init")
    project.run("remember", HARBOUR, "--private")
    project.git("clean", "-fdx")
    assert HARBOUR in project.run("show", HARBOUR_PATH).stdout


def test_a_branch_older_than_the_bank_has_the_private_data_and_exposes_none(shop):
    shop.git("switch", "old")
    assert changes(shop) == []
    shop.git("clean", "-fd")
    assert_whole(shop)
    assert shop.recalls(ABOUT[INVOICES]) == []
    assert "older than the bank" in findings(shop, "git")[0]["message"]
    shop.run("init")
    shop.git("switch", "main")  # which a new `.brain/format` would have blocked
    shop.index()
    assert shop.recalls(ABOUT[INVOICES]) == [INVOICES]


def test_a_project_that_becomes_a_repository_is_protected_from_the_next_prompt(project):
    before = project.agent.id
    project.git("init")
    assert [path for path in changes(project) if not path.startswith(".brain/")] == []
    project.recalls(ABOUT[INVOICES])
    project.git("clean", "-fdx")
    assert project.agent.id == before


def test_a_moved_project_recalls_and_a_clone_at_its_old_path_is_nobody(shop):
    shop.git("add", "--force", ".brain/id")
    commit(shop)
    before = shop.agent.id
    moved = Project(shop.user, shop.root.rename(f"{shop.root}-moved"))
    clone = clone_of(moved, root=shop.root)
    assert "not registered" in clone.run("list", status=1).stderr
    said = clone.run("init").stdout
    assert (clone.agent.id != before, "init --restore" in said) == (True, True)
    assert_empty(clone)
    assert_whole(moved)
    assert moved.agent.id == before


def test_a_new_clone_can_take_up_the_agent_of_a_deleted_one(shop):
    origin, before = clone_of(shop), shop.agent.id
    shutil.rmtree(shop.root)
    clone = clone_of(origin, root=shop.root)
    command = next(line for line in clone.run("init").stdout.splitlines() if "--restore" in line)
    assert before in str(findings(clone, "other agents"))
    clone.run(*shlex.split(command)[1:])
    assert clone.agent.id == before
    assert_whole(clone)


@pytest.mark.parametrize("way", ["committed id", "written id", "git file"])
def test_no_file_in_a_repository_takes_another_agents_identity(shop, way):
    thief = Project(shop.user, shop.root.with_suffix(".thief"))
    if way == "git file":
        write_files(thief.root, {".git": f"gitdir: {shop.root}/.git\n"})
    else:
        write_files(thief.root, {".brain/id": shop.agent.id})
    if way == "committed id":
        thief.git("init")
        commit(thief)
    thief.run("list", status=1)
    thief.run("init")
    assert_empty(thief)
    assert_whole(shop)


def test_a_copy_starts_with_the_store_but_without_the_private_notes(shop):
    copy = Project(shop.user, shutil.copytree(shop.root, shop.root.with_suffix(".copy")))
    assert copy.chat().submit(ABOUT[INVOICES]) == SILENCE
    copy.run("init")
    assert "From Sicily." in copy.run("store", "read", "semantic", "lemons").stdout
    assert copy.recalls(ABOUT_HARBOUR) == []
    assert_whole(shop)


def test_doctor_sees_what_git_tracks_or_would_add_of_this_machine(shop):
    (shop.root / ".git/info/exclude").write_text("")
    assert "`git add -A` would commit" in findings(shop, "git", status=1)[0]["message"]
    shop.run("doctor", "--fix")
    assert changes(shop) == []
    shop.git("add", "--force", ".claude/settings.local.json", ".brain/id")
    assert "git tracks" in shop.run("init").stderr
    (found,) = findings(shop, "git", status=1)
    shop.git(*shlex.split(found["fix"].split("`")[1])[1:])
    assert findings(shop, "git") == []


def test_doctor_says_which_team_notes_git_clean_would_delete(shop):
    shop.run("remember", "Walruses like trombones.")
    assert "1 team note not yet in git" in findings(shop, "git")[0]["message"]
    write_files(shop.root, {".brain/fragments/.gitignore": "walruses*"})
    assert "git ignores 1 team note" in findings(shop, "git")[0]["message"]


def test_a_copied_package_or_a_new_one_in_a_moved_ones_place_is_not_its_agent(shared_user):
    top = empty_repository(shared_user)
    (package := Project(shared_user, top.root / "a")).run("init")
    package.run("remember", HARBOUR, "--private")
    commit(top)
    top.git("mv", "a", "moved")
    assert HARBOUR_PATH in top.run("list", cwd=top.root / "moved").stdout
    shutil.copytree(top.root / "moved", top.root / "copy")
    for other in (Project(shared_user, top.root / name) for name in ("a", "copy")):
        other.run("list", status=1)
        other.run("init")
        assert other.json("list") == []


def test_a_backup_copy_that_takes_a_moved_projects_agent_says_so_and_gives_it_back(shop):
    copy = Project(shop.user, shutil.copytree(shop.root, shop.root.with_suffix(".bak")))
    moved = Project(shop.user, shop.root.rename(f"{shop.root}-moved"))
    assert f"to {copy.root}." in copy.run("list").stderr
    follow_restore(moved)
    assert_whole(moved)
    copy.run("list", status=1)


def test_a_package_that_a_teammate_has_renamed_can_go_on_with_its_agent(shared_user):
    top = empty_repository(shared_user)
    (package := Project(shared_user, top.root / "pkg")).run("init")
    package.run("remember", HARBOUR, "--private")
    commit(top)
    (theirs := clone_of(top)).git("mv", "pkg", "lib")
    commit(theirs)
    top.git("pull", "--quiet", theirs.root)
    follow_restore(renamed := Project(shared_user, top.root / "lib"))
    assert HARBOUR_PATH in renamed.run("list").stdout


def test_a_collection_that_is_on_another_branch_is_no_problem(shop):
    write_files(shop.root, {"docs/a.md": "An otter."})
    shop.run("collection", "add", "docs")
    commit(shop)
    shop.git("switch", "old")
    assert findings(shop, "index") == []


def follow_restore(project):
    said = project.run("init").stdout
    project.run(*shlex.split(next(line for line in said.splitlines() if "--restore" in line))[1:])
