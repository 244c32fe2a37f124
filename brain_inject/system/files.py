"""Resolve paths, read one-line files, and write files atomically."""

import errno
import os
import re
import shutil
import time
import unicodedata
import uuid
from contextlib import suppress
from pathlib import Path

from brain_inject.errors import UsageError


def real_path(path: Path) -> Path:
    """Resolve a path. Before Python 3.13, `Path.resolve` raises RuntimeError at a loop of links."""
    return Path(os.path.realpath(path))


def true_path(folder: Path) -> Path:
    """Resolve a path and spell it as the disk does. macOS and Windows drives take any case."""
    current, *names = (resolved := real_path(folder)).parts
    if not resolved.exists():
        return resolved
    for name in names:
        actual_name = name
        with suppress(OSError):  # a folder may be entered and yet not be listed
            if name not in (entries := os.listdir(current)):  # noqa: PTH208
                matches = (entry for entry in entries if _casefolded(entry) == _casefolded(name))
                actual_name = next(matches, name)
        current = str(Path(current, actual_name))
    return Path(current)


def check_utf8(name: Path | str) -> None:
    """Refuse a name that is not UTF-8. Linux allows such names, but JSON cannot hold them."""
    try:
        str(name).encode()
    except UnicodeEncodeError:
        raise UsageError(f"the name of {name} is not UTF-8; rename it") from None


def _casefolded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def first_line(file: Path | str) -> str:
    """Give a file's first line, or "" if it cannot be read."""
    try:
        with open(file, "rb") as stream:  # noqa: PTH123
            return os.fsdecode(stream.readline(4096).strip())
    except OSError:
        return ""


def replace_file(file: Path, content: bytes, *, durable: bool = True, mode: int = 0o666) -> None:
    """Write a file atomically, keeping its permissions and any link to it.

    `mode` applies only to a new file. `durable` waits until the content is on disk.
    """
    file = real_path(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    temp = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with os.fdopen(os.open(temp, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            if file.exists():
                shutil.copymode(file, temp)
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        temp.replace(file)
    finally:
        temp.unlink(missing_ok=True)


def reject_symlink(path: Path) -> Path:
    """Refuse a path that leads through a symbolic link."""
    if real_path(path) != path:
        raise UsageError(f"{path} is reached through a link, so it is not part of the bank")
    return path


def is_read_only(folder: Path) -> bool:
    """Say whether writing is forbidden in a folder, or where it would be made.

    This tries, since a sandbox may forbid what the permissions allow.
    """
    above = next(each for each in (folder, *folder.parents) if os.path.isdir(each))  # noqa: PTH112
    trial = above / f".{uuid.uuid4().hex}.tmp"
    try:
        trial.touch()
        trial.unlink()
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
    return False


def next_stamp(folder: Path) -> int:
    """Give nanoseconds for a file's name, later than any there even if the clock went back."""
    stamps = (re.match(r"\d+", file.name) for file in folder.glob("*"))
    return max([time.time_ns(), *(int(stamp[0]) + 1 for stamp in stamps if stamp)])
