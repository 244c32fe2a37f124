"""A user of brain-inject: a home, a daemon, the command line and some projects."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path
from unittest.mock import patch

from brain_inject._agent import Registry
from brain_inject._home import Home
from brain_inject.cli._index import bring_up_to_date
from brain_inject.daemon import _claim
from brain_inject.daemon._client import Client
from brain_inject.harnesses import HARNESSES
from brain_inject.harnesses._hook_settings import installed_hooks
from tests.rigs.hook import Chat
from tests.rigs.waiting import eventually


class User:
    """Lives in `folder`. Leaving the `with` block stops the daemon."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.program = [Path(sys.executable).with_name("brain-inject")]
        self.environment = os.environ | {
            "HOME": str(folder),
            "BRAIN_INJECT_HOME": str(folder / "state"),
            "CLAUDE_CONFIG_DIR": str(folder / ".claude"),
            "BRAIN_INJECT_DEADLINE": "30",  # a busy machine must not look like silence
            **variables,
        }
        with self.acting():
            self.home = Home.find()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop_daemon()

    def acting(self):
        """Give this process the user's environment for a `with` block."""
        return patch.dict(os.environ, self.environment, clear=True)

    def run(self, *arguments, cwd=None, stdin="", status=0):
        """Run the real command line, which must exit with `status`."""
        result = subprocess.run(
            [*self.program, *arguments],
            input=stdin,
            cwd=cwd or self.folder,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def configure(self, **settings):
        write_files(self.home.settings.parent, {self.home.settings.name: _toml(settings)})

    def project(self, notes=None, name=None):
        """Make an initialised, indexed project. This is `init` without its start-up time."""
        project = Project(self, self.folder / (name or f"project-{uuid.uuid4().hex[:6]}"))
        project.write(notes or {})
        with self.acting():
            HARNESSES["claude-code"].install(Registry(self.home).register(project.root), self.home)
        project.index()
        return project

    def daemon_pid(self):
        return _claim.running(self.home)

    def stop_daemon(self):
        """Stop the daemon, and one that a hook has only just set going."""
        starting = self.home.state / "starting.lock"
        eventually(lambda: not _claim.stop(self.home) and not _is_locked(starting))


class Project:
    """A folder in which a bank is, or is about to be."""

    def __init__(self, user, root):
        self.user = user
        self.root = root
        self.fragments = root / ".brain" / "fragments"
        self.claude_settings = root / ".claude" / "settings.local.json"
        root.mkdir(parents=True, exist_ok=True)

    def run(self, *arguments, **options):
        return self.user.run(*arguments, **{"cwd": self.root, **options})

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def write(self, notes):
        write_files(self.fragments, notes)

    def configure(self, **settings):
        write_files(self.root / ".brain", {"config.toml": _toml(settings)})

    def index(self):
        with self.user.acting():
            return bring_up_to_date(Client(self.user.home, self.root))

    def chat(self, started_in=None):
        return Chat(self, started_in)

    def recalls(self, prompt):
        """Name the fragments that surface when a new conversation opens with a prompt."""
        return self.chat().submit(prompt).paths

    def hook_command(self, event):
        return installed_hooks(self.claude_settings)[event]

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-C", self.root, *arguments]
        return subprocess.check_output(command, env=self.user.environment, text=True)


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def _toml(settings):
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())


def _is_locked(file):
    if not file.exists():
        return False
    if (lock := _claim._lock(file)) is not None:
        os.close(lock)
    return lock is None
