"""A change to several files: made whole or not at all, and kept so that it can be undone."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock

from brain_inject.bank.agent import Agent
from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import audience_folder, path_in_bank
from brain_inject.bank.marks import FeedbackFile
from brain_inject.bank.mirror import Mirror, mirror_folder_of
from brain_inject.bank.own_notes import NotePlace
from brain_inject.errors import UsageError
from brain_inject.system.files import next_stamp, reject_symlink, replace_file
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
    audience: Audience = "team"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a change does, in paths."""

    action: Action
    fragment: str
    into: tuple[str, ...]
    relinked: tuple[str, ...]
    """The other fragments in which a link is rewritten."""
    audience: Audience = "team"
    """That of the resulting fragments."""


@dataclass(frozen=True, slots=True)
class ChangePlan:
    """A split or a move, saved as `undo/<nanoseconds>-<action>.json` before it starts."""

    outcome: Outcome
    edits: tuple[FileEdit, ...]
    mode: int
    """The fragment's permissions, which the files that are made from it get too."""
    format: int = _FORMAT
    agent: str = ""
    """The id of the agent that made it. A record from elsewhere may not choose an audience."""
    worktree: str = ""
    """The worktree in which it was made, if any. It is undone there alone."""


def apply(agent: Agent, plan: ChangePlan) -> None:
    """Apply a plan, and record it for `undo`. If a write fails, restore the files."""
    with locked(agent) as folder:
        edits = _placed(agent, plan)
        for place, edit in edits.items():
            if _read(place) != _encode(edit.before):
                raise ChangedOnDiskError(f"{edit.path} has just changed on disk; try again")
        record = folder / f"{next_stamp(folder)}-{plan.outcome.action}.json"
        replace_file(record, msgspec.json.encode(plan))
        try:
            _tell_mirrors(edits, plan.outcome)
            _write({place: edit.after for place, edit in edits.items()}, plan.mode)
            if plan.outcome.action == "move":
                FeedbackFile(agent).rename(plan.outcome.fragment, plan.outcome.into[0])
        except (OSError, UsageError):
            _write({place: edit.before for place, edit in edits.items()}, plan.mode)
            record.unlink()
            raise
        for old in sorted(folder.glob("*.json"))[:-_MAX_UNDO_RECORDS]:
            old.unlink()


def undo(agent: Agent, action: Action) -> Outcome:
    """Take back the latest change of a kind, even one that a crash left half made."""
    with locked(agent) as folder:
        record, plan = _latest(agent, folder, action)
        edits = _placed(agent, plan)
        for place, edit in edits.items():
            # A new file's name is claimed by an empty file, and a crash may leave it at that.
            claimed = "" if None in (edit.before, edit.after) else edit.before
            if _read(place) not in map(_encode, (edit.before, edit.after, claimed)):
                raise ChangedOnDiskError(
                    f"{edit.path} has changed since that {action}, and undoing would lose that;"
                    f" the earlier texts are in {record}"
                )
        _write({place: edit.before for place, edit in edits.items()}, plan.mode)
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


def _latest(agent: Agent, folder: Path, action: Action) -> tuple[Path, ChangePlan]:
    for record in sorted(folder.glob(f"*-{action}.json"), reverse=True):
        plan = decode_record(record, record.read_bytes(), ChangePlan, newest=_FORMAT)
        if plan.worktree == (agent.root if agent.main_root else ""):
            return record, plan
    raise UsageError(f"there is no {action} to undo")


def _placed(agent: Agent, plan: ChangePlan) -> dict[NotePlace, FileEdit]:
    """Give each edit by its file."""
    placed = {}
    for edit in plan.edits:
        if Path(edit.path).is_absolute() or path_in_bank(agent, f"./{edit.path}") != edit.path:
            raise UsageError(f"{edit.path!r} is outside the bank")
        audience = edit.audience if plan.agent == agent.id else _former_audience(agent, edit.path)
        folder = agent.fragments if audience == "team" else audience_folder(agent, audience)
        placed[NotePlace(audience, folder, edit.path)] = edit
    return placed


def _former_audience(agent: Agent, path: str) -> Audience:
    """Release 0.1.0 had the generated buckets, which are now private, among the team's notes."""
    private = agent.paths.private_fragments
    return "private" if mirror_folder_of(private / path, private) else "team"


def _tell_mirrors(edits: Mapping[NotePlace, FileEdit], outcome: Outcome) -> None:
    """Keep `import` and `learn` from taking a mended link for an edit, and freezing the file."""
    for place, edit in edits.items():
        if edit.path in outcome.relinked and (top := mirror_folder_of(place.file, place.folder)):
            before, after = (_encode(text) or b"" for text in (edit.before, edit.after))
            Mirror(top).note_mending(str(place.file.relative_to(top)), before, after)


def _write(texts: Mapping[NotePlace, str | None], mode: int) -> None:
    """Make files, then change files, then remove files: every word is on disk at every moment."""
    for place in sorted(texts, key=lambda p: (texts[p] is None, _read(p) is not None)):
        file, content, current = place.file, _encode(texts[place]), _read(place)
        if content == current:
            continue
        if content is None:
            file.unlink()
            with suppress(OSError):  # a bucket that holds anything else stays
                for bucket in Path(place.path).parents[:-1]:
                    (place.folder / bucket).rmdir()
            continue
        if current is None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode & 0o777, exist_ok=False)
        replace_file(file, content)


def _read(place: NotePlace) -> bytes | None:
    try:
        return reject_symlink(place.file).read_bytes()
    except FileNotFoundError:
        return None


def _encode(text: str | None) -> bytes | None:
    return None if text is None else text.encode()
