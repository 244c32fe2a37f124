"""What the daemon does at each moment of a conversation."""

import json
import logging
from pathlib import Path

import msgspec

from brain_inject._settings import bank_settings
from brain_inject.daemon._bank import OpenBank
from brain_inject.daemon._recorder import Recorder
from brain_inject.daemon._service import Service
from brain_inject.daemon._turn import HookCall, Turn
from brain_inject.errors import NoBankError
from brain_inject.harnesses import HARNESSES, Event
from brain_inject.recall import Held

_NAMES = {harness: name for name, harness in HARNESSES.items()}

_log = logging.getLogger(__name__)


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
        bank = _bank_of(service, event)
    except NoBankError:
        return b""
    try:
        return _take(service, call, event, bank, recorder)
    finally:
        service.model.want()  # only now, or importing it would slow a cold first prompt


def _bank_of(service: Service, event: Event) -> OpenBank:
    if event.project:
        return service.bank(event.project)
    if agent := service.registry.bound_to(event.letta_agent):
        return service.bank(Path(agent.root))
    raise NoBankError(f"{event.letta_agent} is bound to no bank")


def _take(
    service: Service, call: HookCall, event: Event, bank: OpenBank, recorder: Recorder
) -> bytes:
    sessions, key = service.sessions, f"{bank.agent.id} {event.session}"
    _follow_learning(service, event, bank)
    if event.moment == "end":
        sessions.note_ended(key)
        service.store.end_session(bank.agent, event.session, call.time_left())
        _follow_past(service, event, bank, key)
        return b""
    sessions.note_open(key, event.pid or call.harness_pid)
    turn = Turn(service, call, event, bank, _follow_past(service, event, bank, key))
    settings = bank_settings(service.home, bank.agent)
    settings = msgspec.structs.replace(settings, every=settings.every or call.harness.every)
    ledger = sessions.ledger(key)
    try:
        if event.moment == "prompt":
            return turn.recall(ledger, settings, recorder)
        if event.emptied:
            ledger.empty()
        else:
            service.later(lambda: turn.prime(ledger, settings))
        return turn.brief(ledger, settings) if event.takes_context else b""
    finally:
        service.later(lambda: sessions.save(key))
        service.later(lambda: service.store.prepare(bank.agent))


def _follow_learning(service: Service, event: Event, bank: OpenBank) -> None:
    if event.moment != "prompt" and service.settings.learn_in_background:
        from brain_inject.daemon._learning import learner_of

        learner_of(service, bank.agent.root).follow(bank.agent, event)


def _follow_past(service: Service, event: Event, bank: OpenBank, key: str) -> Held:
    if not bank.agent.keeps_sessions:
        return {}
    from brain_inject.daemon._past import past_of

    return past_of(service, bank.agent.id).follow(bank, key, event)
