"""Deleted or replaced text is never injected, and new text counts unasked."""

from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, NOTES
from tests.rigs.waiting import eventually

PROMPT = ABOUT[INVOICES]
OLD, NEW = "because floats made", "since doubles had"
EDITED = NOTES[INVOICES].replace(OLD, NEW)


def block(project):
    return project.chat().submit(PROMPT).block


def test_an_edit_hides_the_old_text_at_once_and_then_shows_the_new(project):
    assert OLD in block(project)
    project.write({INVOICES: EDITED})
    assert OLD not in block(project)
    eventually(lambda: NEW in block(project))


def test_a_rename_hides_the_old_path_at_once_and_then_shows_the_new(project):
    (project.fragments / INVOICES).rename(project.fragments / "vat.md")
    assert INVOICES not in project.recalls(PROMPT)
    eventually(lambda: project.recalls(PROMPT) == ["vat.md"])


def test_a_deleted_note_is_gone_at_once(project):
    (project.fragments / INVOICES).unlink()
    assert project.recalls(PROMPT) == []
    assert INVOICES not in [hit["path"] for hit in project.json("search", PROMPT)]


def test_a_branch_switch_counts(project):
    project.git("init")
    project.git("add", ".brain")
    project.git("commit", "-m", "Notes")
    project.git("switch", "-c", "other")
    project.write({INVOICES: EDITED})
    project.git("commit", "-am", "Edit")
    project.index()
    project.git("switch", "-")
    assert NEW not in block(project)
    eventually(lambda: OLD in block(project))


def test_changes_while_the_daemon_is_down_count(user):
    project = user.project(NOTES)
    user.stop_daemon()
    project.write({INVOICES: EDITED})
    (project.fragments / MIGRATIONS).unlink()
    assert OLD not in block(project)
    assert project.recalls(ABOUT[MIGRATIONS]) == []
    eventually(lambda: NEW in block(project))
