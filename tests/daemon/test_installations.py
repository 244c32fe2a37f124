"""Of several installed copies, the newest that has the extras in use runs the daemon."""

import sys

import pytest

from brain_inject import __version__
from brain_inject.system.installations import announce, better_python
from tests.rigs.installation import install_copy
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import PROGRAM


def install_version(user, version):
    source = install_copy(user)
    with (source / "brain_inject" / "__init__.py").open("a") as module:
        module.write(f'__version__ = "{version}"\n')
    return source


def running(project):
    return project.json("daemon", "status")["version"]


def test_an_older_copy_that_was_installed_last_neither_takes_nor_starts_the_daemon(user):
    project = user.project(NOTES)
    pid = user.daemon_pid()
    install_version(user, "0.0.9")
    project.run("init")
    assert (running(project), user.daemon_pid()) == (__version__, pid)
    user.stop_daemon()
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]  # through the older copy's hook
    assert running(project) == __version__


def test_a_newer_copy_takes_over_and_gives_way_when_it_is_removed(user):
    project = user.project(NOTES)
    source = install_version(user, "0.10.0")
    assert running(project) == "0.10.0"
    user.program = [PROGRAM]
    assert running(project) == "0.10.0"
    source.rename(source.with_name("gone"))
    assert running(project) == __version__


@pytest.mark.parametrize(("modules", "is_ours"), [((), False), (("walrus_extra",), True)])
def test_an_extra_in_use_counts_for_more_than_the_version(user, monkeypatch, modules, is_ours):
    (packages := user.folder / "site-packages").mkdir()
    (packages / "walrus_extra.py").touch()
    monkeypatch.setattr(sys, "path", [*sys.path, str(packages)])
    announce(user.home)
    install_version(user, "99.0")
    user.run("daemon", "start")
    assert (better_python(user.home, modules) is None) == is_ours


def test_a_newer_copy_takes_over_though_its_first_call_was_a_search(user):
    project = user.project(NOTES)
    install_version(user, "0.10.0")
    project.run("search", "invoice")
    assert running(project) == "0.10.0"


def test_a_newer_copy_that_has_lost_its_libraries_is_passed_over(user):
    project = user.project(NOTES)
    source = install_version(user, "0.10.0")
    assert running(project) == "0.10.0"
    user.stop_daemon()
    next(user.folder.glob("venv/lib/*/site-packages/copy.pth")).write_text(f"{source}\n")
    user.program = [PROGRAM]
    project.run("daemon", "start")
    assert running(project) == __version__
