"""Handle a hook's event: find its bank and its context, and answer as its moment asks."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from brain_inject.bank.settings import bank_settings
from brain_inject.daemon.conversations import Context
from brain_inject.daemon.delegations import Delegations
from brain_inject.daemon.hook.notices import invitation
from brain_inject.daemon.hook.turn import HookCall, HookTurn
from brain_inject.daemon.jobs.recorder import Recorder
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.open_banks import keep_hooks_out_of_git
from brain_inject.daemon.service import Service
from brain_inject.errors import NoBankError
from brain_inject.harnesses.base import MID_TURN, HookEvent
from brain_inject.protocol.conversation import InContext
from brain_inject.recall.pipeline import listens_in_turn
from brain_inject.system.git import checkout_of

_TASK_TIMEOUT_S = 0.4

_log = logging.getLogger(__name__)


def answer_hook(service: Service, call: HookCall) -> bytes:
    """Handle one call of the hook, and give what it should print."""
    recorder = Recorder(service, call.harness.name)
    try:
        event = call.harness.event(_decoded(call.payload), call.project)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        _log.warning("a hook's payload cannot be read: %.200r", error)
        return b""
    if event is None or service.conversations.is_duplicate(call.payload, by_plugin=call.by_plugin):
        return b""
    try:
        bank = _find_bank(service, event)
    except NoBankError:
        notice = invitation(service, event)
        return call.harness.output(event, "", notice) if notice else b""
    try:
        return _handle_event(service, call, event, bank, recorder)
    finally:
        service.model.start_loading()  # only now, or importing it would slow a cold first prompt


def _decoded(payload: bytes) -> Any:
    """Read JSON. msgspec is twice as fast on a long output, but refuses half an emoji."""
    try:
        return msgspec.json.decode(payload)
    except msgspec.DecodeError:
        return json.loads(payload)


def _find_bank(service: Service, event: HookEvent) -> OpenBank:
    registry = service.registry
    if event.project:
        agent = registry.find(event.project)
        # The agent may have gone into one of its worktrees since it started.
        there = checkout_of(Path(event.cwd)) if event.cwd != str(event.project) else None
        went_on = there and there != checkout_of(Path(agent.root))
        if went_on and registry.is_folder_of(agent, event.cwd):
            agent = registry.find(Path(event.cwd))
        return service.banks.of(agent)
    if bound := registry.bound_to(event.letta_agent):
        agent = registry.find(Path(bound.root))
        if event.letta_agent not in agent.letta_everywhere and agent.paths.everywhere.exists():
            agent = replace(agent, everywhere=False)
        return service.banks.of(agent)
    raise NoBankError(f"{event.letta_agent} is bound to no bank")


def _handle_event(
    service: Service, call: HookCall, event: HookEvent, bank: OpenBank, recorder: Recorder
) -> bytes:
    conversations, key = service.conversations, f"{bank.agent.id} {event.session}"
    if not event.subagent:
        _schedule_learning(service, event, bank)
    if event.moment == "end":
        conversations.record_end(key)
        service.store.end_session(bank.agent, event.session, call.time_left())
        _update_sessions_tier(service, event, bank, key)
        return b""
    conversations.record_activity(key, event.pid or call.harness_pid)
    own_copies = _update_sessions_tier(service, event, bank, key)
    settings = bank_settings(service.home, bank.agent)
    if event.moment in MID_TURN and not listens_in_turn(settings):
        return b""
    context = conversations.context(key, event.subagent)
    event = _track_tasks(conversations.context(key).delegations, call, event, context)
    every = 1 if event.moment in MID_TURN else settings.every or call.harness.every
    turn = HookTurn(
        service=service,
        call=call,
        event=event,
        bank=bank,
        settings=msgspec.structs.replace(settings, every=every),
        context=context,
        own_copies=own_copies,
        recorder=recorder,
    )
    try:
        return turn.answer()
    finally:
        if event.moment not in MID_TURN:
            service.run_later(lambda: service.store.prepare(bank.agent))
        if event.moment == "start":
            service.run_later(lambda: keep_hooks_out_of_git(bank.agent))
        if event.moment != "tools":
            service.run_later(lambda: service.banks.set_no_holds_flag(bank))


def _track_tasks(
    delegations: Delegations, call: HookCall, event: HookEvent, context: Context
) -> HookEvent:
    """Follow the tasks that the agent hands out, and add its task to a subagent's start."""
    tasks = [each.subject for each in event.calls if each.kind == "task"]
    match event.moment:
        case "delegate":
            for task in tasks:
                delegations.add(task, event.role)
        case "tools":
            for task in tasks:
                delegations.settle(task, event.launched.get(task, ""))
        case "subagent" if not (event.text or context.state.turns):  # one that resumes has none
            timeout = min(call.time_left() / 2, _TASK_TIMEOUT_S)
            return replace(event, text=delegations.take(event.subagent, event.role, timeout))
        case "prompt" | "stop" if not event.subagent:
            delegations.forget_unsettled()
    return event


def _schedule_learning(service: Service, event: HookEvent, bank: OpenBank) -> None:
    if event.moment in ("start", "stop", "end") and service.settings.learn_in_background:
        from brain_inject.daemon.jobs.learning import get_learning_job

        root = bank.agent.main_root or bank.agent.root  # a worktree may be gone by then
        get_learning_job(service, root).on_event(bank.agent, event)


def _update_sessions_tier(
    service: Service, event: HookEvent, bank: OpenBank, key: str
) -> InContext:
    if not bank.agent.keeps_sessions:
        return {}
    from brain_inject.daemon.jobs.sessions_tier import get_sessions_tier

    return get_sessions_tier(service, bank.agent.id).on_event(bank, key, event)
