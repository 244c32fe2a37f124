"""What the fronts ask of the daemon. Each takes the service, a project folder and its argument."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from brain_inject import __version__
from brain_inject._agent import ALL, BRAIN, Agent
from brain_inject._messages import BankStatus, DaemonStatus, Hit, Query
from brain_inject.daemon._bank import OpenBank
from brain_inject.daemon._service import Service

_MODEL_PATIENCE_S = 15
_SYNC_PATIENCE_S = 30
_EMBEDDING_PATIENCE_S = 0.5
_PROGRESS_EVERY_S = 0.25
_LEAST_SCORE_OF_AN_ANSWER = 0.3


def daemon_status(service: Service, _project: Path, wait_s: float) -> DaemonStatus:
    """Report on the daemon, after giving its model some time to load."""
    service.model.wait(wait_s)
    model = service.model
    return DaemonStatus(
        pid=os.getpid(),
        version=__version__,
        model=model.embedder.model,
        model_state=model.state,
        model_problem=model.problem,
        banks=len(service.banks),
        conversations=service.sessions.count_open(),
    )


def refresh(service: Service, project: Path, _nothing: None) -> None:
    """Make the bank's files searchable by keyword; their vectors follow."""
    service.model.want(now=True)
    refresher = service.bank(project).refresher
    refresher.refresh()
    refresher.wait(_SYNC_PATIENCE_S)


def bank_status(service: Service, project: Path, _nothing: None) -> BankStatus:
    """Report on a bank, after a short wait for it to be up to date."""
    bank = service.bank(project)
    bank.refresher.wait(_PROGRESS_EVERY_S, vectors=True)
    return bank.status()


def search(service: Service, project: Path, query: Query) -> list[Hit]:
    """Search a bank."""
    bank = ready_bank(service, project, vectors=query.mode != "keyword")
    with service.model.embedder.precedence.urgent():
        hits = bank.library.search(query)
    if _found_nothing(query, hits) and (bank.agent.brain / "learning").exists():
        service.later(lambda: _note_gap(bank.agent, query.text))
    return hits


def _found_nothing(query: Query, hits: list[Hit]) -> bool:
    """The nearest always come back. A narrowed search says nothing of what the bank lacks."""
    narrowed = query.buckets or query.tags or query.since or query.until or query.collections
    whole = not narrowed and not query.min_score and not {BRAIN, ALL}.isdisjoint(query.tiers)
    return whole and all(hit.score < _LEAST_SCORE_OF_AN_ANSWER for hit in hits)


def _note_gap(agent: Agent, text: str) -> None:
    from brain_inject.learning._gaps import note_gap

    note_gap(agent, text)


def ready_bank(service: Service, project: Path, *, vectors: bool = True) -> OpenBank:
    """Give a bank for somebody who, unlike a prompt, would rather wait than miss the latest."""
    bank = service.bank(project)
    if vectors:
        service.model.wait(_MODEL_PATIENCE_S)
    bank.refresher.wait(_SYNC_PATIENCE_S)
    if vectors:
        bank.refresher.wait(_EMBEDDING_PATIENCE_S, vectors=True)
    return bank


Operation = Callable[[Service, Path, Any], object]

OPERATIONS: dict[str, Operation] = {
    "bank_status": bank_status,
    "daemon_status": daemon_status,
    "refresh": refresh,
    "search": search,
}


def operation_named(name: str) -> Operation:
    """Look an operation up. `browsing.show` is in `_browsing.py`, which loads on first use."""
    if name in OPERATIONS:
        return OPERATIONS[name]
    module, _, operation = name.partition(".")
    table = import_module(f"brain_inject.daemon._{module}").OPERATIONS
    return cast(Operation, table[operation])
