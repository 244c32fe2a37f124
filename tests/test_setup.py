"""`scripts/setup` under a Python that is too old, and the plugin's own folder."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.rigs.installation import CHECKOUT

OLD_PYTHON = f"""#!/bin/sh
[ "$1" = --version ] && echo Python 3.9.6 && exit
exec {sys.executable} -c "import sys; sys.version_info = (3, 9, 6)
$2"
"""


@pytest.fixture
def clone(tmp_path):
    """A project with nothing to install, and a PATH on which `python3` says that it is 3.9."""
    shutil.copytree(CHECKOUT / "scripts", tmp_path / "scripts")
    (tmp_path / "pyproject.toml").write_text("not TOML")
    (tmp_path / "bin").mkdir()
    for tool in ("dirname", "cmp", "cp"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    (tmp_path / "bin/python3").write_text(OLD_PYTHON)
    (tmp_path / "bin/python3").chmod(0o755)
    return tmp_path


def set_up(clone):
    environment = {"PATH": str(clone / "bin"), "HOME": str(clone)}
    command = [clone / "scripts/setup"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_an_old_python_is_named_and_leaves_nothing(clone):
    result = set_up(clone)
    assert (result.returncode, "3.11" in result.stderr, "3.9.6" in result.stderr) == (1, True, True)
    assert not (clone / ".venv").exists()


def test_another_python_is_found_and_a_spoilt_environment_made_anew(clone):
    (clone / ".venv/bin").mkdir(parents=True)
    shutil.copy(clone / "bin/python3", clone / ".venv/bin/python")
    (clone / "bin/python3.12").symlink_to(sys.executable)
    assert "Installing" in set_up(clone).stderr
    assert (clone / ".venv/bin/pip").exists()


def test_the_plugin_is_a_folder_with_nothing_but_its_own_files():
    (plugin,) = json.loads((CHECKOUT / ".claude-plugin/marketplace.json").read_bytes())["plugins"]
    files = [file for file in (CHECKOUT / plugin["source"]).rglob("*") if not file.is_dir()]
    assert {file.name for file in files} == {"plugin.json", "hooks.json", "plugin.sh", "SKILL.md"}
    assert not any(file.is_symlink() for file in files)
