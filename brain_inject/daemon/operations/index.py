"""The operations on the daemon itself and on a bank's index."""

import os
from pathlib import Path

from brain_inject import __version__
from brain_inject.daemon.service import Service
from brain_inject.doctor.index_report import examine_index
from brain_inject.protocol.status import BankStatus, DaemonStatus, IndexReport

_PROGRESS_EVERY_S = 0.25
_RECONCILE_TIMEOUT_S = 30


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
        banks=len({bank.agent.id for bank in service.banks.all()}),
        conversations=service.conversations.count_open(),
    )


def bank_status(service: Service, project: Path, _nothing: None) -> BankStatus:
    """Report on a bank, after a short wait for it to be up to date."""
    bank = service.bank(project)
    bank.refresher.wait(_PROGRESS_EVERY_S, vectors=True)
    return bank.status()


def refresh(service: Service, project: Path, _nothing: None) -> None:
    """Make the bank's files searchable by keyword. Their vectors follow."""
    service.refreshed_bank(project)


def reconcile(service: Service, project: Path, _nothing: None) -> None:
    """Read every file again, whatever its stamp says."""
    refresher = service.bank(project).refresher
    refresher.reconcile()
    refresher.wait(_RECONCILE_TIMEOUT_S)


def examine(service: Service, project: Path, tiers: tuple[str, ...]) -> IndexReport:
    """Compare the index with the files, for `doctor`."""
    bank = service.ready_bank(project, vectors=False)
    return examine_index(bank.library, bank.refresher, tiers, bank.feedback().muted, bank.status)
