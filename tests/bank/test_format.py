"""A bank that release 0.1.0 wrote. Later releases must open it, so never write it again."""

import shutil
from pathlib import Path

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.store import Store
from tests.learning.known_facts import PROMPT
from tests.rigs.commands import report, run
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "bank-format-1"
LEARNED = "learned/the-project-uses-pnpm.md"


def test_a_bank_of_format_1_opens_whole(shared_user):
    shutil.copytree(FORMAT_1, shared_user.folder / "old" / ".brain")
    project = shared_user.project(name="old")
    assert project.index().problems == ()
    assert project.recalls(ABOUT[MIGRATIONS]) == [MIGRATIONS]
    assert project.recalls(PROMPT) == [LEARNED]
    assert project.recalls(ABOUT[CERTIFICATE]) == []  # it is muted
    assert INVOICES in run(project, "feedback")
    assert "Fridays" in report(project, "search", "trombone", "--tag", "music")[0]["text"]
    with shared_user.acting(), Store(project.root) as store:
        assert [entry.value for entry in store.query("lemons").entries] == [
            "Lemons come from Sicily."
        ]
    assert "decisions" in run(project, "neurons", "list")

    (project.root / "HANDBOOK.md").write_text("# Backups\n\nBackups go to disk every night.\n")
    run(project, "import", "HANDBOOK.md")
    (imported,) = project.fragments.glob("imported/**/*.md")
    assert "to disk" in imported.read_text()
    run(project, "move", "--undo")
    run(project, "forget", "--undo", "team/standup.md")
    assert (project.fragments / "style/icons.md").is_file()
    assert (project.fragments / "team/standup.md").is_file()


@pytest.mark.parametrize(("written", "cause"), [("2\n", "newer"), ("one", "the bank's format")])
def test_another_format_is_refused_and_left_as_it_is(project, written, cause):
    (file := project.root / ".brain" / "format").write_text(written)
    before = sorted(project.root.rglob("*"))
    for command in (["init"], ["remember", "A walrus"], ["search", "invoices"]):
        assert cause in project.run(*command, status=1).stderr
    answer = project.chat().submit(ABOUT[INVOICES])
    assert (answer.block, cause in answer.notice) == ("", True)
    assert (sorted(project.root.rglob("*")), file.read_text()) == (before, written)


@pytest.mark.parametrize("written", [b"\xef\xbb\xbf1\r\n", None])
def test_the_format_may_be_saved_the_windows_way_or_missing(project, written):
    (file := project.root / ".brain" / "format").unlink()
    if written:
        file.write_bytes(written)
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]


def test_git_carries_the_format_so_a_clone_of_a_newer_bank_is_refused(project):
    (project.root / ".brain" / "format").write_text("2\n")
    project.git("init")
    project.git("add", ".brain")
    project.git("commit", "-m", "Add the bank")
    project.git("clone", ".", clone := project.root.with_name("clone"))
    with pytest.raises(UsageError, match="newer"):
        Registry(project.user.home).register(clone)
