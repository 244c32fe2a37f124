"""Find and stop the running daemon, by its lock file.

A daemon holds a lock on `daemon.lock` for its whole life, and the file names its process.
The system frees the lock however the process ends, so leftover files mean nothing.
"""

import os
import signal
import time
from contextlib import suppress

from brain_inject.system.home import Home

STOP_TIMEOUT_S = 10


def daemon_pid(home: Home) -> int | None:
    """Give the daemon's process id, if there is a daemon."""
    import fcntl  # on Windows, `Home` must first get to say that it is not supported

    file = home.daemon_lock
    with suppress(FileNotFoundError), file.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(stream.read() or 0) or None
    return None


def stop_daemon(home: Home, timeout: float = STOP_TIMEOUT_S) -> bool:
    """End the daemon, by force if it takes too long; say whether there was one."""
    pid = daemon_pid(home)
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        if pid and daemon_pid(home) == pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal_number)
                os.kill(pid, signal.SIGCONT)
            deadline = time.monotonic() + timeout
            while daemon_pid(home) == pid and time.monotonic() < deadline:
                time.sleep(0.02)
    return pid is not None
