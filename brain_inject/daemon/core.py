"""What all parts of the daemon share: the settings, the model, background work and shutdown."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import UserSettings, user_settings
from brain_inject.daemon.model_loader import ModelLoader
from brain_inject.errors import UsageError
from brain_inject.system.home import Home, build_time
from brain_inject.system.installations import better_python, last_change
from brain_inject.system.proxies import settle_proxies
from fragments_indexer import Embedder, Index, Shards, shards_at

_SETTINGS_NEEDING_RESTART = (
    "model",
    "threads",
    "chunk_chars",
    "store_url",
    "qdrant_url",
    "qdrant_api_key",
    "change_log_days",
)
"""A change to one of these settings takes a new daemon."""

_log = logging.getLogger(__name__)


class DaemonCore:
    """The part of the daemon that knows nothing of banks, conversations or stores."""

    def __init__(self, home: Home, on_model_ready: Callable[[], None]) -> None:
        self.home = home
        self.registry = Registry(home)
        self.scheduler = BackgroundScheduler(timezone="UTC")
        self.on_shutdown: Callable[[], object] = lambda: None
        self.shutting_down = False
        self.settings = UserSettings()
        """The user's settings, as last read by this daemon."""
        self._has_settings = False
        with suppress(UsageError):  # each request reports it, which a dead daemon could not
            self.settings, self._has_settings = user_settings(home), True
        settle_proxies(self.settings.qdrant_url)
        embedder = Embedder(self.settings.model, home.models, self.settings.threads)
        self.model = ModelLoader(embedder, on_model_ready)
        self._background = ThreadPoolExecutor(1, "later")
        self._build_time = build_time()
        self._considered: set[object] = set()
        self._last_busy = time.monotonic()
        self._jobs: set[object] = set()
        self.scheduler.start()

    @cached_property
    def shards(self) -> Shards:
        """Where indexes keep their points: in this process, or on the user's Qdrant server."""
        return shards_at(self.settings.qdrant_url, self.settings.qdrant_api_key)

    def open_index(self, folder: Path) -> Index:
        """Open an index with the daemon's model and the user's settings."""
        if not self._has_settings:  # with the defaults instead, the index would be rebuilt
            user_settings(self.home)
            raise UsageError(f"{self.home.settings} has just changed; try again")
        return Index(folder, self.model.embedder, self.settings.chunk_chars, self.shards)

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Count the daemon as busy during the block. Its idle time starts anew afterwards."""
        self._jobs.add(job := object())
        try:
            yield
        finally:
            self._last_busy = time.monotonic()
            self._jobs.discard(job)

    def run_later(self, job: Callable[[], object]) -> None:
        """Queue short work that nobody waits for. The jobs run one after another."""

        def run() -> None:
            try:
                job()
            except Exception:  # noqa: BLE001 - a background job's outer edge
                _log.exception("a background job failed")

        self._background.submit(run)

    def accepts(self, callers_build: int) -> bool:
        """Say whether this daemon may answer a request. An outdated one begins to shut down."""
        if self.shutting_down or self._is_outdated(callers_build):
            self.begin_shutdown()
        return not self.shutting_down

    def begin_shutdown(self) -> None:
        """Refuse new requests, and have the server exit once those under way are done."""
        self.shutting_down = True
        self.on_shutdown()

    def _is_outdated(self, callers_build: int) -> bool:
        """Reload the settings, and say whether they or an upgrade need a new daemon."""
        try:
            old, new = self.settings, user_settings(self.home)
            if build_time() != self._build_time:
                return True
        except UsageError:
            return False
        except FileNotFoundError:
            return True
        if any(getattr(old, name) != getattr(new, name) for name in _SETTINGS_NEEDING_RESTART):
            return True
        self.settings, self._has_settings = new, True
        return self._should_hand_over(callers_build)

    def _should_hand_over(self, callers_build: int) -> bool:
        """Say whether another copy should run the daemon. It looks once for each that calls."""
        modules = self.settings.modules_needed
        if (situation := (callers_build, modules, last_change(self.home))) in self._considered:
            return False
        self._considered.add(situation)
        return better_python(self.home, modules) is not None
