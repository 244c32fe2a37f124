"""`.brain/learning`, which holds the brain and what is known of its work."""

from pathlib import Path
from typing import TypeVar

import msgspec

from brain_inject._agent import Agent
from brain_inject._files import replace_file
from brain_inject.errors import UsageError

T = TypeVar("T")
FORMAT = 1


class _Stamp(msgspec.Struct):
    format: int = FORMAT


def file_of(agent: Agent, name: str) -> Path:
    """Give one of the folder's files, which may not exist."""
    file = agent.brain / "learning" / name
    if file.resolve() != file:
        raise UsageError(f"{file} is reached through a link, so it is not part of the bank")
    return file


def place_for(agent: Agent, name: str) -> Path:
    """Give a file that can be written, in a folder as private as the transcripts."""
    file = file_of(agent, name)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    return file


def load(agent: Agent, name: str, kind: type[T]) -> T:
    """Read a record. A missing one has its defaults."""
    file = file_of(agent, name)
    content = file.read_bytes() if file.exists() else b"{}"
    try:
        if msgspec.json.decode(content, type=_Stamp).format > FORMAT:
            raise UsageError(f"{file} was written by a newer brain-inject; upgrade this one")
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise UsageError(f"{file} is damaged ({error}); mend it or move it away") from None


def save(agent: Agent, name: str, record: object) -> None:
    """Write a record."""
    replace_file(place_for(agent, name), msgspec.json.encode(record))
