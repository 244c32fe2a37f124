"""Run slow work on a thread, so that whoever needs it can choose how long to wait."""

import threading
from collections.abc import Callable


class BackgroundWork:
    """A function that any thread may ask for, and that never runs twice at once."""

    def __init__(self, name: str, function: Callable[[], None]) -> None:
        self._name, self._function = name, function
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    @property
    def is_running(self) -> bool:
        """Whether a run is under way."""
        return bool(self._thread and self._thread.is_alive())

    def start(self) -> bool:
        """Start a run unless one is under way, and tell whether this call did."""
        with self._lock:
            if self.is_running:
                return False
            thread = threading.Thread(target=self._function, name=self._name, daemon=True)
            thread.start()
            self._thread = thread  # only now, since `wait` takes no lock and cannot join it sooner
            return True

    def wait(self, timeout: float | None) -> None:
        """Wait for the latest run to end. The run goes on after the timeout."""
        if thread := self._thread:
            thread.join(timeout)
