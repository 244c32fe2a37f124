"""Find the fragment that a new one may repeat or overturn."""

from collections.abc import Sequence

from brain_inject.bank.agent import OWN, SESSIONS
from brain_inject.protocol.search import Query
from brain_inject.walker.addresses import address
from brain_inject.walker.library import Library

_MIN_COSINE = 0.65
"""Among real notes, this finds 7 in 10 rewordings, and errs on 1 in 15 notes that are new."""
_QUERY_CHARS = 1000


def twin_of(library: Library, path: str, tiers: Sequence[str]) -> str | None:
    """Give the address of the nearest other fragment that recall reads, if it is very near."""
    walker, new = library.walker, library.find(f"{OWN}:{path}")
    if not (new and walker.has_model):
        return None
    (first,) = walker.passages(new.chunks[:1])
    text = first.text if first.text.startswith(first.title) else f"{first.title}\n{first.text}"
    known = (tier for tier in tiers if tier in walker.tiers)
    collections = tuple({OWN, *walker.collections_in(known)} - {SESSIONS})
    hits = library.search(Query(text[:_QUERY_CHARS], (), limit=3, collections=collections))
    near = (hit for hit in hits if (hit.similarity or 0) >= _MIN_COSINE and address(hit) != path)
    return next(map(address, near), None)
