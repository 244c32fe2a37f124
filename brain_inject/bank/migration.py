"""Move out of `.brain` what release 0.1.0 kept there, and git was not meant to see.

Everything is copied before anything is deleted, and only a file that equals its copy is deleted.
So a run that is killed at any point is finished by the next.
"""

import filecmp
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.notices import leave_notice
from brain_inject.errors import UsageError
from brain_inject.system.files import first_line, real_path, replace_file
from brain_inject.system.git import tracked_in

_PRIVATE_NAMES = (
    *("store.sqlite*", "feedback.sqlite*", "sidecar.*", "learning", "forgotten", "undo"),
    *("sessions", "sessions.lock", "import.lock", "mcp-registered"),
)
_GENERATED = ("learned", "imported")
_GENERATED_GITIGNORE = "# brain-inject wrote this folder."
_NOTICE = (
    "brain-inject has moved what is not meant for git out of {old}, to {new}."
    " Add that folder to your backups."
)


def move_private_data(agent: Agent) -> None:
    """Fill an agent's private folder. A new agent takes nothing that came with a clone."""
    paths = agent.paths
    if not _old_files(agent):
        return
    if busy := next((each for each in _databases(agent) if not _is_free(each)), None):
        raise UsageError(f"{busy} is in use; let the running brain-inject finish, and try again")
    tracked = {paths.folder / each for each in tracked_in(paths.folder)}
    targets = {
        file: _new_place(agent, file)
        for file in _old_files(agent)
        if not (file in tracked and (paths.is_new.exists() or file.is_relative_to(paths.fragments)))
    }
    if targets and not paths.moved_in.exists():
        for file, target in targets.items():
            _link_or_copy(file, target)
        ignore = paths.fragments / ".brainignore"
        if paths.private_fragments.exists() and ignore.is_file() and not ignore.is_symlink():
            replace_file(paths.private_fragments / ignore.name, ignore.read_bytes())
        leave_notice(agent, "upgrade", _NOTICE.format(old=paths.folder, new=paths.private))
        replace_file(paths.moved_in, b"")
    # A bucket's `.gitignore` goes last, for it keeps the rest from git, and marks it as ours.
    for file in sorted(targets.keys() - tracked, key=lambda each: each.name == ".gitignore"):
        with suppress(OSError):  # `doctor` names what is left
            _delete_original(file, targets[file], paths.folder, tracked)
    for file, target in targets.items():
        if file.exists() and target.exists() and file.samefile(target):
            _copy(file, target)  # or what is written later would show in the file that stays
    with suppress(OSError):
        paths.fragments.mkdir(exist_ok=True)


def left_behind(agent: Agent) -> list[Path]:
    """Give the private data that is still in `.brain`, or is there again."""
    team = {agent.fragments / each for each in tracked_in(agent.fragments)}
    return [p for p in _old_places(agent) if p.suffix != ".lock" and set(_files(p)) - team]


def _old_places(agent: Agent) -> list[Path]:
    folder, fragments = agent.paths.folder, agent.fragments
    buckets = (fragments / "learned", *fragments.glob("imported/*/"))
    places = [
        *(each for name in _PRIVATE_NAMES for each in folder.glob(name)),
        *(b for b in buckets if first_line(b / ".gitignore").startswith(_GENERATED_GITIGNORE)),
    ]
    return [each for each in places if real_path(each) == each and any(_files(each))]


def _old_files(agent: Agent) -> list[Path]:
    return [file for place in _old_places(agent) for file in _files(place)]


def _files(place: Path) -> Iterator[Path]:
    inside = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
    return (each for each in (place, *inside) if each.is_file() and not each.is_symlink())


def _databases(agent: Agent) -> list[Path]:
    return [each for each in _old_files(agent) if each.suffix == ".sqlite"]


def _is_free(database: Path) -> bool:
    """Say whether nobody has a database open. Asking also folds its log into it."""
    try:
        with closing(sqlite3.connect(database, timeout=0.1)) as db:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:  # a damaged one moves as it is
        return not error.sqlite_errorname.startswith("SQLITE_BUSY")
    return True


def _new_place(agent: Agent, file: Path) -> Path:
    match path := file.relative_to(agent.paths.folder).parts:
        case ("forgotten", _, bucket, _, *_) if bucket in _GENERATED:
            return agent.paths.private_forgotten.joinpath(*path[1:])
    return agent.paths.private.joinpath(*path)


def _link_or_copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(file)  # which takes no time, however large the file
    except OSError:
        _copy(file, target)


def _copy(file: Path, target: Path) -> None:
    partial = target.with_name(".partial")
    shutil.copy2(file, partial)
    with partial.open("rb") as stream:
        os.fsync(stream.fileno())
    partial.replace(target)


def _delete_original(file: Path, copy: Path, top: Path, tracked: set[Path]) -> None:
    if file.name == ".gitignore" and set(_files(file.parent)) - tracked - {file}:
        return
    if filecmp.cmp(file, copy):
        file.unlink()
        for folder in file.relative_to(top).parents[:-1]:
            (top / folder).rmdir()
