"""A user of brain-inject: a home, a daemon, the command line and some projects."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from brain_inject import cli
from brain_inject.bank.registry import Registry
from brain_inject.cli.index import bring_up_to_date
from brain_inject.daemon import startup
from brain_inject.daemon.__main__ import main as daemon_main
from brain_inject.harnesses.hook_settings import installed_hooks
from brain_inject.harnesses.table import HARNESSES
from brain_inject.protocol.client import Client
from brain_inject.system.daemon_lock import daemon_pid, stop_daemon
from brain_inject.system.home import Home
from tests.rigs.command_server import run_forked
from tests.rigs.hook import Chat
from tests.rigs.indexes import build_index, copy_index_of_notes
from tests.rigs.notes import NOTES
from tests.rigs.waiting import eventually

PROGRAM = Path(sys.executable).with_name("brain-inject")
READ_AT_START_UP = re.compile("PYTHON|LANG|LC_|HF_")
"""Python or a library reads such variables before a forked command would set them."""


class User:
    """Lives in `folder`. Leaving the `with` block stops the daemon."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.program = [PROGRAM]
        self.forks = True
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
        where = {"cwd": cwd or self.folder, "env": self.environment, "timeout": 300}
        if self._may_fork():
            result = run_forked(cli.main, arguments, stdin=stdin, **where)
        else:
            result = subprocess.run(
                [*self.program, *arguments],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                check=False,
                **where,
            )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def _may_fork(self):
        """A test that has changed the program, or how it starts, needs a new Python."""
        changed = [name for name, _ in self.environment.items() - os.environ.items()]
        usual = self.program == [PROGRAM] and not any(map(READ_AT_START_UP.match, changed))
        return self.forks and usual

    def configure(self, **settings):
        write_files(self.home.settings.parent, {self.home.settings.name: _toml(settings)})

    def project(self, notes=None, name=None):
        """Make an initialised, indexed project. This is `init` without its start-up time."""
        project, agent = self._register(notes, name)
        if notes is NOTES:
            copy_index_of_notes(self.home.cache / "indexes" / agent.id)
        self.fork_daemon()
        project.index()
        return project

    def cold_project(self, notes):
        """Make such a project without starting the daemon. This process indexes it."""
        project, agent = self._register(notes, None)
        build_index(agent.fragments, self.home.cache / "indexes" / agent.id)
        return project

    def _register(self, notes, name):
        project = Project(self, self.folder / (name or f"project-{uuid.uuid4().hex[:6]}"))
        project.write(notes or {})
        with self.acting():
            agent = Registry(self.home).register(project.root)
            HARNESSES["claude-code"].install(agent, self.home)
        return project, agent

    def daemon_pid(self):
        return daemon_pid(self.home)

    def fork_daemon(self):
        """Start the daemon the quick way if possible. Otherwise its first caller will start it."""
        if self._may_fork() and not self.daemon_pid():
            run_forked(daemon_main, cwd=self.folder, env=self.environment)
            eventually(self.home.socket.exists)

    def kill_daemon(self, *, with_jobs=False):
        """End the daemon at once, without letting it save its indexes.

        Its jobs run in its process group, and otherwise go on writing to the home.
        """
        if pid := self.daemon_pid():
            (os.killpg if with_jobs else os.kill)(pid, signal.SIGKILL)
            eventually(lambda: not self.daemon_pid())

    def stop_daemon(self):
        """Stop the daemon, and one that a hook has only just set going."""
        starting = self.home.state / "starting.lock"
        eventually(lambda: not stop_daemon(self.home) and not _is_locked(starting))


@contextmanager
def temporary_user():
    """Give a user with a home of its own, which the environment does not point at."""
    with (
        tempfile.TemporaryDirectory(prefix="home-") as folder,
        User(Path(folder).resolve()) as user,
    ):
        yield user


class Project:
    """A folder in which a bank is, or is about to be."""

    def __init__(self, user, root):
        self.user = user
        self.root = root
        self.fragments = root / ".brain" / "fragments"
        self.claude_settings = root / ".claude" / "settings.local.json"
        root.mkdir(parents=True, exist_ok=True)

    @property
    def agent(self):
        return Registry(self.user.home).find(self.root)

    @property
    def paths(self):
        return self.agent.paths

    def file_of(self, path):
        """Give a note's file, whatever its audience."""
        return self.agent.notes.file_of(path)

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
        hooks = installed_hooks(self.claude_settings)
        return next(command for hook, command in hooks.items() if hook.event == event)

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
    if (lock := startup._lock(file)) is not None:
        os.close(lock)
    return lock is None
