"""A wheel and a git URL each give a copy that works with no checkout near."""

import subprocess
import sys
import venv

import pytest

from tests.rigs.environment import OUTER_ENVIRONMENT
from tests.rigs.installation import CHECKOUT
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import Project

pytestmark = pytest.mark.external


def pip(python, *arguments):
    command = [python, "-m", "pip", "--quiet", *arguments]
    subprocess.run(command, env=OUTER_ENVIRONMENT, timeout=900, check=True)


def wheel(folder):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """An empty virtual environment, in which the libraries are installed only once."""
    venv.create(folder := tmp_path_factory.mktemp("venv").resolve(), symlinks=True)
    return folder


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_works(user, environment, source):
    into = ["--python", environment / "bin" / "python"]
    pip(sys.executable, *into, "uninstall", "--yes", "brain-inject")
    pip(sys.executable, *into, "install", "--no-compile", source(user.folder))
    (packages,) = environment.glob("lib/python*/site-packages")
    assert not {"hooks", "mods", "skills", "tests"} & {entry.name for entry in packages.iterdir()}

    user.program = [environment / "bin" / "brain-inject"]
    assert "<fragment path=" in user.run("demo").stdout
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.run("init")
    assert str(CHECKOUT) not in project.claude_settings.read_text()
    project.run("install", "letta", "--agent", "agent-1")
    assert str(packages) in (user.folder / ".letta/mods/brain-inject.ts").read_text()
    user.stop_daemon()
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    assert project.json("search", "rounding money")[0]["path"] == INVOICES
    assert "decisions" in project.run("neurons").stdout  # so the brain needs no extra
