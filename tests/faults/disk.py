"""Disks that are full or read-only, for one user's processes alone. Linux only."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.rigs.waiting import eventually

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
"""What runs under this may mount a disk, which no other process sees."""

READ_ONLY = 0
"""No byte can be written."""
FULL = 1024 * 1024
"""Small files can be, while a database or an index fails part-way. Any less could leave
Python's bytecode cache cut short."""


class Disk:
    """A limit on a file's size stands in, which needs no mount and also binds open files.

    The kernel refuses the write, but with EFBIG for ENOSPC or EROFS. Making, renaming and
    deleting a file still work, and so does a write through a memory map.
    """

    def __init__(self, user):
        self._user, self._most = user, resource.RLIM_INFINITY

    @contextmanager
    def limited(self, most):
        self._most = most
        self.bind_daemon()
        try:
            yield
        finally:
            self._most = resource.RLIM_INFINITY
            self.bind_daemon()

    def bind_daemon(self):
        """A daemon inherits the limit of whoever started it, which may no longer hold."""
        if pid := self._user.daemon_pid():
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (self._most, resource.RLIM_INFINITY))

    def bound(self, command):
        """Put a shell command under the limit as it is now."""
        most = self._most
        return command if most == resource.RLIM_INFINITY else f"ulimit -Sf {most // 512}; {command}"

    def run(self, project, *arguments):
        command = shlex.join(map(str, ["exec", *self._user.program, *arguments]))
        return subprocess.run(
            self.bound(command),
            shell=True,
            cwd=project.root,
            env=self._user.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )


class Volume:
    """A real file system in memory, mounted for a `with` block. It needs `OWN_MOUNTS`."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        self.folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "none", self.folder], check=True)
        return self

    def __exit__(self, *error):
        subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self):
        with (self.folder / "ballast").open("wb") as ballast:
            os.unlink(ballast.name)  # noqa: PTH108
            eventually(lambda: self._fill(ballast))
            yield
            ballast.truncate(0)  # closing frees nothing while a child that is being forked holds it

    @contextmanager
    def read_only(self, close_files):
        """The kernel allows this only at a moment when no file is open for writing."""
        eventually(lambda: close_files() or self._remount("ro"))
        try:
            yield
        finally:
            assert self._remount("rw")

    def _fill(self, ballast):
        with suppress(OSError):  # someone else took some of it first
            held = os.fstat(ballast.fileno()).st_size
            os.posix_fallocate(ballast.fileno(), held, shutil.disk_usage(self.folder).free)
        return not shutil.disk_usage(self.folder).free

    def _remount(self, mode):
        command = ["mount", "-o", f"remount,bind,{mode}", self.folder]
        return not subprocess.run(command, capture_output=True, check=False).returncode
