"""Have git ignore files on every branch, through `info/exclude`, which is never committed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from brain_inject.system.files import replace_file
from brain_inject.system.git import Checkout, checkout_of

_HEADING = b"# brain-inject: these belong to this machine."


def exclude(root: Path, patterns: Iterable[str]) -> None:
    """Add the gitignore patterns that are missing. They are relative to a project's root."""
    if checkout := _sound_checkout(root):
        lines = _read(checkout)
        if missing := [each for each in _anchored(checkout, root, patterns) if each not in lines]:
            _write(checkout, [*lines, *([] if _HEADING in lines else [_HEADING]), *missing])


def ignore_file(file: Path) -> None:
    """Have git ignore one file, even if its folder is not in a repository yet."""
    if _sound_checkout(file.parent):
        exclude(file.parent, [file.name])
    elif not os.path.lexists(gitignore := file.with_name(".gitignore")):
        replace_file(gitignore, _gitignore_for(file))


def stop_ignoring(file: Path) -> None:
    """Take back what `ignore_file` did. The user's own patterns, above ours, stay."""
    gitignore = file.with_name(".gitignore")
    if gitignore.is_file() and gitignore.read_bytes() == _gitignore_for(file):
        gitignore.unlink()
    if (checkout := _sound_checkout(file.parent)) and _HEADING in (lines := _read(checkout)):
        start, gone = lines.index(_HEADING), _anchored(checkout, file.parent, [file.name])
        ours = [each for each in lines[start + 1 :] if each not in gone]
        _write(checkout, [*lines[:start], *([_HEADING, *ours] if ours else [])])


def _gitignore_for(file: Path) -> bytes:
    return _HEADING + f"\n/.gitignore\n/{file.name}\n".encode()


def _sound_checkout(root: Path) -> Checkout | None:
    checkout = checkout_of(root)
    return checkout if checkout and checkout.is_sound else None


def _anchored(checkout: Checkout, root: Path, patterns: Iterable[str]) -> list[bytes]:
    folder = "".join(f"/{part}" for part in root.relative_to(checkout.top).parts)
    literal = re.sub(r"[*?\[\\]", r"\\\g<0>", folder).replace("\n", "?")
    return [
        f"{'!' * each.startswith('!')}{literal}/{each.removeprefix('!')}".encode(errors="replace")
        for each in patterns
    ]


def _read(checkout: Checkout) -> list[bytes]:
    file = checkout.common_dir / "info" / "exclude"
    return file.read_bytes().splitlines() if file.exists() else []


def _write(checkout: Checkout, lines: Iterable[bytes]) -> None:
    replace_file(checkout.common_dir / "info" / "exclude", b"".join(each + b"\n" for each in lines))
