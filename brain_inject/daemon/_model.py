"""The embedding model, loaded in the background so that keyword recall need not wait for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Literal

from fragments_indexer import Embedder, ModelUnavailableError

_RETRY_S = 60

_log = logging.getLogger(__name__)


class Model:
    """Loads an embedder, and tries again when one that failed is needed."""

    def __init__(self, embedder: Embedder, on_ready: Callable[[], None]) -> None:
        self.embedder = embedder
        self.problem: str | None = None
        self._on_ready = on_ready
        self._lock = threading.Lock()
        self._settled = threading.Event()
        self._tried: float | None = None

    @property
    def state(self) -> Literal["loading", "ready", "unavailable"]:
        """How far it has come."""
        if not self._settled.is_set():
            return "loading"
        return "unavailable" if self.problem else "ready"

    def want(self, *, now: bool = False) -> None:
        """Start loading, unless that is done, under way, or failed only a moment ago."""
        with self._lock:
            if self._tried is not None:
                rested = now or time.monotonic() - self._tried > _RETRY_S
                if self.state != "unavailable" or not rested:
                    return
            self._tried = time.monotonic()
            self._settled.clear()
            threading.Thread(target=self._load, name="model", daemon=True).start()

    def wait(self, timeout: float) -> None:
        """Give loading some time to succeed or fail."""
        self.want()
        self._settled.wait(timeout)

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
            self._settled.set()
