"""Run a command as an agent's sandbox does: with no socket, and writing only inside one folder.

    python sandbox.py FOLDER COMMAND...

The kernel enforces it, through Landlock and seccomp, so this needs Linux 5.19 or later.
"""

import ctypes
import errno
import os
import platform
import struct
import subprocess
import sys

_LIBC = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE = 1 << 1
_ALL_WRITING = _WRITE_FILE | sum(1 << bit for bit in range(4, 14))
_SOCKET_CALL = {"x86_64": 41, "aarch64": 198}.get(platform.machine())


def is_available():
    return sys.platform == "linux" and _SOCKET_CALL and _LIBC.syscall(_CREATE_RULESET, 0, 0, 1) > 1


def in_sandbox(project, *arguments, stdin="", status=0):
    """Run one of our commands in the sandbox of a project."""
    result = subprocess.run(
        [sys.executable, "-P", __file__, project.root, *project.user.program, *arguments],
        cwd=project.root,
        env=project.user.environment,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def _checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _write_only_in(folder):
    rules = _checked(_LIBC.syscall(_CREATE_RULESET, struct.pack("Q", _ALL_WRITING), 8, 0))
    for path, rights in ((folder, _ALL_WRITING), (os.devnull, _WRITE_FILE)):
        beneath = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
        _checked(_LIBC.syscall(_ADD_RULE, rules, 1, beneath, 0))
    _checked(_LIBC.syscall(_RESTRICT_SELF, rules, 0))


def _forbid_sockets():
    steps = [
        (0x20, 0, 0, 0),  # load the call's number
        (0x15, 0, 1, _SOCKET_CALL),  # unless it is `socket`, skip a step
        (0x06, 0, 0, 0x50000 | errno.EPERM),  # fail
        (0x06, 0, 0, 0x7FFF0000),  # allow
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
    _checked(_LIBC.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0))


if __name__ == "__main__":
    _checked(_LIBC.prctl(38, 1, 0, 0, 0))  # no new privileges, which both require
    _write_only_in(sys.argv[1])
    _forbid_sockets()
    os.execv(sys.argv[2], sys.argv[2:])
