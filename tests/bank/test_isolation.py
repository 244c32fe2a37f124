"""An agent recalls from its own bank and from no other."""

import os
import shutil
from pathlib import Path

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.system.home import Home
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, NOTES
from tests.rigs.user import Project

THEIRS = ABOUT[INVOICES]
WITHOUT_INVOICES = {path: note for path, note in NOTES.items() if path != INVOICES}


@pytest.mark.parametrize("names", [("work/app", "home/app"), ("a-b", "a/b"), ("项目", "工作")])
def test_projects_with_similar_names_share_nothing(shared_user, names):
    owner = shared_user.project(NOTES, names[0])
    other = shared_user.project(WITHOUT_INVOICES, names[1])
    assert owner.recalls(THEIRS) == [INVOICES]
    assert other.recalls(THEIRS) == []
    assert INVOICES not in [hit["path"] for hit in other.json("search", THEIRS)]


def test_changing_into_a_siblings_folder_does_not_change_the_bank(shared_user, project):
    chat = shared_user.project(WITHOUT_INVOICES).chat()
    chat.cwd = project.root
    assert chat.submit(THEIRS) == SILENCE
    assert chat.submit(ABOUT[MIGRATIONS]).paths == [MIGRATIONS]


@pytest.mark.parametrize(
    "link",
    [f".brain/fragments/{INVOICES}", ".brain/fragments/decisions", ".brain/fragments", ".brain"],
)
def test_a_link_into_a_siblings_bank_brings_nothing_over(shared_user, project, link):
    other = shared_user.project(NOTES)
    (other.root / link).rename(other.root / "put-aside")
    (other.root / link).symlink_to(project.root / link)
    if link != ".brain":
        other.index()
    assert other.recalls(THEIRS) == []


def test_a_copy_is_not_live_until_init_makes_it_a_new_agent(shared_user, project):
    copy = Project(shared_user, shutil.copytree(project.root, project.root.with_suffix(".copy")))
    assert copy.chat().submit(THEIRS) == SILENCE
    copy.run("init")
    assert copy.recalls(THEIRS) == project.recalls(THEIRS) == [INVOICES]
    assert (copy.root / ".brain/id").read_text() != (project.root / ".brain/id").read_text()


@pytest.mark.parametrize("leaves_a_link", [False, True])
def test_after_a_move_init_finds_the_same_agent(shared_user, project, leaves_a_link):
    identity = (project.root / ".brain/id").read_text()
    moved = Project(shared_user, project.root.rename(f"{project.root}-moved"))
    if leaves_a_link:
        project.root.symlink_to(moved.root)
    moved.run("init")
    assert (moved.root / ".brain/id").read_text() == identity
    assert moved.recalls(THEIRS) == [INVOICES]


def test_another_letter_case_names_the_same_agent(home, monkeypatch):
    registry, real, typed = Registry(Home.find()), home / "Café", home / "CAFE\u0301"
    agent = registry.register(real)
    if not typed.exists():  # this disk heeds case, so play one that does not
        typed.symlink_to(real)
        listdir = os.listdir
        monkeypatch.setattr(os.path, "realpath", lambda at, **_: str(Path(at).absolute()))
        monkeypatch.setattr(os, "listdir", lambda at: list(set(listdir(at)) - {typed.name}))
    assert registry.find(typed) == registry.register(typed) == agent


def test_a_bank_that_macos_keeps_from_us_does_not_pass_for_no_bank(home, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    registry = Registry(Home.find())
    registry.register(home / "Documents")
    with monkeypatch.context() as patch:  # permissions would not stop root
        patch.setattr("brain_inject.system.files.open", refuse, raising=False)
        patch.setattr(os, "open", refuse)
        with pytest.raises(UsageError, match=r"cannot read .*Documents/.brain .Operation not"):
            registry.find(home / "Documents")


def test_a_subfolder_and_a_worktree_use_the_bank_but_a_nested_repository_does_not(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Start")
    project.git("worktree", "add", worktree := project.root.with_suffix(".worktree"))
    project.git("init", nested := project.root / "vendor")
    (subfolder := project.root / "src" / "deep").mkdir(parents=True)
    assert project.chat(subfolder).submit(THEIRS).paths == [INVOICES]
    assert project.chat(worktree).submit(THEIRS).paths == [INVOICES]
    assert project.chat(nested).submit(THEIRS) == SILENCE


def test_a_loop_of_links_among_gits_files_leads_to_no_bank(project):
    (nested := project.root / "vendor").mkdir()
    (nested / ".git").write_text("gitdir: loop\n")
    (nested / "loop").symlink_to("loop")
    assert "has no bank" in project.run("list", cwd=nested, status=1).stderr.splitlines()[0]
