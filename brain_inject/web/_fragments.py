"""Search, the reader and the editor."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from brain_inject._agent import ALL, BRAIN, address_of
from brain_inject._browsing import Listed, Selection, Shown
from brain_inject._feedback import FeedbackFile
from brain_inject._messages import Hit, Query
from brain_inject.tending import _editing
from brain_inject.walker._links import Link, Targets
from brain_inject.web._desk import Desk
from brain_inject.web._markup import tree_of
from fragments_indexer import Outline, UnreadableFragmentError, parse_fragment, plain

_MOST_HITS, _EXCERPT_CHARS = 30, 240


@dataclass(frozen=True, slots=True)
class Draft:
    """A fragment's new text, and the version from which it was edited."""

    path: str
    text: str
    version: str


def fragments(desk: Desk, _nothing: None) -> list[Listed]:
    """List the fragments of every collection."""
    return desk.client.call("browsing.list", Selection((ALL,)), list[Listed])


def search(desk: Desk, text: str) -> list[dict[str, object]]:
    """Search every collection."""
    hits = desk.client.call("browsing.search", Query(text, (ALL,), _MOST_HITS), list[Hit])
    return [
        {
            "address": hit.address,
            "title": hit.title,
            "score": hit.score,
            "excerpt": plain(hit.text)[:_EXCERPT_CHARS],
        }
        for hit in hits
    ]


def fragment(desk: Desk, name: str) -> dict[str, object]:
    """Give a fragment to read. Only the bank's own have a version, and can be edited."""
    agent, shown = desk.agent, desk.client.call("browsing.show", name, Shown)
    text, version = shown.text, None
    if shown.collection == BRAIN:
        text, version = _editing.read(agent, shown.file)
    try:
        body = parse_fragment(text.encode()).body
    except UnreadableFragmentError:  # spoilt since it was indexed
        body = text
    targets = cache(lambda: _targets(desk))

    def follow(link: Link) -> str | None:
        found = targets().follow(link, _outline(shown), Path(shown.file))
        return found and address_of(found.collection, found.path)

    marks = [kept.mark for kept in FeedbackFile(agent).read()]
    verdicts = [mark.verdict for mark in marks if mark.address == shown.address]
    tree = tree_of(body, follow)
    return {**asdict(shown), "text": text, "version": version, "tree": tree, "verdicts": verdicts}


def save(desk: Desk, draft: Draft) -> None:
    """Write an edit, unless the file has changed meanwhile."""
    _editing.save(desk.agent, draft.path, draft.text, draft.version)
    desk.reindex()


def _targets(desk: Desk) -> Targets:
    folders = desk.folders()
    return Targets({folders[f.collection] / f.path: _outline(f) for f in fragments(desk, None)})


def _outline(listed: Listed) -> Outline:
    return Outline(listed.collection, listed.path, listed.title, (), None, range(0))


OPERATIONS = {"fragments": fragments, "search": search, "fragment": fragment, "save": save}
