"""Pause background indexing while a person waits for an answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_MAX_PAUSE_S = 1.0


class Precedence:
    """Lets urgent work pause background work at its next step."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._urgent = 0

    @contextmanager
    def urgent(self) -> Iterator[None]:
        """Hold back background work for the length of the block."""
        with self._changed:
            self._urgent += 1
        try:
            yield
        finally:
            with self._changed:
                self._urgent -= 1
                self._changed.notify_all()

    def wait_for_urgent(self) -> None:
        """Wait for urgent work to end, though not so long that indexing could starve."""
        with self._changed:
            self._changed.wait_for(lambda: not self._urgent, _MAX_PAUSE_S)
