"""Become the one daemon: take its lock, and listen on its socket."""

import fcntl
import logging
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from brain_inject.system.daemon_lock import STOP_TIMEOUT_S, daemon_pid, stop_daemon
from brain_inject.system.home import Home

_log = logging.getLogger(__name__)


def claim(home: Home) -> socket.socket | None:
    """Take the daemon's lock and listen. Give None if another daemon is serving or about to."""
    start_lock = _lock(home.state / "starting.lock")
    if start_lock is None:
        return None
    try:
        lock = _take_over(home)
        if lock is None:
            return None
        os.write(lock, b"%-10d" % os.getpid())  # overwriting works even on a full disk
        return _listen(home.socket)
    finally:
        os.close(start_lock)


def _take_over(home: Home) -> int | None:
    """Take the daemon's lock, waiting for a daemon that is exiting and ending one that hangs."""
    deadline = time.monotonic() + STOP_TIMEOUT_S
    while (lock := _lock(home.daemon_lock)) is None:
        if _is_responding(home.socket):
            return None
        if time.monotonic() > deadline:
            _log.warning("ending a daemon that does not answer")
            stop_daemon(home, timeout=2)
        elif pid := daemon_pid(home):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)  # one that was only suspended needs no more
        time.sleep(0.02)
    return lock


def _lock(file: Path) -> int | None:
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _is_responding(path: Path) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as daemon:
        daemon.settimeout(0.5)
        daemon.connect(str(path))
        daemon.sendall(b"GET /internal/ping HTTP/1.0\r\n\r\n")
        return daemon.recv(12).endswith(b"200")
    return False


def _listen(path: Path) -> socket.socket:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if path.parent.lstat().st_uid != os.getuid():
        raise PermissionError(f"{path.parent} belongs to another user")
    path.parent.chmod(0o700)
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o600)
    listener.listen(512)
    return listener
