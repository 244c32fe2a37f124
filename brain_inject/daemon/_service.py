"""What the daemon holds, and how long it stays."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from brain_inject._agent import Registry
from brain_inject._home import Home, build_time
from brain_inject._settings import UserSettings, user_settings
from brain_inject.daemon._bank import OpenBank
from brain_inject.daemon._model import Model
from brain_inject.daemon._sessions import Sessions
from brain_inject.daemon._store import StoreDoor
from brain_inject.errors import UsageError
from fragments_indexer import Embedder, Shards, shards_at

_STORAGE_SETTINGS = ("store_url", "qdrant_url", "qdrant_api_key", "change_log_days")
_CLOSING_S = 2
"""Qdrant Edge saves one index at a time, and the next daemon's prompts wait for this one to go."""

_log = logging.getLogger(__name__)


class Service:
    """The model, the open banks and the open conversations."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.registry = Registry(home)
        self.sessions = Sessions(home.state / "sessions")
        self.scheduler = BackgroundScheduler(timezone="UTC")
        self.on_leaving: Callable[[], object] = lambda: None
        self.leaving = False
        self._settings = UserSettings()
        with suppress(UsageError):  # each request reports it, which a dead daemon could not
            self._settings = user_settings(home)
        embedder = Embedder(self._settings.model, home.models, self._settings.threads)
        self.model = Model(embedder, self._refresh_all)
        self.banks: dict[str, OpenBank] = {}
        self.store = StoreDoor(self)
        self._opening = threading.Lock()
        self._later = ThreadPoolExecutor(1, "later")
        self._built = build_time()
        self._last_busy = time.monotonic()
        self._jobs: set[object] = set()
        self.scheduler.start()
        self.later(lambda: self.sessions.prune(home.socket.parent))

    @property
    def settings(self) -> UserSettings:
        """The user's settings, as far as this daemon has taken them up."""
        return self._settings

    @cached_property
    def shards(self) -> Shards:
        """Where indexes keep their points: in this process, or on the user's Qdrant server."""
        return shards_at(self._settings.qdrant_url, self._settings.qdrant_api_key)

    @property
    def idle_s(self) -> float:
        """How long the daemon stays with nothing to do."""
        return self._settings.idle_minutes * 60

    def bank(self, project: Path) -> OpenBank:
        """Give the bank that a folder belongs to, opening it if need be."""
        agent = self.registry.find(project)
        if (bank := self.banks.get(agent.id)) and bank.agent == agent:
            return bank
        with self._opening:
            if (bank := self.banks.get(agent.id)) and bank.agent != agent:
                self.banks.pop(agent.id).close()  # it has moved, or has other collections
            if agent.id not in self.banks:
                self.banks[agent.id] = OpenBank(
                    agent,
                    self.home,
                    self.model.embedder,
                    self._settings.chunk_chars,
                    self.scheduler,
                    self.shards,
                )
            return self.banks[agent.id]

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Keep the daemon from leaving during the block, and for its idle time after."""
        self._jobs.add(job := object())
        try:
            yield
        finally:
            self._last_busy = time.monotonic()
            self._jobs.discard(job)

    def later(self, job: Callable[[], object]) -> None:
        """Do short work that nobody waits for, one job after another."""

        def run() -> None:
            try:
                job()
            except Exception:  # noqa: BLE001 - a background job's outer edge
                _log.exception("a background job failed")

        self._later.submit(run)

    def is_outdated(self, callers_build: int) -> bool:
        """Say whether an upgrade, or a setting read only at the start, needs a new daemon."""
        try:
            old, new = self._settings, user_settings(self.home)
            upgraded = max(callers_build, build_time()) > self._built
        except UsageError:
            return False
        except FileNotFoundError:
            return True
        fixed = ("model", "threads", "chunk_chars", *_STORAGE_SETTINGS)
        self._settings = old if any(getattr(old, n) != getattr(new, n) for n in fixed) else new
        return upgraded or self._settings is not new

    def should_leave(self) -> bool:
        """Say whether the daemon was told to go, or has had nothing to do for long enough."""
        indexing = not all(
            bank.refresher.wait(0, vectors=True) for bank in list(self.banks.values())
        )
        if self._jobs or indexing or self.store.is_indexing() or self.sessions.count_open():
            self._last_busy = time.monotonic()
        idle = time.monotonic() - self._last_busy > self.idle_s
        return self.leaving or idle or not self.home.socket.exists()

    def leave(self) -> None:
        """Finish the requests under way, and end."""
        self.leaving = True
        self.on_leaving()

    def close(self) -> None:
        """Save indexes, the largest first, for a while. One that is left refills when opened."""
        self._later.shutdown()
        with self._opening:
            deadline = time.monotonic() + _CLOSING_S
            for bank in sorted(self.banks.values(), key=OpenBank.count_chunks, reverse=True):
                bank.close()
                if time.monotonic() > deadline:
                    break
        self.scheduler.shutdown(wait=False)

    def _refresh_all(self) -> None:
        self.store.refresh()
        with self._opening:
            for bank in self.banks.values():
                bank.refresher.refresh()
