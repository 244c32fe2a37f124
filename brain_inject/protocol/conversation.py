"""A conversation, in the one form that recall reads for every harness."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from brain_inject.bank.settings import Settings
from brain_inject.history.decisions import RecallDecision

InContext = dict[str, int]
"""The keys of what the model's context holds (see `recall/in_context.py`), each with the tokens
that recall spent on it."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One turn: what the user said, and all the text that the agent answered with."""

    prompt: str
    reply: str


class Conversation(msgspec.Struct, frozen=True):
    """A conversation at the moment when a prompt is submitted."""

    prompt: str
    exchanges: tuple[Exchange, ...] = ()
    """The turns before it, the oldest first."""
    turn: int = 1
    in_context: InContext = msgspec.field(default_factory=dict, name="held")  # as callers send it


class Rehearsal(NamedTuple):
    """A turn to decide without recording anything, as `replay` and `doctor` do."""

    conversation: Conversation
    settings: Settings


class RehearsalResult(NamedTuple):
    """What a rehearsed turn would show."""

    decision: RecallDecision
    added: InContext
    """What its block would add to the context."""
