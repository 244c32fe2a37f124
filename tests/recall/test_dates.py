"""The block dates each note: by its front matter, or else by git, or else by its file."""

import datetime as dt
import os
import re
import threading

import pytest

from brain_inject.walker.dates import NoteDates
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES
from tests.rigs.waiting import eventually


def date_of(project, path):
    return re.findall(' date="(.*?)"', project.chat().submit(ABOUT[path]).block)


def commit(project, day):
    project.git("add", ".brain/fragments")
    project.git("commit", "-qm", "Take notes", f"--date={day}T12:00:00")


def touch(file, day):
    moment = dt.datetime.fromisoformat(f"{day}T12:00:00").timestamp()
    os.utime(file, (moment, moment))


def test_without_git_the_file_gives_the_date_unless_the_front_matter_does(project):
    project.write({INVOICES: f"---\ndate: 2021-03-04\n---\n{NOTES[INVOICES]}"})
    touch(project.fragments / MIGRATIONS, "2022-05-06")
    project.index()
    assert date_of(project, INVOICES) == ["2021-03-04"]
    eventually(lambda: date_of(project, MIGRATIONS) == ["2022-05-06"])


def test_a_fresh_clone_has_the_dates_of_its_commits_until_a_note_is_edited(project, shared_user):
    project.git("init", "-q")
    commit(project, "2020-01-02")
    project.write({INVOICES: f"{NOTES[INVOICES]}So are refunds.\n"})
    commit(project, "2021-03-04")
    project.git("mv", project.fragments / CERTIFICATE, project.fragments / "moved é.md")
    commit(project, "2022-05-06")
    project.git("clone", "-q", "-c", "core.autocrlf=true", ".", shared_user.folder / "clone")

    clone = shared_user.project(name="clone")
    eventually(lambda: date_of(clone, INVOICES) == ["2021-03-04"])
    assert date_of(clone, MIGRATIONS) == date_of(clone, CERTIFICATE) == ["2020-01-02"]

    clone.write({MIGRATIONS: f"{NOTES[MIGRATIONS]}Start it again afterwards.\n"})
    touch(clone.fragments / MIGRATIONS, "2023-07-08")
    clone.index()
    assert date_of(clone, MIGRATIONS) == ["2023-07-08"]
    commit(clone, "2023-09-10")
    clone.index()
    eventually(lambda: date_of(clone, MIGRATIONS) == ["2023-09-10"])


@pytest.mark.parametrize("has_git", [True, False])
def test_where_git_fails_or_is_missing_the_file_gives_the_date(tmp_path, monkeypatch, has_git):
    (tmp_path / ".git").write_text("gitdir: nowhere")
    (file := tmp_path / "note.md").write_text("A note.")
    touch(file, "2022-05-06")
    if not has_git:
        monkeypatch.setenv("PATH", str(tmp_path))
    dates = NoteDates([tmp_path])
    dates.refresh()
    eventually(lambda: dates.of(file, b"A note.") == dt.date(2022, 5, 6))


def test_a_note_has_no_date_while_git_is_first_read(tmp_path, monkeypatch):
    (file := tmp_path / "note.md").write_text("A note.")
    touch(file, "2022-05-06")
    answered = threading.Event()
    monkeypatch.setattr(
        "brain_inject.walker.dates.is_in_repository", lambda _: not answered.wait(60)
    )
    (dates := NoteDates([tmp_path])).refresh()
    assert dates.of(file, b"A note.") is None
    answered.set()
    eventually(lambda: dates.of(file, b"A note.") == dt.date(2022, 5, 6))
