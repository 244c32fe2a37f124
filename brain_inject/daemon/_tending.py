"""The operation behind `tidy`."""

from pathlib import Path

from brain_inject.daemon._operations import ready_bank, refresh
from brain_inject.daemon._service import Service
from brain_inject.errors import UsageError
from brain_inject.tending._findings import Finding
from brain_inject.tending._tidy import findings

_EMBEDDING_PATIENCE_S = 30


def tidy(service: Service, project: Path, _nothing: None) -> list[Finding]:
    """Look over a bank as it is on disk now."""
    refresh(service, project, None)
    bank = ready_bank(service, project)
    if not bank.walker.has_model:
        raise UsageError("`tidy` needs the model, which is not loaded; see `brain-inject status`")
    if not bank.refresher.wait(_EMBEDDING_PATIENCE_S, vectors=True):
        raise UsageError("the bank is still being indexed; run `brain-inject index` first")
    return findings(bank.library)


OPERATIONS = {"tidy": tidy}
