"""Run recall for one event of one conversation, within the hook's deadline."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import msgspec

from brain_inject.bank.notices import take_notices
from brain_inject.bank.settings import Settings
from brain_inject.daemon.conversations import Context
from brain_inject.daemon.hook.notices import newly_chosen, newly_everywhere, question_about_commands
from brain_inject.daemon.jobs.recorder import Recorder
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.harnesses.base import Harness, HookEvent
from brain_inject.harnesses.transcripts.tool_calls import relative_to_project, subfolder_of
from brain_inject.history.decisions import Moment
from brain_inject.history.recall_log import TRIAL_PREFIX
from brain_inject.protocol.conversation import AgentCall, Conversation, InContext
from brain_inject.recall.pipeline import (
    RecallResult,
    Sources,
    is_due,
    prime,
    recall,
    recall_at_start,
    recall_hold,
)
from brain_inject.recall.session import RecentHistory, SessionState, with_last_reply

_RESERVED_FOR_RECALL_S = 0.2
_STORE_TIME_SHARE = 0.125
_PRIMING_LOOKBACK_BYTES = 8 * 1024 * 1024
_NEW_NOTE_TIMEOUT_S = 0.7
_HOLD_AFTERWORD = (
    "\nThis command has not run. It was held once, so that you see the note above first."
    " If it is still the right command, try it again and it will pass."
)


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


class _Said(NamedTuple):
    """What one moment has for the model, and for the person."""

    block: str = ""
    notices: Sequence[str] = ()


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
                case "prompt":
                    return self._answer_prompt()
                case "subagent":
                    return self._answer_prompt() if self.event.text else self._answer_start()
                case "command":
                    return self._answer_command()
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
        moment: Moment = "task" if self.event.subagent else "prompt"
        return self._output(self._recall(self._next_turn, moment))

    def _answer_command(self) -> bytes:
        """Stop a command that a `hold` note names, even if the context has that note already."""
        if not self.state.may_hold(self.event.calls):
            return b""
        self.bank.refresher.wait(min(self.call.time_left(), _NEW_NOTE_TIMEOUT_S))
        conversation = self.state.before_command(self.context.prompt, self.event.calls)
        sources = self.bank.sources()
        result = recall_hold(conversation, sources, self.settings)
        if not (result.block and self._record(conversation, result, "hold")):
            return b""
        self.state.record_hold(self.event.calls, [passage.path for passage in result.shown])
        self._new_calls()  # so that a later report of this call is not taken for its having run
        block, notices = self._deliver(result, sources)
        return self._output(_Said(block + _HOLD_AFTERWORD, notices))

    def _answer_tools(self) -> bytes:
        self.state.in_context = self.event.in_context | self.state.in_context
        if not (calls := self._new_calls()):
            return b""
        for_task = self._recall_missed_task()
        return self._output(for_task, self._recall(partial(self._this_turn, calls), "tools"))

    def _recall_missed_task(self) -> _Said:
        """Recall for the task in a subagent's transcript, if its start had another one or none."""
        exchanges = self._history().exchanges if self.event.subagent else ()
        if not exchanges or exchanges[-1].prompt in self.context.prompt:
            return _Said()
        self.context.prompt = exchanges[-1].prompt
        return self._recall(partial(self._this_turn, ()), "task")

    def _new_calls(self) -> list[AgentCall]:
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
            if self.event.accepts_context:  # a conversation that resumes has had its start
                self.state.catch_up(self._history())
        self.service.run_later(partial(self.bank.removed_files.refresh, timeout=0))
        if self.event.accepts_context:
            return self._answer_start()
        return b"" if self.event.compacting or self.event.emptied else self._output()

    def _answer_start(self) -> bytes:
        """Give the hook's output with the `always` notes and the tasks under way.

        If the index or the store does not open in time, the first prompt brings them.
        """
        self.service.store.prepare(self.bank.agent, self.call.time_left())
        self.bank.wait_for_first_sync(self.call.time_left())
        sources = self._sources()
        result = recall_at_start(self.state.in_context, sources, self.settings)
        if result.outcomes:
            self._record(Conversation("", turn=self.state.turns), result, "start")
        in_time = time.time() < self.call.deadline
        return self._output(self._deliver(result, sources)) if in_time else b""

    def _recall(self, read_conversation: Callable[[], Conversation], moment: Moment) -> _Said:
        """Run recall, and record the decision."""
        urgent = self.service.model.embedder.precedence.urgent
        folder = subfolder_of(self.event.cwd, Path(self.bank.agent.root))
        self.bank.wait_for_first_sync(self.call.time_left())
        with urgent():
            conversation = msgspec.structs.replace(read_conversation(), folder=folder)
        sources = self._sources()
        with urgent():
            result = recall(conversation, sources, self.settings)
        if not self._record(conversation, result, moment):
            return _Said()
        with suppress(OSError):  # a read-only disk refuses even if there is no such file
            self.service.home.socket.with_name("failing").unlink()  # see hooks/rescue.py
        return self._deliver(result, sources)

    def _record(self, conversation: Conversation, result: RecallResult, moment: Moment) -> bool:
        """Log a decision, and say whether it is in time. If it is not, nothing counts as shown."""
        late = time.time() > self.call.deadline
        agent, session = self.bank.agent, self.event.session
        self.recorder.record(
            conversation,
            self.settings,
            result,
            agent=agent,
            session=session,
            late=late,
            moment=moment,
        )
        return not late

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

    def _this_turn(self, calls: Iterable[AgentCall]) -> Conversation:
        calls = relative_to_project(calls, Path(self.bank.agent.root))
        return self.state.this_turn(self.context.prompt, self._history(), self.own_copies, calls)

    def _sources(self) -> Sources:
        store, agent, state = self.service.store, self.bank.agent, self.state
        state.briefed = state.briefed or bool(self.event.subagent) or not store.is_used_by(agent)
        timeout = (self.call.deadline - time.time()) * _STORE_TIME_SHARE
        entries = store.entries(agent, self.event.session, timeout, with_tasks=not state.briefed)
        return self.bank.sources(entries, self.event.letta_agent, self.call.harness.name)

    def _deliver(self, result: RecallResult, sources: Sources) -> _Said:
        self.state.briefed |= sources.entries is not None and sources.entries.tasks is not None
        problem = (
            self.bank.refresher.failure
            or self.service.model.problem
            or self.service.store.problem(self.bank.agent)
            or self.bank.feedback_problem
        )
        notices = self.state.deliver(result, announce=self.settings.announce)
        if not self.event.subagent:  # or each subagent would repeat them
            notices += self.state.warnings(result, problem)
        return _Said(result.block, notices)

    def _output(self, *said: _Said) -> bytes:
        block = "\n".join(each.block for each in said if each.block)
        lines = [line for each in said for line in each.notices]
        if not self.event.subagent and time.time() < self.call.deadline:
            lines += newly_chosen(self.bank, self.context)
            lines += newly_everywhere(self.bank, self.context)
            if self.event.moment == "prompt":
                lines += question_about_commands(self.service, self.event.session)
                is_trial = self.event.session.startswith(TRIAL_PREFIX)
                lines += [] if is_trial else take_notices(self.bank.agent)
        notice = "\n".join(lines)
        return self.call.harness.output(self.event, block, notice) if block or notice else b""
