"""Events, and the emitter that delivers them to listeners."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Any
from uuid import uuid4

from brain_inject.synthesis._errors import UsageError

log = logging.getLogger("brain_inject.synthesis")
Clock = Callable[[], datetime]

_NAMES = """
brain:init:started brain:init:config:generating brain:init:config:generated brain:init:completed
brain:init:failed brain:inject:started brain:inject:batch:started brain:inject:batch:completed
brain:inject:completed brain:inject:failed brain:ask:started brain:ask:synthesis:started
brain:ask:completed brain:ask:failed brain:neuron:added brain:neuron:removed
brain:neuron:status:changed brain:signal:received brain:config:updated evaluator:evaluation:started
evaluator:evaluation:completed evaluator:evaluation:failed evolution:action:started
evolution:action:executed evolution:action:failed neuron:init:started neuron:init:completed
neuron:init:failed neuron:observe:started neuron:observe:thinking neuron:observed
neuron:observe:dropped neuron:observe:dismissed neuron:observe:error neuron:synthesize:started
neuron:synthesize:thinking neuron:synthesized neuron:health:updated neuron:synthesize:dismissed
neuron:synthesize:error neuron:learn:failed neuron:query:started neuron:query:thinking
neuron:query:completed neuron:query:failed neuron:signal neuron:config:updated
neuron:prompts:regenerated neuron:understanding:set neuron:understanding:adjusted
"""
EVENT_NAMES = frozenset(_NAMES.split())


def new_id() -> str:
    """A random id, short enough for a model to copy."""
    return uuid4().hex[:12]


@dataclass(frozen=True)
class Event:
    """An event, as a listener receives it. A neuron's events have `neuron_id` in `payload`."""

    type: str
    id: str
    timestamp: datetime
    payload: Mapping[str, Any]


Listener = Callable[[Event], object]


class EventEmitter:
    """Delivers events to listeners in order. A listener's exception is logged, not raised."""

    def __init__(self, listener: Listener | None, clock: Clock | None) -> None:
        self.now: Clock = clock or (lambda: datetime.now(UTC))
        self._listeners: dict[str, tuple[str, Listener, str | None]] = {}
        if listener:
            self.on("*", listener)

    def on(self, name: str, listener: Listener, neuron_id: str | None = None) -> Callable[[], None]:
        """Add a listener for one event name, or for `*`. Returns a function that removes it."""
        if inspect.iscoroutinefunction(listener):
            raise UsageError("A listener is a plain function. Start a task from it for async work.")
        if name not in {"*", *EVENT_NAMES}:
            hint = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, EVENT_NAMES, 1))
            warnings.warn(f"There is no event {name!r}.{hint}", stacklevel=3)
        key = new_id()
        self._listeners[key] = (name, listener, neuron_id)

        def stop() -> None:
            self._listeners.pop(key, None)

        return stop

    def emit(self, name: str, /, **payload: Any) -> None:
        """Send an event to the listeners that match it."""
        event = Event(name, new_id(), self.now(), payload)
        for wanted, listener, neuron_id in list(self._listeners.values()):
            if wanted in ("*", name) and neuron_id in (None, payload.get("neuron_id")):
                try:
                    listener(event)
                except Exception:
                    log.exception("A listener failed on %s", name)

    @contextmanager
    def operation(self, group: str, /, **payload: Any) -> Iterator[None]:
        """Emit `group:started`, and `group:failed` if the block fails or is cancelled."""
        self.emit(f"{group}:started", **payload)
        try:
            yield
        except BaseException as error:
            self.emit(f"{group}:failed", **payload, error=error)
            raise
