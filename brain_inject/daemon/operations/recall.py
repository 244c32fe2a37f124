"""The operations that run recall for callers other than the hook."""

import time
from pathlib import Path

from brain_inject.bank.settings import bank_settings
from brain_inject.daemon.jobs.recorder import Recorder
from brain_inject.daemon.service import Service
from brain_inject.harnesses.transcripts.chat import to_conversation
from brain_inject.protocol.chat import RecallRequest
from brain_inject.protocol.conversation import Rehearsal, RehearsalResult
from brain_inject.recall.block import keys_in_block
from brain_inject.recall.decision import build_decision
from brain_inject.recall.in_context import text_key
from brain_inject.recall.pipeline import recall

_STORE_TIMEOUT_S = 10


def recall_for_messages(service: Service, project: Path, request: RecallRequest) -> str:
    """Give the block for `Bank.recall`. No state is kept between calls."""
    recorder = Recorder(service, "python")
    bank = service.ready_bank(project)
    settings = bank_settings(service.home, bank.agent)
    conversation = to_conversation(request.messages, settings.replies)
    service.store.catch_up(bank.agent)
    entries = service.store.entries(
        bank.agent, session=None, timeout=_STORE_TIMEOUT_S, with_tasks=not conversation.exchanges
    )
    with service.model.embedder.precedence.urgent():
        result = recall(conversation, bank.sources(entries), settings)
    first_prompt = next((each.text for each in request.messages if each.speaker == "user"), "")
    session = text_key(first_prompt).removeprefix("text:")  # messages have no session id
    late = time.time() > request.deadline
    recorder.record(conversation, settings, result, agent=bank.agent, session=session, late=late)
    return result.block


def rehearse(service: Service, project: Path, request: Rehearsal) -> RehearsalResult:
    """Run recall for one turn without recording it."""
    bank = service.ready_bank(project)
    service.model.embedder.precedence.wait_for_urgent()
    (conversation, settings), started_at = request, time.perf_counter()
    result = recall(conversation, bank.sources(), settings)
    seconds = time.perf_counter() - started_at
    decision = build_decision(
        conversation, settings, result, harness="replay", session="", seconds=seconds
    )
    return RehearsalResult(decision, added=keys_in_block(result.block))
