"""Each fault of the fault run alone, and under a daemon that goes on running."""

import os
import shutil

import pytest

from brain_inject.store import Store, StoreError
from tests.faults.disk import FULL, READ_ONLY, Disk, linux_only
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.waiting import eventually

NEW = {"walrus.md": "# The walrus plays the trombone\n\nIt practises the trombone on Fridays."}
ABOUT_NEW = "On which day does the walrus practise the trombone?"


def cut(name):
    return lambda folder: os.truncate(folder / name, (folder / name).stat().st_size // 3)


def delete(folder):
    """Take a folder away at once, since the daemon may be adding files to it."""
    shutil.rmtree(folder.rename(folder.with_suffix(".gone")))


@pytest.mark.parametrize(
    "harm",
    [cut("catalog.sqlite"), cut("catalog.sqlite-wal"), delete],
    ids=["catalog", "log", "deleted"],
)
def test_indexes_that_are_damaged_while_open_are_rebuilt(project, harm):
    user, agent = project.user, (project.root / ".brain/id").read_text().strip()
    with user.acting(), Store(project.root) as store:
        store.write("semantic", "old", "A lemon")
        store.query("lemon")
        pid = user.daemon_pid()
        for kind in ("indexes", "entries"):
            harm(user.home.cache / kind / agent)
        project.write(NEW)
        store.write("semantic", "new", "Another lemon")
        eventually(lambda: project.recalls(ABOUT_NEW) == list(NEW))
        eventually(lambda: project.recalls(ABOUT[INVOICES]) == [INVOICES])
        assert {entry.key for entry in store.query("lemon").entries} == {"old", "new"}
    assert user.daemon_pid() == pid


@linux_only
def test_on_a_read_only_disk_recall_goes_on_and_writes_are_refused(project):
    disk = Disk(project.user)
    with project.user.acting(), Store(project.root) as store:
        kept = store.write("semantic", "kept", 1)
        with disk.limited(READ_ONLY):
            with pytest.raises(StoreError):
                store.write("semantic", "refused", 2)
            refused = disk.run(project, "remember", "A lemon")
            project.write(NEW)
            eventually(lambda: "impaired" in project.chat().submit("Hello.").notice)
            assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
        assert (refused.returncode, "cannot save" in refused.stderr) == (1, True)
        assert not list(project.fragments.glob("*lemon*"))
        eventually(lambda: project.recalls(ABOUT_NEW) == list(NEW))
        later = store.write("semantic", "later", 3)
        assert store.list() == [kept, later]


@linux_only
def test_a_daemon_that_opens_a_bank_on_a_full_disk_says_so_and_heals(user):
    project = user.cold_project(NOTES)
    shutil.rmtree(user.home.cache)
    user.run("daemon", "start")
    with Disk(user).limited(FULL):
        assert "File too large" in project.chat().submit(ABOUT[INVOICES]).notice
    eventually(lambda: project.recalls(ABOUT[INVOICES]) == [INVOICES])
