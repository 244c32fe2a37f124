"""The page's operations that list, search and read fragments."""

from dataclasses import asdict
from functools import cache
from pathlib import Path

from brain_inject.bank.agent import ALL, OWN
from brain_inject.bank.marks import FeedbackFile
from brain_inject.bank.mirror import mirror_folder_of
from brain_inject.protocol import operations
from brain_inject.protocol.browsing import Listed, Selection
from brain_inject.protocol.search import Query
from brain_inject.protocol.survey import Survey
from brain_inject.tending import editing
from brain_inject.walker.addresses import address
from brain_inject.walker.links import Link, LinkResolver
from brain_inject.web._context import PageContext, Poll
from brain_inject.web._markup import opening_of, tree_of
from fragments_indexer import Outline, UnreadableFragmentError, parse_fragment

_MAX_HITS, _EXCERPT_CHARS = 30, 240


def fragments(page: PageContext, poll: Poll) -> Survey | None:
    """List the fragments of every collection, with their condition."""
    return page.client.call(operations.SURVEY, poll.known, start=poll.start)


def search(page: PageContext, text: str) -> list[dict[str, object]]:
    """Search every collection."""
    hits = page.client.call(operations.SEARCH_WHILE_TYPING, Query(text, (ALL,), limit=_MAX_HITS))
    return [
        {
            "address": hit.address,
            "title": hit.title,
            "score": hit.score,
            "excerpt": opening_of(hit.text, _EXCERPT_CHARS),
        }
        for hit in hits
    ]


def fragment(page: PageContext, name: str) -> dict[str, object]:
    """Return a fragment for the reader. Only the bank's own have a version, and can be edited."""
    shown, condition, triggers = page.client.call(operations.INSPECT, name)
    agent, text, version = page.agent, shown.text, None
    if shown.collection == OWN:
        text, version = editing.read(agent, shown.file)
    try:
        body = parse_fragment(text.encode()).body
    except UnreadableFragmentError:  # spoilt since it was indexed
        body = text
    resolver = cache(lambda: _link_resolver(page))
    folder, top = agent.all_collections[shown.collection].folder, agent.notes.folder_of(shown.path)

    def resolve(link: Link) -> str | None:
        found = resolver().resolve(link, _outline(shown), folder / shown.path)
        return found and address(found)

    marks = (each.mark for each in FeedbackFile(agent).read())
    return {
        **asdict(shown),
        **asdict(condition),
        "text": text,
        "version": version,
        "tree": tree_of(body, resolve),
        "triggers": triggers,
        "generated": bool(version and mirror_folder_of(Path(shown.file), top)),
        "marks": [mark for mark in marks if mark.address == shown.address],
    }


def _link_resolver(page: PageContext) -> LinkResolver:
    collections = page.agent.all_collections
    listed = page.client.call(operations.LIST, Selection((ALL,)))
    return LinkResolver(
        {collections[f.collection].folder / f.path: _outline(f) for f in listed},
        {(f.collection, f.path): f.aliases for f in listed},
    )


def _outline(listed: Listed) -> Outline:
    return Outline(
        listed.collection, listed.path, listed.title, tags=(), date=None, chunks=range(0)
    )


OPERATIONS = {"fragments": fragments, "search": search, "fragment": fragment}
