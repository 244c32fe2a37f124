"""A conversation, in the one form that recall reads for every harness."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from brain_inject.bank.settings import Settings
from brain_inject.history.decisions import CallKind, Moment, RecallDecision

InContext = dict[str, int]
"""The keys of what the model's context holds (see `recall/in_context.py`), each with the tokens
that recall spent on it."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One turn: what the user said, and all the text that the agent answered with."""

    prompt: str
    reply: str


@dataclass(frozen=True, slots=True)
class AgentCall:
    """One thing that the agent has done, in the same form for every harness."""

    kind: CallKind
    subject: str
    """The shell line, the file's path, a subagent's task, or else the tool's name.

    A path inside the project is relative to its root."""
    output: str = ""
    """The start and the end of what a command printed, or of another tool's error."""
    failed: bool = False


class Conversation(msgspec.Struct, frozen=True):
    """A conversation at one moment: when a prompt is submitted, or after a batch of tool calls."""

    prompt: str
    """The prompt of the turn under way. In a subagent, it is the task."""
    exchanges: tuple[Exchange, ...] = ()
    """The turns before it, the oldest first."""
    turn: int = 1
    in_context: InContext = msgspec.field(default_factory=dict, name="held")  # as callers send it
    calls: tuple[AgentCall, ...] = ()
    """The batch of tool calls that has just run. It is empty at a prompt."""
    folder: str = ""
    """The subfolder of the project that the agent is in."""


class Rehearsal(NamedTuple):
    """A moment to decide without recording anything, as `replay` and `doctor` do."""

    conversation: Conversation
    settings: Settings
    moment: Moment = "prompt"


class RehearsalResult(NamedTuple):
    """What a rehearsed turn would show."""

    decision: RecallDecision
    added: InContext
    """What its block would add to the context."""
