"""What every harness tells us, and what we need of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from brain_inject._agent import Agent
from brain_inject._home import Home
from brain_inject.recall import Exchange, Held

Moment = Literal["start", "prompt", "stop", "end"]


@dataclass(frozen=True, slots=True)
class History:
    """The end of a transcript."""

    exchanges: tuple[Exchange, ...] = ()
    held: Held = field(default_factory=dict)
    abandoned: frozenset[str] = frozenset()
    """Marks of what the context held only on a branch that was rewound."""
    compaction: str | None = None
    """Names the latest compaction, if it lies in the part that was read."""


@dataclass(frozen=True, slots=True)
class Event:
    """One call of the hook."""

    moment: Moment
    session: str
    project: Path | None
    """The folder that picks the bank. Without one, `letta_agent` does."""
    text: str = ""
    """The prompt, or at a stop the end of the reply."""
    transcript: Path | None = None
    emptied: bool = False
    """Whether the model's context has just been compacted or cleared."""
    compacting: bool = False
    """Whether it is about to be compacted."""
    takes_context: bool = False
    """Whether what the hook prints at a start reaches the model."""
    letta_agent: str = ""
    history: History = History()
    """What a harness that keeps no transcript has sent along."""
    request_for_history: bytes = b""
    """If it has sent none yet: what to print to have the event sent again, with the history."""
    pid: int | None = None
    """The harness's process, if the payload names it."""


class Harness(Protocol):
    """A program that runs an agent and calls our hook."""

    every: int
    """Its cadence, when the settings name none."""
    next_step: str
    """What is left for the person to do after `install`."""

    def event(self, payload: dict[str, Any], project: Path | None) -> Event | None:
        """Read a payload. Give None for one that is no concern of ours."""

    def history(self, event: Event, replies: int) -> History:
        """Read at least the last `replies` replies, if there are so many."""

    def output(self, event: Event, block: str, notice: str) -> bytes:
        """Shape a block for the model, and a line for the person, as the hook must print them."""

    def install(self, agent: Agent, home: Home) -> Path:
        """Put our hooks in, keeping what is there; give the file that holds them."""

    def uninstall(self, agent: Agent) -> bool:
        """Take our hooks out; say whether there were any."""
