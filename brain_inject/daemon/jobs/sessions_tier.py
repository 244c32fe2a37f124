"""Keep the `sessions` tier up to date, and hide the open conversations from its index."""

import datetime as dt
import logging
import threading
from pathlib import Path

from cachetools import cached

from brain_inject.bank.agent import Agent
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.harnesses.base import HookEvent
from brain_inject.harnesses.claude_code.past import environment_for, read_origin
from brain_inject.importing.sessions import hide_conversations
from brain_inject.protocol.conversation import InContext
from brain_inject.recall.in_context import file_key
from brain_inject.system.processes import run_child

_COPY_DELAY_S = {"end": 1, "start": 30}
"""The wait before copying. A start copies what never ended cleanly, after its own first prompt."""
_HIDING_TIMEOUT_S = 0.2
_COPY_MODULE = "brain_inject.daemon.jobs.copy_sessions"

_log = logging.getLogger(__name__)


class SessionsTier:
    """Copies one bank's conversations into its `sessions` tier, and hides the open ones."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._lineages: dict[str, str] = {}

    def on_event(self, bank: OpenBank, key: str, event: HookEvent) -> InContext:
        """Schedule a copy if one is due, and give the keys of this conversation's copies.

        Those are also hidden from the index, since they would match its cues better than any other.
        """
        if event.transcript and not (event.subagent or self._lineages.get(key)):
            lineage = read_origin(event.transcript)[0]
            with self._lock:
                self._lineages[key] = lineage
        if event.transcript and not event.subagent and (delay := _COPY_DELAY_S.get(event.moment)):
            self._service.scheduler.add_job(
                self._copy,
                args=[bank.agent, event.transcript],
                next_run_time=dt.datetime.now(dt.UTC) + dt.timedelta(seconds=delay),
                misfire_grace_time=None,
            )
        lineage = self._lineages.get(key, "")
        copies = list((bank.agent.paths.sessions / lineage).glob("*.md")) if lineage else []
        if self._hide_open(bank.agent) and copies:
            bank.refresher.refresh()
            bank.refresher.wait(_HIDING_TIMEOUT_S)
        return {file_key(str(file)): 0 for file in copies}

    def _hide_open(self, agent: Agent) -> bool:
        """Keep the open conversations out of the index, and say whether that is a change."""
        with self._lock:
            is_open = self._service.conversations.is_open
            self._lineages = {key: name for key, name in self._lineages.items() if is_open(key)}
            return hide_conversations(agent, self._lineages.values())

    def _copy(self, agent: Agent, transcript: Path) -> None:
        with self._service.busy():
            root = agent.main_root or agent.root  # a worktree may be gone by now
            if failure := run_child(root, environment_for(transcript), _COPY_MODULE):
                _log.error("copying %s's conversations failed: %s", agent.name, failure)


@cached({}, condition=threading.Condition())
def get_sessions_tier(service: Service, _agent_id: str) -> SessionsTier:
    """Give the same `SessionsTier` for an agent each time, on whichever thread."""
    return SessionsTier(service)
