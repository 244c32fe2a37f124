"""Compare an open index with its files. The daemon runs this, since it holds the index."""

import time
from collections.abc import Callable, Sequence, Set

from brain_inject.bank.agent import ALL, address_of
from brain_inject.protocol.status import BankStatus, IndexReport
from brain_inject.walker.addresses import address
from brain_inject.walker.library import Library
from fragments_indexer import Collection, Filter, Refresher, UnreadableFragmentError, digest_of

_TIMEOUT_S = 30
_WATCHER_DELAY_S = 0.2
_SAMPLES = 5
_SAMPLE_CHARS = 200


def examine_index(
    library: Library,
    refresher: Refresher,
    tiers: Sequence[str],
    muted: Set[str],
    status: Callable[[], BankStatus],
) -> IndexReport:
    """Compare the index with the files. It asks for no refresh, which would hide a stale one."""
    if stale := _stale_addresses(library, refresher):
        time.sleep(_WATCHER_DELAY_S)  # a file may have been saved this very moment
        refresher.wait(_TIMEOUT_S)
        stale &= _stale_addresses(library, refresher)
    index, walker = library.index, library.walker
    files = {
        tier: [f for f in index.outlines(Filter(walker.collections_in([tier]))) if f.chunks]
        for tier in walker.tiers
    }
    searched = {address(f): f for t in tiers for f in files.get(t, ())}
    unmuted = [f for name, f in searched.items() if name not in muted]
    samples = unmuted[:: len(unmuted) // _SAMPLES or 1][:_SAMPLES]
    return IndexReport(
        status=status(),
        stale=sorted(stale),
        watching=refresher.is_watching,
        tiers={tier: len(found) for tier, found in files.items()},
        searched=len(searched),
        muted=len(searched) - len(unmuted),
        samples=[
            passage.text[:_SAMPLE_CHARS]
            for passage in walker.passages(each.chunks[0] for each in samples)
        ],
    )


def _stale_addresses(library: Library, refresher: Refresher) -> set[str]:
    """Return the addresses of the files that differ between the disk and the index."""
    if refresher.failure or not refresher.wait(0):
        return set()  # the status reports that
    stale = set()
    for collection in library.walker.tiers[ALL]:
        indexed = library.index.versions(collection.name)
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
