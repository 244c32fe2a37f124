"""A worktree has its repository's agent, and its own branch's notes."""

from dataclasses import replace

import pytest

from brain_inject.bank.registry import Registry
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES, RELEASE, RULES
from tests.rigs.repository import (
    ABOUT_HARBOUR,
    HARBOUR,
    HARBOUR_PATH,
    changes,
    commit,
    empty_repository,
    repository,
    worktree_of,
)
from tests.rigs.user import Project, write_files


@pytest.fixture
def shop(shared_user):
    return repository(shared_user)


def test_the_checkouts_own_version_of_a_note_counts(shop):
    worktree = worktree_of(shop)
    worktree.write({INVOICES: NOTES[INVOICES] + "Now in tenths."})
    (worktree.fragments / CERTIFICATE).unlink()
    worktree.index()
    assert "tenths" in worktree.chat().submit(ABOUT[INVOICES]).block
    assert worktree.recalls(ABOUT[CERTIFICATE]) == []
    assert "tenths" not in shop.chat().submit(ABOUT[INVOICES]).block
    assert shop.recalls(ABOUT[CERTIFICATE]) == [CERTIFICATE]
    (chat := shop.chat()).cwd = worktree.root  # an agent that has gone there since it started
    assert "tenths" in chat.submit(ABOUT[INVOICES]).block


def test_nothing_done_in_a_worktree_dirties_the_main_checkout_or_makes_an_agent(shop):
    worktree, before = worktree_of(shop), Registry(shop.user.home).agents().keys()
    assert f"shares the agent of {shop.root}" in worktree.run("init").stdout
    assert (Registry(shop.user.home).agents().keys(), changes(worktree)) == (before, [])
    worktree.run("remember", HARBOUR, "--replaces", INVOICES)
    worktree.run("move", MIGRATIONS, "ops")
    worktree.run("doctor")
    assert "no move to undo" in shop.run("move", "--undo", status=1).stderr
    assert (changes(shop), len(changes(worktree))) == ([], 4)


@pytest.mark.parametrize("options", [[], ["--private"]])
def test_notes_that_are_on_no_branch_count_in_every_checkout(shop, options):
    worktree = worktree_of(shop)
    shop.run("remember", HARBOUR, *options)
    worktree.index()
    assert worktree.recalls(ABOUT_HARBOUR) == [HARBOUR_PATH]


def test_a_worktree_older_than_the_bank_reads_the_main_notes_but_cannot_change_them(shop, refused):
    worktree = worktree_of(shop, "old")
    worktree.run("remember", HARBOUR)
    commit(worktree)
    worktree.index()
    assert worktree.recalls(ABOUT[INVOICES]) == [INVOICES]
    for command in (["forget", INVOICES], ["move", INVOICES, "ops"]):
        assert "not on this branch" in refused(worktree, *command)
    assert changes(shop) == []


def test_a_note_that_git_would_ignore_outlives_the_worktree(shared_user):
    shop = repository(shared_user, files={".gitignore": ".brain\n"})
    (worktree := worktree_of(shop)).run("remember", HARBOUR)
    for audience in ("--private", "--team"):
        worktree.run("move", HARBOUR_PATH, audience)
    shop.git("worktree", "remove", worktree.root)
    assert (HARBOUR in shop.run("show", HARBOUR_PATH).stdout, changes(shop)) == (True, [])


def test_a_hold_on_one_branch_is_not_skipped_for_the_other_having_none(shop):
    (worktree := worktree_of(shop)).write({RELEASE: RULES[RELEASE]})
    worktree.index()
    shop.recalls(ABOUT[INVOICES]), shop.run("log")
    assert worktree.chat().run("touch released").held
    assert not shop.chat().run("touch released").held


def test_a_collection_in_the_repository_follows_the_branch_too(shop):
    write_files(shop.root, {"docs/crane.md": HARBOUR})
    shop.run("collection", "add", "docs", "--tier", "brain")
    commit(shop)
    write_files((worktree := worktree_of(shop)).root, {"docs/crane.md": f"{HARBOUR} Use lard."})
    assert "lard" in worktree.run("show", "docs:crane.md").stdout


def test_the_worktrees_of_a_bare_repository_share_an_agent_that_outlives_the_first(shared_user):
    origin = empty_repository(shared_user)
    origin.git("clone", "--quiet", "--bare", ".", bare := origin.root.with_suffix(".git"))
    first, second = (worktree_of(Project(shared_user, bare)) for _ in range(2))
    first.run("init")
    first.run("remember", HARBOUR, "--private")
    assert HARBOUR in second.run("show", HARBOUR_PATH).stdout
    second.git("worktree", "remove", "--force", first.root)
    assert HARBOUR in second.run("show", HARBOUR_PATH).stdout


def test_an_agent_that_an_earlier_release_gave_a_worktree_stays_its_own(shop):
    worktree, registry = worktree_of(shop), Registry(shop.user.home)
    with registry.editing() as agents:
        agents["0" * 32] = replace(shop.agent, id="0" * 32, root=str(worktree.root))
    write_files(worktree.root, {".brain/id": "0" * 32})
    assert worktree.agent.id == "0" * 32
    worktree.git("clean", "-fdx")
    assert worktree.agent.id == "0" * 32 != shop.agent.id == worktree_of(shop).agent.id


def test_init_in_a_worktree_whose_repository_has_moved_makes_no_agent(shop, refused):
    worktree = worktree_of(shop)
    shop.root.rename(f"{shop.root}-moved")
    assert "git worktree repair" in refused(worktree, "init")
