"""Run recall for one event of one conversation, within the hook's deadline."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from brain_inject.bank.settings import Settings
from brain_inject.daemon.conversations import Context
from brain_inject.daemon.jobs.recorder import Recorder
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.harnesses.base import Harness, HookEvent
from brain_inject.harnesses.transcripts.tool_calls import relative_to_project
from brain_inject.protocol.conversation import Conversation, InContext, ToolCall
from brain_inject.recall.pipeline import (
    RecallResult,
    Sources,
    is_due,
    prime,
    recall,
    recall_at_start,
)
from brain_inject.recall.session import RecentHistory, SessionState, with_last_reply

_RESERVED_FOR_RECALL_S = 0.2
_STORE_TIME_SHARE = 0.125
_PRIMING_LOOKBACK_BYTES = 8 * 1024 * 1024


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
    context: Context
    own_copies: InContext
    """The keys of this conversation's copies in the `sessions` tier."""
    recorder: Recorder

    @property
    def state(self) -> SessionState:
        """What the model's context holds."""
        return self.context.state

    def answer(self) -> bytes:
        """Give what the hook prints. A context answers one event at a time."""
        with self._locked():
            self.context.events += 1
            match self.event.moment:
                case "prompt" | "subagent":
                    return self._answer_prompt()
                case "tools":
                    return self._answer_tools()
                case "start" | "stop":
                    return self._answer_between_turns()
            return b""

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the context's lock, and afterwards have its state saved if that has changed."""
        with self.context.lock:
            try:
                yield
            finally:
                if self.context.mark_saved():
                    self.service.run_later(self.context.save)

    def _answer_prompt(self) -> bytes:
        if self.event.request_for_history and is_due(self.state.turns + 1, self.settings):
            return self.event.request_for_history
        self.context.prompt = self.event.text
        return self._recall(self._next_turn)

    def _answer_tools(self) -> bytes:
        self.state.in_context = self.event.in_context | self.state.in_context
        calls = self._new_calls()
        return self._recall(partial(self._this_turn, calls)) if calls else b""

    def _new_calls(self) -> list[ToolCall]:
        """Drop the calls that another hook has reported: the plugin's, say, before a batch's."""
        hook, heard_by = (self.event.name, self.call.by_plugin), self.context.heard_by
        return [
            call
            for call, call_id in zip_longest(self.event.calls, self.event.call_ids)
            if not call_id or heard_by.setdefault((call_id, call.subject), hook) == hook
        ]

    def _answer_between_turns(self) -> bytes:
        if self.event.emptied:
            self.state.empty_context()
        else:
            self.service.run_later(partial(self._prime, self.context.events))
        return self._answer_start() if self.event.accepts_context else b""

    def _answer_start(self) -> bytes:
        """Give the hook's output with the tasks under way, if the store opens in time.

        If it does not, the first prompt brings them.
        """
        self.service.store.prepare(self.bank.agent, self.call.time_left())
        if (sources := self._sources()).entries is None:
            return b""
        result = recall_at_start(self.state.in_context, sources, self.settings)
        return self._output(result, sources) if time.time() < self.call.deadline else b""

    def _recall(self, read_conversation: Callable[[], Conversation]) -> bytes:
        """Run recall, record the decision, and give what the hook prints."""
        urgent = self.service.model.embedder.precedence.urgent
        self.bank.wait_for_first_sync(self.call.time_left())
        with urgent():
            conversation = read_conversation()
        sources = self._sources()
        with urgent():
            result = recall(conversation, sources, self.settings)
        return self._finish(conversation, result, sources)

    def _finish(self, conversation: Conversation, result: RecallResult, sources: Sources) -> bytes:
        late = time.time() > self.call.deadline
        agent, session = self.bank.agent, self.event.session
        self.recorder.record(
            conversation, self.settings, result, agent=agent, session=session, late=late
        )
        if late:
            return b""  # nobody is listening, so nothing may count as shown
        with suppress(OSError):  # a read-only disk refuses even if there is no such file
            self.service.home.socket.with_name("failing").unlink()  # see hooks/rescue.py
        return self._output(result, sources)

    def _prime(self, events: int) -> None:
        """Search with the conversation so far, so that the next prompt has less to do.

        The slow parts hold no lock. If another event comes meanwhile, what was read is outdated.
        """
        history = self._history(_PRIMING_LOOKBACK_BYTES)
        with self._locked():
            if self.context.events != events:
                return
            conversation = self.state.next_turn("", history, self.own_copies)
        entries = self.service.store.entries(self.bank.agent, self.event.session, timeout=0)
        sources = self.bank.sources(entries)
        with self.service.model.embedder.precedence.urgent():
            prime(with_last_reply(conversation, self.event.text), sources, self.settings)

    def _history(self, lookback_bytes: int = 0) -> RecentHistory:
        event = replace(self.event, lookback_bytes=lookback_bytes) if lookback_bytes else self.event
        return self.call.harness.history(event, self.settings.replies)

    def _next_turn(self) -> Conversation:
        conversation = self.state.next_turn(self.event.text, self._history(), self.own_copies)
        self.state.turns = conversation.turn
        return conversation

    def _this_turn(self, calls: Iterable[ToolCall]) -> Conversation:
        calls = relative_to_project(calls, Path(self.bank.agent.root))
        return self.state.this_turn(self.context.prompt, self._history(), self.own_copies, calls)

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
