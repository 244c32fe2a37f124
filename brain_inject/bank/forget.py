"""Take a fragment out of the bank, and put it back."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from brain_inject.bank.agent import Agent
from brain_inject.bank.fragment_paths import existing_path, path_in_bank
from brain_inject.bank.marks import FeedbackFile
from brain_inject.errors import UsageError
from brain_inject.system.files import reject_symlink

_TIMESTAMP_FORMAT = "%Y%m%dT%H%M%S.%f%z"


@dataclass(frozen=True, slots=True)
class Forgotten:
    """A forgotten fragment, kept as `.brain/forgotten/<when>/<path>`."""

    path: str
    when: dt.datetime
    file: str


def forget(agent: Agent, name: str, *, keep_marks: bool = False) -> Forgotten:
    """Move a fragment to `.brain/forgotten`, which is never searched.

    Its feedback goes with it, unless `keep_marks` leaves that for the fragment's next version.
    """
    path, now = existing_path(agent, name), dt.datetime.now(dt.UTC)
    backup = reject_symlink(agent.paths.forgotten / now.strftime(_TIMESTAMP_FORMAT) / path)
    _move(reject_symlink(agent.fragments / path), backup)
    if not keep_marks:
        with suppress(UsageError):  # feedback that cannot be read has no effect
            FeedbackFile(agent).set_aside(path, now.strftime(_TIMESTAMP_FORMAT))
    return Forgotten(path, now, str(backup))


def restore(agent: Agent, name: str | None = None) -> Path:
    """Put back the latest forgotten version of a fragment, or else whichever was forgotten last."""
    matches = forgotten(agent)
    if name is not None:
        path = normalize("NFC", path_in_bank(agent, name))
        matches = [each for each in matches if normalize("NFC", each.path) in (path, f"{path}.md")]
    if not matches:
        what = "nothing has been" if name is None else f"{name!r} has not been"
        raise UsageError(f"{what} forgotten; see `brain-inject list --forgotten`")
    backup, file = Path(matches[0].file), reject_symlink(agent.fragments / matches[0].path)
    _move(backup, file)
    with suppress(UsageError):
        label = matches[0].when.strftime(_TIMESTAMP_FORMAT)
        FeedbackFile(agent).bring_back(matches[0].path, label)
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in backup.relative_to(agent.paths.forgotten).parents:
            (agent.paths.forgotten / folder).rmdir()
    return file


def forgotten(agent: Agent) -> list[Forgotten]:
    """List the forgotten fragments, the latest first."""
    found = []
    for folder in reject_symlink(agent.paths.forgotten).glob("*"):
        with suppress(ValueError):  # not a folder of ours
            when = dt.datetime.strptime(folder.name, _TIMESTAMP_FORMAT).astimezone(dt.UTC)
            found += [
                Forgotten(str(file.relative_to(folder)), when, str(file))
                for file in folder.rglob("*")
                if file.is_file() and file.resolve() == file
            ]
    return sorted(found, key=lambda each: each.when, reverse=True)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.touch(exist_ok=False)  # claims the name against another writer
    except FileExistsError:
        raise UsageError(f"{target} exists again; rename or forget it first") from None
    try:
        source.replace(target)
    except OSError:
        target.unlink()
        raise
