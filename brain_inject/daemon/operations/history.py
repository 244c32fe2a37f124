"""The operations on the recall log and on feedback."""

import threading
from functools import partial
from pathlib import Path

from brain_inject.bank.marks import FeedbackFile, FeedbackRequest, Mark
from brain_inject.bank.settings import bank_settings
from brain_inject.daemon.service import Service
from brain_inject.history.decisions import RecallDecision
from brain_inject.history.recall_log import LogQuery, RecallLog
from brain_inject.history.stats import Stats, compute_stats
from brain_inject.protocol.why import Explanation, WhyRequest
from brain_inject.recall import why
from brain_inject.recall.giving_feedback import give_feedback

_FLUSH_TIMEOUT_S = 10


def read_log(service: Service, project: Path, query: LogQuery) -> list[RecallDecision]:
    """Give the decisions that match a query, the oldest first."""
    return _flushed_log(service, project).read(query)


def get_decision(service: Service, project: Path, number: int | None) -> RecallDecision:
    """Give one decision by its id, or else the latest."""
    return _flushed_log(service, project).get(number)


def clear_log(service: Service, project: Path, _nothing: None) -> None:
    """Empty the log."""
    _flushed_log(service, project).clear()


def stats(service: Service, project: Path, days: float | None) -> Stats:
    """Compute the statistics of the log, or of its last `days`."""
    bank = service.ready_bank(project, vectors=False)
    decisions = _flushed_log(service, project).all(days)
    digests = bank.library.digests(bank_settings(service.home, bank.agent).tiers)
    return compute_stats(decisions, digests, list_feedback(service, project, None))


def explain(service: Service, project: Path, request: WhyRequest) -> Explanation:
    """Say why a fragment did or did not surface in a turn."""
    log = _flushed_log(service, project)
    moments = [log.get(request.turn)] if request.turn else log.latest_turn()
    bank = service.ready_bank(project)
    settings = partial(bank_settings, service.home, bank.agent)
    return why.explain(request.fragment, moments, bank.library, bank.sources(), settings)


def change_feedback(service: Service, project: Path, request: FeedbackRequest) -> str:
    """Store or clear a fragment's feedback, and reload it for the next prompt."""
    bank = service.ready_bank(project, vectors=request.verdict in ("useful", "noise"))
    effect = give_feedback(
        request,
        file=FeedbackFile(bank.agent),
        log=_flushed_log(service, project),
        library=bank.library,
        settings=partial(bank_settings, service.home, bank.agent),
    )
    bank.feedback(reload=True)
    return effect


def list_feedback(service: Service, project: Path, _nothing: None) -> list[Mark]:
    """Give every mark, the oldest first."""
    return [stored.mark for stored in FeedbackFile(service.registry.find(project)).read()]


def _flushed_log(service: Service, project: Path) -> RecallLog:
    """Give a project's recall log, once every prompt that has been answered is in it."""
    agent = service.registry.find(project)
    flushed = threading.Event()
    service.run_later(flushed.set)
    flushed.wait(_FLUSH_TIMEOUT_S)
    return RecallLog(service.home, agent)
