"""A disk that is full or read-only, for one user's processes alone. Linux only.

Filling or remounting a real file system takes privileges, so the limit on a file's size stands
in: the kernel refuses the write, as it would then, but with EFBIG for ENOSPC or EROFS. Making,
renaming and deleting a file still work, and so does a write through a memory map.
"""

import resource
import shlex
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")

READ_ONLY = 0
"""No byte can be written."""
FULL = 1024 * 1024
"""Small files can be, while a database or an index fails part-way. Any less could leave
Python's bytecode cache cut short."""


class Disk:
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
