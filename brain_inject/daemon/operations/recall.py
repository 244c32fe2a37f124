"""The operations that run recall for callers other than the hook."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from brain_inject.bank.settings import bank_settings
from brain_inject.daemon.jobs.recorder import Recorder
from brain_inject.daemon.service import Service
from brain_inject.harnesses.transcripts.chat import moments_inside_turn, to_conversation
from brain_inject.protocol.chat import ChatItem, Message, RecallRequest
from brain_inject.protocol.conversation import Rehearsal, RehearsalResult
from brain_inject.recall.block import keys_in_block
from brain_inject.recall.decision import build_decision
from brain_inject.recall.in_context import text_key
from brain_inject.recall.pipeline import listens_in_turn, recall, recall_hold

_STORE_TIMEOUT_S = 10


def recall_for_messages(service: Service, project: Path, request: RecallRequest) -> str:
    """Give the block for `Bank.recall`. No state is kept between calls."""
    recorder = Recorder(service, "python")
    bank = service.ready_bank(project)
    settings, messages = bank_settings(service.home, bank.agent), request.messages
    inside_turn = listens_in_turn(settings) and moments_inside_turn(
        messages, settings.replies, Path(bank.agent.root)
    )
    moments = inside_turn or [to_conversation(messages, settings.replies)]
    service.store.catch_up(bank.agent)
    session, block = _session_of(messages), ""
    for moment in moments:
        with_tasks = not (moment.exchanges or moment.calls)
        entries = service.store.entries(
            bank.agent, session=None, timeout=_STORE_TIMEOUT_S, with_tasks=with_tasks
        )
        conversation = replace(moment, in_context=moment.in_context | keys_in_block(block))
        with service.model.embedder.precedence.urgent():
            result = recall(conversation, bank.sources(entries), settings)
        if result.block or moment is moments[-1]:  # a prompt's silence has been recorded before
            late = time.time() > request.deadline
            recorder.record(
                conversation, settings, result, agent=bank.agent, session=session, late=late
            )
        block = f"{block}\n{result.block}".strip()
    return block


def rehearse(service: Service, project: Path, request: Rehearsal) -> RehearsalResult:
    """Run recall for one moment without recording it."""
    bank = service.ready_bank(project)
    service.model.embedder.precedence.wait_for_urgent()
    (conversation, settings, moment), started_at = request, time.perf_counter()
    result = (recall_hold if moment == "hold" else recall)(conversation, bank.sources(), settings)
    seconds = time.perf_counter() - started_at
    decision = build_decision(
        conversation, settings, result, harness="replay", session="", seconds=seconds, moment=moment
    )
    return RehearsalResult(decision, added=keys_in_block(result.block))


def _session_of(messages: Sequence[ChatItem]) -> str:
    """Name a conversation after its first prompt, since messages have no session id."""
    prompts = (
        each.text for each in messages if isinstance(each, Message) and each.speaker == "user"
    )
    return text_key(next(prompts, "")).removeprefix("text:")
