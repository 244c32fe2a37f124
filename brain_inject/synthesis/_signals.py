"""The evidence that a brain's structure may be wrong: signals, gaps and unwanted batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from brain_inject.synthesis._config import BrainConfig
from brain_inject.synthesis._events import Events, new_id
from brain_inject.synthesis._store import Shelf

MAX_SIGNALS = 100  # with the evaluator off, nothing else would bound them


@dataclass(frozen=True)
class Signal:
    """A reason to evaluate. `bypass` asks for that at once."""

    id: str
    source: str
    description: str
    at: datetime
    bypass: bool = False


@dataclass(frozen=True)
class DismissedBatch:
    """Injected items, by id, that no neuron wanted, and what the observers said they were about."""

    items: dict[str, Any]
    gaps: tuple[str, ...]
    at: datetime


class Evidence:
    """Kept in the store until the evaluator has weighed it."""

    def __init__(self, shelf: Shelf, events: Events, config: Callable[[], BrainConfig]) -> None:
        self._shelf = shelf
        self._events = events
        self._config = config
        self.signals = shelf.get("signals", tuple[Signal, ...], ())
        self.dismissed = shelf.get("dismissed", tuple[DismissedBatch, ...], ())
        self.windows = shelf.get("windows", dict[str, tuple[str | None, ...]], {})

    @property
    def due(self) -> bool:
        """Whether the evaluator should run by itself."""
        evolution = self._config().evolution
        enough = (
            evolution.auto_evaluate and len(self.signals) >= evolution.evaluator_signal_threshold
        )
        return evolution.enabled and (enough or any(signal.bypass for signal in self.signals))

    def signal(
        self, source: str, description: str, *, bypass: bool = False, **records: object
    ) -> None:
        """Buffer a signal, in one write with any other records."""
        signal = Signal(new_id(), source, description, self._events.now(), bypass)
        signals = (*self.signals, signal)[-MAX_SIGNALS:]
        self._shelf.put({"signals": signals, **records})
        self.signals = signals
        self._events.emit("brain:signal:received", source=source, description=description)

    def weighed(self, signals: Sequence[Signal]) -> None:
        """Drop signals that have been evaluated."""
        rest = tuple(signal for signal in self.signals if signal not in signals)
        self._shelf.put({"signals": rest})
        self.signals = rest

    def dismiss(self, batch: DismissedBatch) -> None:
        """Keep an unwanted batch, pushing out the oldest if the buffer is full."""
        room = self._config().dismissed_batch_buffer.max_size
        batches = (*self.dismissed, batch)[-room:] if room else ()
        self._shelf.put({"dismissed": batches})
        self.dismissed = batches

    def cover(self, kind: str, gap: str | None) -> None:
        """Count one question or batch, with `None` if it was covered. Enough gaps are a signal."""
        limits = self._config().evolution.coverage_gap
        window = (*self.windows.get(kind, ()), gap and gap[:300])[-limits.window_size :]
        gaps = [entry for entry in window if entry]
        if len(gaps) >= limits.gap_count_threshold:
            windows = self.windows | {kind: ()}
            description = f"No neuron covered {len(gaps)} of the last {len(window)} {kind}: {gaps}"
            self.signal("coverage", description, windows=windows)
        else:
            windows = self.windows | {kind: window}
            self._shelf.put({"windows": windows})
        self.windows = windows
