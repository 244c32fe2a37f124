"""Events, and who hears them."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from brain_inject.synthesis._errors import UsageError

log = logging.getLogger("brain_inject.synthesis")
Clock = Callable[[], datetime]


def new_id() -> str:
    """A random id, short enough for a model to copy."""
    return uuid4().hex[:12]


@dataclass(frozen=True)
class Event:
    """Something that happened. A neuron's events have `neuron_id` in their payload."""

    type: str
    id: str
    timestamp: datetime
    payload: Mapping[str, Any]


Listener = Callable[[Event], object]


class Events:
    """Calls listeners in order. One that fails is logged and disturbs nothing."""

    def __init__(self, listener: Listener | None, clock: Clock | None) -> None:
        self.now: Clock = clock or (lambda: datetime.now(UTC))
        self._listeners: dict[str, tuple[str, Listener, str | None]] = {}
        if listener:
            self.on("*", listener)

    def on(self, name: str, listener: Listener, neuron_id: str | None = None) -> Callable[[], None]:
        """Listen to one name or to `*`. The result stops the listening."""
        if inspect.iscoroutinefunction(listener):
            raise UsageError("A listener is a plain function. Start a task from it for async work.")
        key = new_id()
        self._listeners[key] = (name, listener, neuron_id)

        def stop() -> None:
            self._listeners.pop(key, None)

        return stop

    def emit(self, name: str, /, **payload: Any) -> None:
        """Tell the listeners."""
        event = Event(name, new_id(), self.now(), payload)
        for wanted, listener, neuron_id in list(self._listeners.values()):
            if wanted in ("*", name) and neuron_id in (None, payload.get("neuron_id")):
                try:
                    listener(event)
                except Exception:
                    log.exception("A listener failed on %s", name)

    @contextmanager
    def attempt(self, group: str, /, **payload: Any) -> Iterator[None]:
        """Emit `group:started`, and `group:failed` if the block fails or is cancelled."""
        self.emit(f"{group}:started", **payload)
        try:
            yield
        except BaseException as error:
            self.emit(f"{group}:failed", **payload, error=error)
            raise
