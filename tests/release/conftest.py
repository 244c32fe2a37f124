"""A user of release 0.1.0. These tests use only what its manual documents, so no rig serves them.

Add to them when a release documents more. Never change them to fit a later release.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

PROGRAM = Path(sys.executable).with_name("brain-inject")
SURFACE = json.loads((Path(__file__).parents[1] / "fixtures/release-0.1/surface.json").read_bytes())
"""Its commands, settings, MCP tools and Python names. A parameter with `=` has a default."""

NOTE = "Migrations hang while the worker holds a lock on the jobs table. Stop the worker."
PROMPT = "My migration hangs, waiting for a lock on the jobs table. Is it the worker?"


class Shell:
    def __init__(self, folder):
        self.project, self.state = folder / "shop", folder / "state"
        self.project.mkdir()
        self.variables = {
            "HOME": str(folder),
            "BRAIN_INJECT_HOME": str(self.state),
            "BRAIN_INJECT_DEADLINE": "30",
        }
        self.environment = os.environ | self.variables

    def run(self, *arguments):
        return self.output_of([PROGRAM, *arguments])

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def output_of(self, command, stdin=""):
        result = subprocess.run(
            command,
            input=stdin,
            cwd=self.project,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def _initialised(embedder):
    with tempfile.TemporaryDirectory(prefix="home-") as folder:
        shell = Shell(Path(folder).resolve())
        try:
            shell.run("init", "--no-mcp")
            shell.run("remember", NOTE, "--bucket", "pitfalls", "--tag", "database")
            shell.run("index")
            yield shell
        finally:
            shell.run("daemon", "stop")


@pytest.fixture
def shell(_initialised, monkeypatch):
    """A project with one note, which this process's environment points at too."""
    for name, value in _initialised.variables.items():
        monkeypatch.setenv(name, value)
    return _initialised
