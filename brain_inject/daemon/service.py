"""The daemon's open banks, conversations and stores, and when it shuts down."""

import time
from pathlib import Path

from brain_inject.daemon.conversations import Conversations
from brain_inject.daemon.core import DaemonCore
from brain_inject.daemon.no_holds_flag import clear_all_flags
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.open_banks import OpenBanks
from brain_inject.daemon.store.lazy_store import LazyStore
from brain_inject.system.home import Home

_MODEL_TIMEOUT_S, _SYNC_TIMEOUT_S, _EMBEDDING_TIMEOUT_S = 15, 30, 0.5
_PRUNE_EVERY_MINUTES = 10


class Service(DaemonCore):
    """The whole daemon: its core, with the open banks, conversations and stores."""

    def __init__(self, home: Home) -> None:
        super().__init__(home, on_model_ready=self._refresh_all)
        self.conversations = Conversations(home.state / "sessions")
        self.banks = OpenBanks(self)
        self.store = LazyStore(self)
        self.scheduler.add_job(
            self.banks.prune, "interval", minutes=_PRUNE_EVERY_MINUTES, misfire_grace_time=None
        )
        self.scheduler.add_job(self.banks.upgrade_all, misfire_grace_time=None)
        clear_all_flags(home)
        self.run_later(lambda: self.conversations.prune(home.socket.parent))

    @property
    def idle_timeout_s(self) -> float:
        """How long the daemon keeps running with nothing to do."""
        return self.settings.idle_minutes * 60

    def bank(self, project: Path) -> OpenBank:
        """Give the bank that a folder belongs to, opening it if need be."""
        return self.banks.of(self.registry.find(project))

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
        indexing = not all(bank.refresher.wait(0, vectors=True) for bank in self.banks.all())
        if self._jobs or indexing or self.store.is_indexing() or self.conversations.count_open():
            self._last_busy = time.monotonic()
        idle = time.monotonic() - self._last_busy > self.idle_timeout_s
        return self.shutting_down or idle or not self.home.socket.exists()

    def close(self) -> None:
        """Finish the background work, and save the indexes."""
        self._background.shutdown()
        clear_all_flags(self.home)
        self.banks.close()
        self.scheduler.shutdown(wait=False)

    def _refresh_all(self) -> None:
        self.store.refresh()
        self.banks.refresh()
