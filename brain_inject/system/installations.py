"""The copies of brain-inject that share one home, and which of them is to run the daemon."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from brain_inject.system.files import replace_file
from brain_inject.system.home import Home, bundled

_FOLDER = "installations"
_PACKAGE = Path(__file__).parents[1]
_THIS_MODULE = Path(__file__).relative_to(_PACKAGE)
"""A copy that lacks it has been replaced by release 0.1.0, which takes no part in this."""


def announce(home: Home) -> None:
    """Leave word of this copy, so that any other can hand the daemon over to it."""
    record = {
        "python": sys.executable,
        "package": str(_PACKAGE),
        "hook": str(bundled("hooks/client.py")),
        "path": [each for each in sys.path if each.endswith("-packages")],
    }
    file, content = _record_of(home, sys.executable), json.dumps(record).encode()
    with suppress(OSError):  # in a sandbox, or on a full disk
        if not (file.exists() and file.read_bytes() == content):
            home.state.mkdir(0o700, parents=True, exist_ok=True)
            file.parent.mkdir(exist_ok=True)
            replace_file(file, content)


def withdraw(home: Home, python: str) -> None:
    """Pass over a copy that cannot run the daemon, until it is announced again."""
    _record_of(home, python).unlink(missing_ok=True)


def last_change(home: Home) -> int:
    """Give a number that changes when a copy is announced or withdrawn."""
    with suppress(OSError):
        return (home.state / _FOLDER).stat().st_mtime_ns
    return 0


def has_others(home: Home) -> bool:
    """Say whether more than one copy has left word."""
    return len(_records(home)) > 1


def better_python(home: Home, modules: Iterable[str]) -> str | None:
    """Give the Python of the copy that should run the daemon, unless that is this one.

    What counts is having the `modules` that the settings need, then the version, and only then
    which was installed last.
    """
    ranked, modules = [], list(modules)
    PathFinder.invalidate_caches()  # an extra may have been installed since the last look
    for file in _records(home):
        with suppress(OSError, ValueError, LookupError, TypeError):  # it has been removed
            record = json.loads(file.read_bytes())
            package = Path(record["package"])
            if os.access(record["python"], os.X_OK) and (package / _THIS_MODULE).exists():
                extras = sum(bool(PathFinder.find_spec(name, record["path"])) for name in modules)
                installed = Path(record["hook"]).stat().st_ctime_ns
                ranked.append((extras, _version_of(package), installed, record["python"]))
    best = max(ranked)[-1] if ranked else sys.executable
    return None if Path(best).parent == Path(sys.executable).parent else best


def _record_of(home: Home, python: str) -> Path:
    name = hashlib.sha256(os.fsencode(Path(python).parent)).hexdigest()[:16]
    return home.state / _FOLDER / f"{name}.json"


def _records(home: Home) -> list[Path]:
    return list(home.state.glob(f"{_FOLDER}/*.json"))


def _version_of(package: Path) -> list[int]:
    (version,) = re.findall(r'__version__ = "([\d.]+)', (package / "__init__.py").read_text())[-1:]
    return [int(part) for part in version.strip(".").split(".")]
