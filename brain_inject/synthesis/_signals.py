"""The input to the evaluator: signals, coverage gaps and dismissed batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from brain_inject.synthesis._config import BrainConfig
from brain_inject.synthesis._events import EventEmitter, new_id
from brain_inject.synthesis._store import PrefixedRecords

MAX_SIGNALS = 100  # with the evaluator off, nothing else would bound them


@dataclass(frozen=True)
class Signal:
    """A reason to run the evaluator. With `bypass` it runs at once."""

    id: str
    source: str
    description: str
    at: datetime
    bypass: bool = False


@dataclass(frozen=True)
class DismissedBatch:
    """A batch that every neuron dismissed: its items by id, and the subjects seen in them."""

    items: dict[str, Any]
    gaps: tuple[str, ...]
    at: datetime


class SignalTracker:
    """Stores a brain's pending signals, dismissed batches and recent coverage gaps."""

    def __init__(
        self, records: PrefixedRecords, events: EventEmitter, config: Callable[[], BrainConfig]
    ) -> None:
        self._records = records
        self._events = events
        self._config = config
        self.signals = records.get("signals", tuple[Signal, ...], ())
        self.dismissed = records.get("dismissed", tuple[DismissedBatch, ...], ())
        self.windows = records.get("windows", dict[str, tuple[str | None, ...]], {})

    @property
    def evaluation_due(self) -> bool:
        """Whether the evaluator should start automatically."""
        evolution = self._config().evolution
        enough = (
            evolution.auto_evaluate and len(self.signals) >= evolution.evaluator_signal_threshold
        )
        return evolution.enabled and (enough or any(signal.bypass for signal in self.signals))

    def signal(
        self, source: str, description: str, *, bypass: bool = False, **extra_records: object
    ) -> None:
        """Buffer a signal, in one write with any other records."""
        signal = Signal(new_id(), source, description, self._events.now(), bypass)
        signals = (*self.signals, signal)[-MAX_SIGNALS:]
        self._records.put({"signals": signals, **extra_records})
        self.signals = signals
        self._events.emit("brain:signal:received", source=source, description=description)

    def remove_signals(self, signals: Sequence[Signal]) -> None:
        """Drop signals that have been evaluated."""
        rest = tuple(signal for signal in self.signals if signal not in signals)
        self._records.put({"signals": rest})
        self.signals = rest

    def record_dismissed(self, batch: DismissedBatch) -> None:
        """Store a dismissed batch, dropping the oldest if the buffer is full."""
        max_size = self._config().dismissed_batch_buffer.max_size
        batches = (*self.dismissed, batch)[-max_size:] if max_size else ()
        self._records.put({"dismissed": batches})
        self.dismissed = batches

    def record_coverage(self, kind: str, gap: str | None) -> None:
        """Count a question or batch, and signal if there are enough gaps. `None` means covered."""
        limits = self._config().evolution.coverage_gap
        window = (*self.windows.get(kind, ()), gap and gap[:300])[-limits.window_size :]
        gaps = [entry for entry in window if entry]
        if len(gaps) >= limits.gap_count_threshold:
            windows = self.windows | {kind: ()}
            description = f"No neuron covered {len(gaps)} of the last {len(window)} {kind}: {gaps}"
            self.signal("coverage", description, windows=windows)
        else:
            windows = self.windows | {kind: window}
            self._records.put({"windows": windows})
        self.windows = windows
