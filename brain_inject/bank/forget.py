"""Take a fragment out of the bank, and put it back."""

import datetime as dt
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from brain_inject.bank.agent import Agent
from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import (
    audience_folder,
    existing_path,
    file_to_change,
    path_in_bank,
)
from brain_inject.bank.marks import FeedbackFile
from brain_inject.errors import UsageError
from brain_inject.system.files import is_read_only, reject_symlink, replace_file

_TIMESTAMP_FORMAT = "%Y%m%dT%H%M%S.%f%z"


@dataclass(frozen=True, slots=True)
class Forgotten:
    """A forgotten fragment, kept as `<when>/<path>` in a folder for its audience."""

    path: str
    when: dt.datetime
    file: str
    audience: Audience


def forget(agent: Agent, name: str, *, keep_marks: bool = False) -> Forgotten:
    """Move a fragment to the forgotten ones, which are never searched.

    Its feedback goes with it, unless `keep_marks` leaves that for the fragment's next version.
    """
    path = existing_path(agent, name)
    place, file = agent.notes.place_of(path), file_to_change(agent, path)
    gone = _new_place(agent, place.path, place.audience)
    _move(file, Path(gone.file))
    if not keep_marks:
        with suppress(UsageError):  # feedback that cannot be read has no effect
            FeedbackFile(agent).set_aside(path, gone.when.strftime(_TIMESTAMP_FORMAT))
    return gone


def keep_version(agent: Agent, name: str, audience: Audience, content: bytes) -> Forgotten:
    """Put a version of a fragment among the forgotten ones, and leave the fragment as it is."""
    audience_folder(agent, audience)  # which refuses an audience that the project has declined
    kept = _new_place(agent, agent.notes.place_of(path_in_bank(agent, name)).path, audience)
    replace_file(Path(kept.file), content)
    return kept


def restore(agent: Agent, name: str | None = None) -> Path:
    """Put back the latest forgotten version of a fragment, or else whichever was forgotten last."""
    matches = forgotten(agent)
    if name is not None:
        path = normalize("NFC", path_in_bank(agent, name))
        matches = [each for each in matches if normalize("NFC", each.path) in (path, f"{path}.md")]
    if not matches:
        what = "nothing has been" if name is None else f"{name!r} has not been"
        raise UsageError(f"{what} forgotten; see `brain-inject list --forgotten`")
    return put_back(agent, matches[0])


def put_back(agent: Agent, gone: Forgotten) -> Path:
    """Restore one forgotten version, with its feedback."""
    file = reject_symlink(audience_folder(agent, gone.audience) / gone.path)
    _move(Path(gone.file), file)
    with suppress(UsageError):
        address = agent.notes.path_of(file) or gone.path
        FeedbackFile(agent).bring_back(address, gone.when.strftime(_TIMESTAMP_FORMAT))
    _remove_empty_folders(gone)
    return file


def forgotten(agent: Agent) -> list[Forgotten]:
    """List the forgotten fragments, the latest first."""
    found = [each for at, audience in _folders(agent).items() for each in _listed(at, audience)]
    return sorted(found, key=lambda each: each.when, reverse=True)


def collect_from_outbox(agent: Agent) -> None:
    """Take what was forgotten in a sandbox out of the project, where git might clean it away."""
    for each in _listed(agent.paths.outbox / "forgotten", "team"):
        label = each.when.strftime(_TIMESTAMP_FORMAT)
        _move(Path(each.file), agent.paths.forgotten / label / each.path)
        _remove_empty_folders(each)
        with suppress(UsageError):
            FeedbackFile(agent).set_aside(each.path, label)


def _folders(agent: Agent) -> dict[Path, Audience]:
    paths = agent.paths
    folders: dict[Path, Audience] = {
        paths.forgotten: "team",
        paths.outbox / "forgotten": "team",
        paths.private_forgotten: "private",
    }
    if agent.everywhere:
        folders[paths.everywhere_forgotten] = "everywhere"
    return folders


def _new_place(agent: Agent, path: str, audience: Audience) -> Forgotten:
    folder = next(at for at, whose in _folders(agent).items() if whose == audience)
    if audience == "team" and is_read_only(folder):
        folder = agent.paths.outbox / "forgotten"
    now = _next_time(agent)
    file = reject_symlink(folder / now.strftime(_TIMESTAMP_FORMAT) / path)
    return Forgotten(path, now, str(file), audience)


def _next_time(agent: Agent) -> dt.datetime:
    """Give the time, or just after the last forgetting if the clock has since gone back."""
    earlier = (when for top in _folders(agent) for _, when in _dated_folders(top))
    return max([dt.datetime.now(dt.UTC), *(when + dt.timedelta.resolution for when in earlier)])


def _dated_folders(top: Path) -> list[tuple[Path, dt.datetime]]:
    found = []
    for folder in top.glob("*"):
        with suppress(ValueError):  # not a folder of ours
            when = dt.datetime.strptime(folder.name, _TIMESTAMP_FORMAT).astimezone(dt.UTC)
            found.append((folder, when))
    return found


def _listed(top: Path, audience: Audience) -> list[Forgotten]:
    return [
        Forgotten(str(file.relative_to(folder)), when, str(file), audience)
        for folder, when in _dated_folders(top)
        for file in folder.rglob("*")
        if file.is_file() and file.resolve() == file
    ]


def _remove_empty_folders(gone: Forgotten) -> None:
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in Path(gone.file).parents[: len(Path(gone.path).parts) + 1]:
            folder.rmdir()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.touch(exist_ok=False)  # claims the name against another writer
    except FileExistsError:
        raise UsageError(f"{target} exists again; rename or forget it first") from None
    try:
        shutil.move(source, target)
    except OSError:
        target.unlink()
        raise
