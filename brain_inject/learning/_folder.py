"""Read and write the private `learning` folder: the brain's store and learning's records."""

from pathlib import Path
from typing import TypeVar

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.system.files import reject_symlink, replace_file
from brain_inject.system.formats import decode_record

FORMAT = 1
"""The format number of every JSON record in the folder."""

_T = TypeVar("_T")


def path(agent: Agent, name: str) -> Path:
    """Return the path of one of the folder's files, which may not exist."""
    return reject_symlink(agent.paths.learning / name)


def writable_path(agent: Agent, name: str) -> Path:
    """Return a file's path, first creating the folder, as private as the transcripts."""
    file = path(agent, name)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    return file


def load(agent: Agent, name: str, kind: type[_T]) -> _T:
    """Read a record. A missing one has its defaults."""
    file = path(agent, name)
    return decode_record(file, file.read_bytes() if file.exists() else b"{}", kind, newest=FORMAT)


def save(agent: Agent, name: str, record: object) -> None:
    """Write a record."""
    replace_file(writable_path(agent, name), msgspec.json.encode(record))
