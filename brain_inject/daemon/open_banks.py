"""The banks that the daemon has open. An agent has one for each checkout that it works in."""

import logging
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.caches import caches_of, index_folder, names_in_use
from brain_inject.bank.identity import is_in_place
from brain_inject.daemon.core import DaemonCore
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.errors import UsageError
from brain_inject.harnesses.table import HARNESSES
from brain_inject.system.processes import run_child
from fragments_indexer import IndexerError, copy_index

_CLOSE_TIMEOUT_S = 2
"""The time for saving indexes. They are saved one at a time, while the next daemon waits."""
_OUTBOX_MODULE = "brain_inject.daemon.jobs.empty_outbox"

_log = logging.getLogger(__name__)


class OpenBanks:
    """Opens a bank when it is first asked for, and drops those of projects that are gone."""

    def __init__(self, core: DaemonCore) -> None:
        self._core = core
        self._banks: dict[Path, OpenBank] = {}
        self._locks: dict[Path, threading.Lock] = {}
        """One for each index, so that opening or closing a bank holds up no other."""
        self._outboxes_seen: dict[Path, int] = {}

    def all(self) -> list[OpenBank]:
        """Give those that are open now."""
        return list(self._banks.values())

    def of(self, agent: Agent) -> OpenBank:
        """Give an agent's bank, opening it if need be."""
        self._notice_outbox(agent)
        folder = index_folder(self._core.home, agent)
        if (bank := self._banks.get(folder)) and bank.agent == agent:
            return bank
        with self._lock_of(folder):
            if (bank := self._banks.get(folder)) and bank.agent != agent:
                self._banks.pop(folder).close()  # it has moved, or has other collections
            if folder not in self._banks:
                self._banks[folder] = self._open(agent, folder)
            return self._banks[folder]

    def set_no_holds_flag(self, bank: OpenBank) -> None:
        """Let the shell skip the hook before commands, if no checkout of an agent has a hold."""
        bank.no_holds.set_if_due([b.no_holds for b in self.all() if b.agent.id == bank.agent.id])

    def refresh(self) -> None:
        """Ask each for a sync."""
        for folder in list(self._locks):
            with self._lock_of(folder):  # one that is being opened must hear of it too
                if bank := self._banks.get(folder):
                    bank.refresher.refresh()

    def upgrade_all(self) -> None:
        """Put every project of an earlier release out of git's reach, opened or not."""
        registry = self._core.registry
        for each in registry.agents().values():
            if not each.paths.record.exists():
                with suppress(UsageError, OSError):  # it is said when that project is next used
                    keep_hooks_out_of_git(registry.find(Path(each.root)))

    def prune(self) -> None:
        """Delete the indexes of projects and worktrees that are gone, with the text in them."""
        # The folders are listed first, since an agent is registered before it has any.
        folders = caches_of(self._core.home)
        agents = filter(is_in_place, self._core.registry.agents().values())
        in_use = {name for agent in agents for name in names_in_use(agent)}
        for folder in (each for each in folders if each.name not in in_use):
            with self._lock_of(folder):
                if bank := self._banks.pop(folder, None):
                    bank.close()
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        """Save the indexes, the largest first, until time is up. The rest refill when opened."""
        deadline = time.monotonic() + _CLOSE_TIMEOUT_S
        sizes = {folder: bank.count_chunks() for folder, bank in list(self._banks.items())}
        for folder in sorted(sizes, key=sizes.__getitem__, reverse=True):
            with self._lock_of(folder):
                if bank := self._banks.get(folder):
                    bank.close()
            if time.monotonic() > deadline:
                break

    def _lock_of(self, folder: Path) -> threading.Lock:
        return self._locks.setdefault(folder, threading.Lock())

    def _open(self, agent: Agent, folder: Path) -> OpenBank:
        keep_hooks_out_of_git(agent)
        if folder.name != agent.id and not folder.exists():
            with suppress(IndexerError):  # with the copy, a new worktree recalls at once
                copy_index(folder.with_name(agent.id), folder)
        return OpenBank(agent, self._core, folder)

    def _notice_outbox(self, agent: Agent) -> None:
        """Have an outbox emptied in the background, once after each change to it."""
        outbox = agent.paths.outbox
        with suppress(OSError):
            if (changed := outbox.stat().st_mtime_ns) != self._outboxes_seen.get(outbox):
                self._outboxes_seen[outbox] = changed
                self._core.scheduler.add_job(self._empty, args=[agent], misfire_grace_time=None)

    def _empty(self, agent: Agent) -> None:
        with self._core.busy():
            if failure := run_child(agent.root, {}, _OUTBOX_MODULE):
                _log.error("emptying %s failed: %s", agent.paths.outbox, failure)


def keep_hooks_out_of_git(agent: Agent) -> None:
    """See to hooks that an earlier release installed, or that a new `.git` knows nothing of."""
    with suppress(OSError):  # `doctor` names what git would add
        for harness in HARNESSES.values():
            harness.keep_out_of_git(agent)
