"""The brain's saved state and latest events, which other processes read without loading it."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.learning import _folder
from brain_inject.system.files import replace_file

_EVENTS_FILE, _NEURONS_FILE = "events.jsonl", "neurons.json"
_MAX_BYTES = 256 * 1024
_TEXT_CHARS = 300


@dataclass(frozen=True, slots=True)
class NeuronState:
    """A neuron, as the brain was last left."""

    id: str
    name: str
    instructions: str
    paused: bool
    lessons: int
    pending: int
    """How many observations are yet to be processed."""
    activation: float

    def __str__(self) -> str:
        status = "paused" if self.paused else "active"
        counts = f"lessons: {self.lessons:,}, pending: {self.pending:,}"
        return f"{self.id} ({status}, {counts})\n  {self.instructions}"


@dataclass(frozen=True, slots=True)
class BrainState:
    """A brain, as it was last left. Before there is one, it has no neurons."""

    purpose: str = ""
    neurons: tuple[NeuronState, ...] = ()
    signals: int = 0
    """How many reasons to evolve have gathered."""
    format: int = _folder.FORMAT

    def __str__(self) -> str:
        return "\n\n".join([f"Purpose: {self.purpose}", *map(str, self.neurons)])


@dataclass(frozen=True, slots=True)
class JournalEvent:
    """One event of the brain, or of a run."""

    number: int
    at: dt.datetime
    type: str
    neuron: str = ""
    text: str = ""


def brain_state(agent: Agent) -> BrainState:
    """Read the brain's saved state."""
    return _folder.load(agent, _NEURONS_FILE, BrainState)


def journal_events(agent: Agent, after: int = 0) -> list[JournalEvent]:
    """Read the kept events whose number is greater than `after`."""
    file, events = _folder.path(agent, _EVENTS_FILE), []
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(msgspec.DecodeError):  # being written
            events.append(msgspec.json.decode(line, type=JournalEvent))
    return [each for each in events if each.number > after]


class Journal:
    """Writes the events and the state. Only the holder of the brain's lock may use it."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._file = _folder.writable_path(agent, _EVENTS_FILE)
        self._number = max((each.number for each in journal_events(agent)), default=0)

    def append(self, kind: str, neuron: str = "", text: str = "") -> None:
        """Add an event, and drop the older half when the file is full."""
        self._number += 1
        text = text[:_TEXT_CHARS].encode(errors="replace").decode()
        event = JournalEvent(self._number, dt.datetime.now(dt.UTC), kind, neuron, text)
        with self._file.open("ab") as stream:
            stream.write(msgspec.json.encode(event) + b"\n")
        if self._file.stat().st_size > _MAX_BYTES:
            lines = self._file.read_bytes().splitlines(keepends=True)
            replace_file(self._file, b"".join(lines[len(lines) // 2 :]), durable=False)

    def save_state(self, state: BrainState) -> None:
        """Replace the saved state."""
        _folder.save(self._agent, _NEURONS_FILE, state)
