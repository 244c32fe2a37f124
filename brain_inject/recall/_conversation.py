"""A conversation, as recall sees it in every harness."""

import zlib
from dataclasses import dataclass, field

Held = dict[str, int]
"""Marks of what the model's context holds already, each with the tokens that we spent on it."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One turn: what the person said, and all the text that the agent answered with."""

    prompt: str
    reply: str


@dataclass(frozen=True, slots=True)
class Conversation:
    """The moment at which a prompt is submitted."""

    prompt: str
    exchanges: tuple[Exchange, ...] = ()
    """The turns before it, the oldest first."""
    turn: int = 1
    held: Held = field(default_factory=dict)


def file_mark(path: str) -> str:
    """Mark a file that the agent has written or read, by its absolute or its bank-relative path."""
    return f"file:{path}"


def text_mark(text: str) -> str:
    """Mark a text that the agent has asked to have remembered."""
    return f"text:{zlib.crc32(ascii(text.split()).encode()):x}"
