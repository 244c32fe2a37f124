"""What the daemon does at each moment of a conversation."""

import json
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from brain_inject._settings import Settings, bank_settings
from brain_inject.daemon._bank import OpenBank
from brain_inject.daemon._recorder import Recorder
from brain_inject.daemon._service import Service
from brain_inject.daemon._sessions import Ledger
from brain_inject.errors import NoBankError
from brain_inject.harnesses import HARNESSES, Event, Harness
from brain_inject.harnesses._instructions import Instructions
from brain_inject.recall import (
    Conversation,
    Exchange,
    Held,
    Recollection,
    blocks_in,
    brief,
    prime,
    recall,
)

if TYPE_CHECKING:
    from brain_inject.recall._entries import Entries

_RECALL_NEEDS_S = 0.2
_STORES_SHARE_OF_THE_TIME = 0.125
_NAMES = {harness: name for name, harness in HARNESSES.items()}

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class HookCall:
    """What the thin client sends."""

    harness: Harness
    payload: bytes
    project: Path | None
    harness_pid: int | None
    deadline: float
    """When the client stops listening, in seconds since the epoch."""
    by_plugin: bool = False


def answer(service: Service, call: HookCall) -> bytes:
    """Give what the hook should print."""
    recorder = Recorder(service, _NAMES[call.harness])
    try:
        event = call.harness.event(json.loads(call.payload), call.project)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        _log.warning("a hook's payload cannot be read: %.200r", error)
        return b""
    if event is None or service.sessions.is_echo(call.payload, by_plugin=call.by_plugin):
        return b""
    try:
        turn = _Turn(service, call, event, _bank_of(service, event))
    except NoBankError:
        return b""
    try:
        return turn.take(recorder)
    finally:
        service.model.want()  # only now, or importing it would slow a cold first prompt


def _bank_of(service: Service, event: Event) -> OpenBank:
    if event.project:
        return service.bank(event.project)
    if agent := service.registry.bound_to(event.letta_agent):
        return service.bank(Path(agent.root))
    raise NoBankError(f"{event.letta_agent} is bound to no bank")


class _Turn:
    """One event of one conversation, with its bank."""

    def __init__(self, service: Service, call: HookCall, event: Event, bank: OpenBank) -> None:
        self._service, self._call, self._event, self._bank = service, call, event, bank
        self._key = f"{bank.agent.id} {event.session}"
        self._own_copies: Held = {}

    def take(self, recorder: Recorder) -> bytes:
        sessions, store, agent = self._service.sessions, self._service.store, self._bank.agent
        self._follow_learning()
        if self._event.moment == "end":
            sessions.note_ended(self._key)
            store.end_session(agent, self._event.session, self._time_left())
            self._follow_past()
            return b""
        sessions.note_open(self._key, self._event.pid or self._call.harness_pid)
        self._follow_past()
        settings = bank_settings(self._service.home, self._bank.agent)
        settings = msgspec.structs.replace(
            settings, every=settings.every or self._call.harness.every
        )
        ledger = sessions.ledger(self._key)
        try:
            if self._event.moment == "prompt":
                return self._recall(ledger, settings, recorder)
            if self._event.emptied:
                ledger.empty()
            else:
                self._service.later(lambda: self._prime(ledger, settings))
            return self._brief(ledger, settings) if self._event.takes_context else b""
        finally:
            self._service.later(lambda: sessions.save(self._key))
            self._service.later(lambda: store.prepare(agent))

    def _follow_learning(self) -> None:
        if self._event.moment != "prompt" and self._service.settings.learn_in_background:
            from brain_inject.daemon._learning import learner_of

            agent = self._bank.agent
            learner_of(self._service, agent.root).follow(agent, self._event)

    def _follow_past(self) -> None:
        if self._bank.agent.keeps_sessions:
            from brain_inject.daemon._past import past_of

            past = past_of(self._service, self._bank.agent.id)
            self._own_copies = past.follow(self._bank, self._key, self._event)

    def _recall(self, ledger: Ledger, settings: Settings, recorder: Recorder) -> bytes:
        if self._event.request_for_history and (ledger.turns + 1) % (settings.every or 1) == 0:
            return self._event.request_for_history
        bank = self._bank
        bank.settle(self._time_left())
        with self._service.model.embedder.precedence.urgent():
            conversation = self._conversation(ledger, settings)
            ledger.turns = conversation.turn
        entries = self._entries(ledger)
        with self._service.model.embedder.precedence.urgent():
            folder, feedback = bank.agent.fragments, bank.feedback()
            loaded = Instructions(bank.agent, self._event.letta_agent)
            recollection = recall(
                conversation, bank.walker, settings, folder, entries, feedback, loaded
            )
        late, session = time.time() > self._call.deadline, self._event.session
        recorder.record(bank.agent, session, conversation, settings, recollection, late=late)
        if late:
            return b""  # nobody is listening, so nothing may count as shown
        with suppress(OSError):  # a read-only disk refuses even if there is no such file
            self._service.home.socket.with_name("failing").unlink()
        return self._tell(ledger, settings, recollection, entries)

    def _brief(self, ledger: Ledger, settings: Settings) -> bytes:
        """If the store cannot be opened in time, the first prompt brings the tasks instead."""
        self._service.store.prepare(self._bank.agent, self._time_left())
        if (entries := self._entries(ledger)) is None:
            return b""
        recollection = brief(ledger.held, settings, self._bank.agent.fragments, entries)
        in_time = time.time() < self._call.deadline
        return self._tell(ledger, settings, recollection, entries) if in_time else b""

    def _entries(self, ledger: Ledger) -> "Entries | None":
        store, agent = self._service.store, self._bank.agent
        ledger.briefed = ledger.briefed or not store.is_used_by(agent)
        patience = (self._call.deadline - time.time()) * _STORES_SHARE_OF_THE_TIME
        return store.entries(agent, self._event.session, patience, brief=not ledger.briefed)

    def _time_left(self) -> float:
        return self._call.deadline - time.time() - _RECALL_NEEDS_S

    def _tell(
        self,
        ledger: Ledger,
        settings: Settings,
        recollection: Recollection,
        entries: "Entries | None",
    ) -> bytes:
        ledger.held |= blocks_in(recollection.block)
        ledger.briefed |= entries is not None and entries.tasks is not None
        announced = _notice(recollection) if recollection.block and settings.announce else ""
        notice = "\n".join(filter(None, [announced, self._warning(ledger)]))
        if not (recollection.block or notice):
            return b""
        return self._call.harness.output(self._event, recollection.block, notice)

    def _warning(self, ledger: Ledger) -> str:
        """Say once what impairs recall, so that broken never looks like quiet."""
        problem = self._bank.refresher.failure or self._service.model.problem
        problem = problem or self._service.store.problem(self._bank.agent)
        problem = problem or self._bank.feedback_problem
        if not problem or ledger.warned:
            return ""
        ledger.warned = True
        return (
            f"brain-inject's recall is impaired: {problem.rstrip('.')}. Run `brain-inject doctor`."
        )

    def _prime(self, ledger: Ledger, settings: Settings) -> None:
        conversation = self._conversation(ledger, settings)
        *earlier, last = conversation.exchanges or [Exchange("", "")]
        if not last.reply.endswith(self._event.text):  # a stop often comes before it is on disk
            last = Exchange(last.prompt, f"{last.reply}\n\n{self._event.text}".lstrip())
        conversation = replace(conversation, exchanges=(*earlier, last))
        entries = self._service.store.entries(self._bank.agent, self._event.session, 0)
        self._bank.feedback()
        with self._service.model.embedder.precedence.urgent():
            prime(conversation, self._bank.walker, settings)
            if entries and entries.walker:
                prime(conversation, entries.walker, settings)

    def _conversation(self, ledger: Ledger, settings: Settings) -> Conversation:
        history = self._call.harness.history(self._event, settings.replies)
        ledger.absorb(history)
        held = self._own_copies | ledger.held
        return Conversation(self._event.text, history.exchanges, ledger.turns + 1, held)


def _notice(recollection: Recollection) -> str:
    paths = ", ".join([*recollection.entries, *(passage.path for passage in recollection.shown)])
    return "recalled " + "".join(c if c.isprintable() else "\ufffd" for c in paths)
