"""The daemon's open banks, conversations and stores, and when it shuts down."""

import threading
import time
from pathlib import Path

from brain_inject.daemon.conversations import Conversations
from brain_inject.daemon.core import DaemonCore
from brain_inject.daemon.no_holds_flag import clear_all_flags
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.store.lazy_store import LazyStore
from brain_inject.system.home import Home

_MODEL_TIMEOUT_S, _SYNC_TIMEOUT_S, _EMBEDDING_TIMEOUT_S = 15, 30, 0.5
_CLOSE_TIMEOUT_S = 2
"""The time for saving indexes. They are saved one at a time, while the next daemon waits."""


class Service(DaemonCore):
    """The whole daemon: its core, with the open banks, conversations and stores."""

    def __init__(self, home: Home) -> None:
        super().__init__(home, on_model_ready=self._refresh_all)
        self.conversations = Conversations(home.state / "sessions")
        self.banks: dict[str, OpenBank] = {}
        self.store = LazyStore(self)
        self._banks_lock = threading.Lock()
        clear_all_flags(home)
        self.run_later(lambda: self.conversations.prune(home.socket.parent))

    @property
    def idle_timeout_s(self) -> float:
        """How long the daemon keeps running with nothing to do."""
        return self.settings.idle_minutes * 60

    def bank(self, project: Path) -> OpenBank:
        """Give the bank that a folder belongs to, opening it if need be."""
        agent = self.registry.find(project)
        if (bank := self.banks.get(agent.id)) and bank.agent == agent:
            return bank
        with self._banks_lock:
            if (bank := self.banks.get(agent.id)) and bank.agent != agent:
                self.banks.pop(agent.id).close()  # it has moved, or has other collections
            if agent.id not in self.banks:
                self.banks[agent.id] = OpenBank(agent, self)
            return self.banks[agent.id]

    def ready_bank(self, project: Path, *, vectors: bool = True) -> OpenBank:
        """Give a bank once its index has caught up. Commands can wait for that; hooks cannot."""
        bank = self.bank(project)
        if vectors:
            self.model.wait(_MODEL_TIMEOUT_S)
        bank.refresher.wait(_SYNC_TIMEOUT_S)
        if vectors:
            bank.refresher.wait(_EMBEDDING_TIMEOUT_S, vectors=True)
        return bank

    def refreshed_bank(self, project: Path) -> OpenBank:
        """Scan a bank's files now, and give it once keywords find them. Their vectors follow."""
        self.model.start_loading(now=True)
        bank = self.bank(project)
        bank.refresher.refresh()
        bank.refresher.wait(_SYNC_TIMEOUT_S)
        return bank

    def should_shut_down(self) -> bool:
        """Say whether the daemon was told to stop, has lost its socket or is idle too long."""
        indexing = not all(
            bank.refresher.wait(0, vectors=True) for bank in list(self.banks.values())
        )
        if self._jobs or indexing or self.store.is_indexing() or self.conversations.count_open():
            self._last_busy = time.monotonic()
        idle = time.monotonic() - self._last_busy > self.idle_timeout_s
        return self.shutting_down or idle or not self.home.socket.exists()

    def close(self) -> None:
        """Save the indexes, the largest first, until time is up. The rest refill when opened."""
        self._background.shutdown()
        clear_all_flags(self.home)
        with self._banks_lock:
            deadline = time.monotonic() + _CLOSE_TIMEOUT_S
            for bank in sorted(self.banks.values(), key=OpenBank.count_chunks, reverse=True):
                bank.close()
                if time.monotonic() > deadline:
                    break
        self.scheduler.shutdown(wait=False)

    def _refresh_all(self) -> None:
        self.store.refresh()
        with self._banks_lock:
            for bank in self.banks.values():
                bank.refresher.refresh()
