"""The embedding model, loaded in the background so that keyword recall need not wait for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Literal

from fragments_indexer import Embedder, ModelUnavailableError

_RETRY_S = 60

_log = logging.getLogger(__name__)


class ModelLoader:
    """Loads an embedder on a thread, and retries after a failure when it is needed again."""

    def __init__(self, embedder: Embedder, on_ready: Callable[[], None]) -> None:
        self.embedder = embedder
        self.problem: str | None = None
        self._on_ready = on_ready
        self._lock = threading.Lock()
        self._finished = threading.Event()
        self._last_attempt: float | None = None

    @property
    def state(self) -> Literal["loading", "ready", "unavailable"]:
        """Whether the model is loading, ready or unavailable."""
        if not self._finished.is_set():
            return "loading"
        return "unavailable" if self.problem else "ready"

    def start_loading(self, *, now: bool = False) -> None:
        """Start loading, unless that is done, under way, or failed only a moment ago."""
        with self._lock:
            if self._last_attempt is not None:
                may_retry = now or time.monotonic() - self._last_attempt > _RETRY_S
                if self.state != "unavailable" or not may_retry:
                    return
            self._last_attempt = time.monotonic()
            self._finished.clear()
            threading.Thread(target=self._load, name="model", daemon=True).start()

    def wait(self, timeout: float) -> None:
        """Start loading if need be, and wait up to `timeout` for it to succeed or fail."""
        self.start_loading()
        self._finished.wait(timeout)

    def _load(self) -> None:
        try:
            self.embedder.load()
        except ModelUnavailableError as error:
            _log.warning("%s", error)
            self.problem = str(error)
        else:
            self.problem = None
            self._on_ready()
        finally:
            self._finished.set()
