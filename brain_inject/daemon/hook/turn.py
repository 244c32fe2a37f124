"""Run recall for one event of one conversation, within the hook's deadline."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain_inject.bank.settings import Settings
from brain_inject.daemon.jobs.recorder import Recorder
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.harnesses.base import Harness, HookEvent
from brain_inject.protocol.conversation import Conversation, InContext
from brain_inject.recall.pipeline import RecallResult, Sources, is_due, prime, recall, recall_tasks
from brain_inject.recall.session import SessionState, with_last_reply

_RESERVED_FOR_RECALL_S = 0.2
_STORE_TIME_SHARE = 0.125


@dataclass(frozen=True, slots=True)
class HookCall:
    """One request from `hooks/client.py`."""

    harness: Harness
    payload: bytes
    project: Path | None
    harness_pid: int | None
    deadline: float
    """When the client stops listening, in seconds since the epoch."""
    by_plugin: bool = False

    def time_left(self) -> float:
        """Give the seconds until the deadline, less those reserved for recall itself."""
        return self.deadline - time.time() - _RESERVED_FOR_RECALL_S


@dataclass(frozen=True, slots=True, kw_only=True)
class HookTurn:
    """One event of one conversation, with all that the daemon holds for it."""

    service: Service
    call: HookCall
    event: HookEvent
    bank: OpenBank
    settings: Settings
    state: SessionState
    own_copies: InContext
    """The keys of this conversation's copies in the `sessions` tier."""

    def answer_prompt(self, recorder: Recorder) -> bytes:
        """Run recall, record the decision, and give what the hook prints."""
        if self.event.request_for_history and is_due(self.state.turns + 1, self.settings):
            return self.event.request_for_history
        urgent = self.service.model.embedder.precedence.urgent
        self.bank.wait_for_first_sync(self.call.time_left())
        with urgent():
            conversation = self._conversation()
            self.state.turns = conversation.turn
        sources = self._sources()
        with urgent():
            result = recall(conversation, sources, self.settings)
        late = time.time() > self.call.deadline
        agent, session = self.bank.agent, self.event.session
        recorder.record(
            conversation, self.settings, result, agent=agent, session=session, late=late
        )
        if late:
            return b""  # nobody is listening, so nothing may count as shown
        with suppress(OSError):  # a read-only disk refuses even if there is no such file
            self.service.home.socket.with_name("failing").unlink()  # see hooks/rescue.py
        return self._output(result, sources)

    def answer_start(self) -> bytes:
        """Give the hook's output with the tasks under way, if the store opens in time.

        If it does not, the first prompt brings them.
        """
        self.service.store.prepare(self.bank.agent, self.call.time_left())
        if (sources := self._sources()).entries is None:
            return b""
        result = recall_tasks(self.state.in_context, sources, self.settings)
        return self._output(result, sources) if time.time() < self.call.deadline else b""

    def prime(self) -> None:
        """Search with the conversation so far, so that the next prompt has less to do."""
        conversation = with_last_reply(self._conversation(), self.event.text)
        entries = self.service.store.entries(self.bank.agent, self.event.session, timeout=0)
        sources = self.bank.sources(entries)
        with self.service.model.embedder.precedence.urgent():
            prime(conversation, sources, self.settings)

    def _conversation(self) -> Conversation:
        history = self.call.harness.history(self.event, self.settings.replies)
        return self.state.next_turn(self.event.text, history, self.own_copies)

    def _sources(self) -> Sources:
        store, agent, state = self.service.store, self.bank.agent, self.state
        state.briefed = state.briefed or not store.is_used_by(agent)
        timeout = (self.call.deadline - time.time()) * _STORE_TIME_SHARE
        entries = store.entries(agent, self.event.session, timeout, with_tasks=not state.briefed)
        return self.bank.sources(entries, self.event.letta_agent)

    def _output(self, result: RecallResult, sources: Sources) -> bytes:
        self.state.briefed |= sources.entries is not None and sources.entries.tasks is not None
        problem = (
            self.bank.refresher.failure
            or self.service.model.problem
            or self.service.store.problem(self.bank.agent)
            or self.bank.feedback_problem
        )
        notice = self.state.deliver(result, problem, announce=self.settings.announce)
        if not (result.block or notice):
            return b""
        return self.call.harness.output(self.event, result.block, notice)
