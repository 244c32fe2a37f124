"""A change to several files: made whole or not at all, and kept so that it can be undone."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock

from brain_inject.bank.agent import Agent
from brain_inject.bank.fragment_paths import path_in_bank
from brain_inject.bank.marks import FeedbackFile
from brain_inject.errors import UsageError
from brain_inject.system.files import reject_symlink, replace_file
from brain_inject.system.formats import decode_record

Action = Literal["split", "move"]

_FORMAT = 1
_MAX_UNDO_RECORDS = 50


class ChangedOnDiskError(UsageError):
    """A file has changed since it was read."""


@dataclass(frozen=True, slots=True)
class FileEdit:
    """One file's text before and after. None means that there is no such file."""

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a change does, in paths."""

    action: Action
    fragment: str
    into: tuple[str, ...]
    relinked: tuple[str, ...]
    """The other fragments in which a link is rewritten."""


@dataclass(frozen=True, slots=True)
class ChangePlan:
    """A split or a move, saved as `.brain/undo/<nanoseconds>-<action>.json` before it starts."""

    outcome: Outcome
    edits: tuple[FileEdit, ...]
    mode: int
    """The fragment's permissions, which the files that are made from it get too."""
    format: int = _FORMAT


def apply(agent: Agent, plan: ChangePlan) -> None:
    """Apply a plan, and record it for `undo`. If a write fails, restore the files."""
    with locked(agent) as folder:
        for edit in plan.edits:
            if _read(agent, edit.path) != _encode(edit.before):
                raise ChangedOnDiskError(f"{edit.path} has just changed on disk; try again")
        record = folder / f"{time.time_ns()}-{plan.outcome.action}.json"
        replace_file(record, msgspec.json.encode(plan))
        try:
            _write(agent, {edit.path: edit.after for edit in plan.edits}, plan.mode)
            if plan.outcome.action == "move":
                FeedbackFile(agent).rename(plan.outcome.fragment, plan.outcome.into[0])
        except (OSError, UsageError):
            _write(agent, {edit.path: edit.before for edit in plan.edits}, plan.mode)
            record.unlink()
            raise
        for old in sorted(folder.glob("*.json"))[:-_MAX_UNDO_RECORDS]:
            old.unlink()


def undo(agent: Agent, action: Action) -> Outcome:
    """Take back the latest change of a kind, even one that a crash left half made."""
    with locked(agent) as folder:
        if not (record := max(folder.glob(f"*-{action}.json"), default=None)):
            raise UsageError(f"there is no {action} to undo")
        plan = decode_record(record, record.read_bytes(), ChangePlan, newest=_FORMAT)
        for edit in plan.edits:
            # A new file's name is claimed by an empty file, and a crash may leave it at that.
            claimed = "" if None in (edit.before, edit.after) else edit.before
            if _read(agent, edit.path) not in map(_encode, (edit.before, edit.after, claimed)):
                raise ChangedOnDiskError(
                    f"{edit.path} has changed since that {action}, and undoing would lose that;"
                    f" the earlier texts are in {record}"
                )
        _write(agent, {edit.path: edit.before for edit in plan.edits}, plan.mode)
        if action == "move":
            FeedbackFile(agent).rename(plan.outcome.into[0], plan.outcome.fragment)
        record.unlink()
    return plan.outcome


@contextmanager
def locked(agent: Agent) -> Iterator[Path]:
    """Hold the lock that allows one change at a time, and yield the folder of undo records."""
    folder = reject_symlink(agent.paths.undo)
    folder.mkdir(mode=0o700, exist_ok=True)
    with FileLock(reject_symlink(folder / "lock")):
        yield folder


def _write(agent: Agent, texts: dict[str, str | None], mode: int) -> None:
    """Make files, then change files, then remove files: every word is on disk at every moment."""
    for path in sorted(texts, key=lambda p: (texts[p] is None, _read(agent, p) is not None)):
        file, content, current = _file(agent, path), _encode(texts[path]), _read(agent, path)
        if content == current:
            continue
        if content is None:
            file.unlink()
            with suppress(OSError):  # a bucket that holds anything else stays
                for bucket in Path(path).parents[:-1]:
                    (agent.fragments / bucket).rmdir()
            continue
        if current is None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode & 0o777, exist_ok=False)
        replace_file(file, content)


def _file(agent: Agent, path: str) -> Path:
    return reject_symlink(agent.fragments / path_in_bank(agent, str(agent.fragments / path)))


def _read(agent: Agent, path: str) -> bytes | None:
    try:
        return _file(agent, path).read_bytes()
    except FileNotFoundError:
        return None


def _encode(text: str | None) -> bytes | None:
    return None if text is None else text.encode()
