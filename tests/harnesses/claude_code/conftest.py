import os
import shutil

import pytest


@pytest.fixture
def on_path(monkeypatch, tmp_path):
    """Leave only these versions of `claude` on a user's PATH. Each can only say its version."""

    def put(user, *versions):
        for version in versions:
            (tmp_path / version).mkdir(exist_ok=True)
            program = tmp_path / version / "claude"
            program.write_text(f"#!/bin/sh\necho '{version} (Claude Code)'\n")
            program.chmod(0o755)
        usual = [each for each in os.get_exec_path() if not shutil.which("claude", path=each)]
        folders = [str(tmp_path / version) for version in versions]
        monkeypatch.setitem(user.environment, "PATH", os.pathsep.join(folders + usual))

    return put
