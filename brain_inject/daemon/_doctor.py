"""What `doctor` asks of the daemon."""

import time
from pathlib import Path

from brain_inject._agent import ALL, address_of
from brain_inject._examination import Examination
from brain_inject.daemon._bank import OpenBank
from brain_inject.daemon._operations import ready_bank
from brain_inject.daemon._service import Service
from fragments_indexer import Collection, Filter, UnreadableFragmentError, digest_of

_PATIENCE_S = 30
_HEARD_OF_WITHIN_S = 0.2
_SAMPLES = 5
_SAMPLE_CHARS = 200


def examine(service: Service, project: Path, tiers: tuple[str, ...]) -> Examination:
    """Compare the index with the files. It asks for no refresh, which would hide a stale one."""
    bank = ready_bank(service, project, vectors=False)
    if stale := _stale(bank):
        time.sleep(_HEARD_OF_WITHIN_S)  # a file may have been saved this very moment
        bank.refresher.wait(_PATIENCE_S)
        stale &= _stale(bank)
    index, walker, feedback = bank.library.index, bank.walker, bank.feedback()
    files = {
        tier: [f for f in index.outlines(Filter(walker.collections_in([tier]))) if f.chunks]
        for tier in bank.tiers
    }
    searched = {address_of(f.collection, f.path): f for t in tiers for f in files.get(t, ())}
    audible = [f for to, f in searched.items() if not (feedback and to in feedback.muted)]
    samples = audible[:: len(audible) // _SAMPLES or 1][:_SAMPLES]
    return Examination(
        status=bank.status(),
        stale=sorted(stale),
        watching=bank.refresher.is_watching,
        tiers={tier: len(found) for tier, found in files.items()},
        searched=len(searched),
        muted=len(searched) - len(audible),
        samples=[
            passage.text[:_SAMPLE_CHARS]
            for passage in walker.passages(each.chunks[0] for each in samples)
        ],
    )


def reconcile(service: Service, project: Path, _nothing: None) -> None:
    """Read every file again, whatever its stamp says."""
    refresher = service.bank(project).refresher
    refresher.reconcile()
    refresher.wait(_PATIENCE_S)


def _stale(bank: OpenBank) -> set[str]:
    """Name the files that are not on disk as they are in the index."""
    if bank.refresher.failure or not bank.refresher.wait(0):
        return set()  # the status tells of that
    stale = set()
    for collection in bank.tiers[ALL]:
        indexed = bank.library.index.versions(collection.name)
        on_disk = {p.encode(errors="backslashreplace").decode() for p in collection.scan()}
        changed = on_disk ^ indexed.keys() | {
            path
            for path, (_, digest) in indexed.items()
            if digest and digest != _digest(collection, path)
        }
        stale |= {address_of(collection.name, path) for path in changed}
    return stale


def _digest(collection: Collection, path: str) -> str:
    try:
        return digest_of(collection.read(path))
    except UnreadableFragmentError:
        return ""


OPERATIONS = {"examine": examine, "reconcile": reconcile}
