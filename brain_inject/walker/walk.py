"""Go from a fragment or a query along links and nearest neighbours, breadth first."""

import re
from typing import Literal

import numpy as np

from brain_inject.errors import UsageError
from brain_inject.protocol.browsing import Selection, Step, Trail, Walk
from brain_inject.protocol.search import Query
from brain_inject.walker.addresses import address
from brain_inject.walker.library import Library
from brain_inject.walker.links import LinkResolver, links_in
from fragments_indexer import Outline

_Via = Literal["start", "match", "wikilink", "link", "near"]

MAX_DEPTH, MAX_NEAR, MAX_STEPS = 10, 20, 500
_MAX_MATCHES = 3
_MIN_SHARE_OF_BEST = 0.5
_MAX_DEAD_LINKS = 5
_SAMPLED_CHUNKS = 64
_POOL_PER_FRAGMENT = 8
_LOOKS_LIKE_A_PATH = re.compile(r"(?:\S+|(?:/|\.\./).*)\.(?:md[xc]?|markdown|txt)|\.\./\S*")


def walk(library: Library, request: Walk) -> Trail:
    """Run a walk. Each level takes its links before its neighbours, as the writer chose those."""
    _check(request)
    traversal = _Traversal(library, request)
    steps: list[Step] = []
    if start := library.find(request.start):
        traversal.visit(start, "start", steps)
    elif _LOOKS_LIKE_A_PATH.fullmatch(request.start):
        raise library.not_found_error(request.start)
    else:
        traversal.visit_matches(steps)
    for _ in range(request.depth):
        level, traversal.frontier = traversal.frontier, []
        for fragment, step in level:
            traversal.follow_links(fragment, step)
        for fragment, step in level:
            traversal.follow_neighbours(fragment, step)
    return Trail(None if start else request.start, steps, traversal.complete)


class _Traversal:
    """The state of one walk: the fragments visited, and those to go on from."""

    def __init__(self, library: Library, request: Walk) -> None:
        self._library, self._request = library, request
        self._within = library.walker.filter_for(Selection(request.tiers))
        everything = library.index.outlines(library.walker.filter_for(Selection(())))
        self._fragments = {(each.collection, each.path): each for each in everything}
        by_file = {library.file_for_links(each): each for each in everything}
        self._links = LinkResolver(by_file, library.index.aliases())
        self._seen: set[Outline] = set()
        self.frontier: list[tuple[Outline, Step]] = []
        self.complete = True

    def visit(
        self, fragment: Outline, via: _Via, steps: list[Step], score: float | None = None
    ) -> None:
        """Add a step for a fragment to `steps`, unless it was seen or the limit is reached."""
        if fragment in self._seen:
            return
        if len(self._seen) == self._request.limit:
            self.complete = False
            return
        self._seen.add(fragment)
        step = Step(address(fragment), fragment.title, via, score, steps=[], dead_links=[])
        self.frontier.append((fragment, step))
        steps.append(step)

    def visit_matches(self, steps: list[Step]) -> None:
        hits = self._library.search(Query(self._request.start, self._request.tiers, _MAX_MATCHES))
        for hit in hits:
            found = self._fragments.get((hit.collection, hit.path))
            if found and hit.score >= hits[0].score * _MIN_SHARE_OF_BEST:
                self.visit(found, "match", steps, hit.score)

    def follow_links(self, source: Outline, step: Step) -> None:
        file = self._library.file_for_links(source)
        for link in dict.fromkeys(links_in(self._library.text_of(source))):
            found = self._links.resolve(link, source, file)
            if found and found.collection in self._within.collections:
                self.visit(found, link.kind, step.steps)
            elif not found and link.is_note and len(step.dead_links) < _MAX_DEAD_LINKS:
                step.dead_links.append(link.target)

    def follow_neighbours(self, source: Outline, step: Step) -> None:
        if self._request.near and self.complete:
            for found, similarity in self._neighbours(source)[: self._request.near]:
                self.visit(found, "near", step.steps, similarity)

    def _neighbours(self, fragment: Outline) -> list[tuple[Outline, float]]:
        """Compare the mean of a fragment's passages with the best passage of each unseen one."""
        walker, chunks = self._library.walker, fragment.chunks
        sample = walker.passages(chunks[:: -(-len(chunks) // _SAMPLED_CHUNKS)])
        if not (vectors := [each.vector for each in sample if each.vector is not None]):
            return []
        centre = np.mean(vectors, axis=0)
        centre /= np.linalg.norm(centre)
        seen_chunks = sum(len(each.chunks) for each in self._seen)
        pool = seen_chunks + _POOL_PER_FRAGMENT * self._request.near
        nearest = self._library.index.nearest(centre, pool, self._within)
        unseen = (n for n in nearest if not any(n in each.chunks for each in self._seen))
        best: dict[Outline, float] = {}
        for passage in walker.passages(unseen):
            found = self._fragments.get((passage.collection, passage.path))
            if found and passage.vector is not None:
                best[found] = max(best.get(found, -1), float(centre @ passage.vector))
        near = [pair for pair in best.items() if pair[1] >= self._request.min_similarity]
        return sorted(near, key=lambda pair: -pair[1])


def _check(request: Walk) -> None:
    for what, value, least, most in (
        ("the depth", request.depth, 0, MAX_DEPTH),
        ("the number of neighbours", request.near, 0, MAX_NEAR),
        ("the number of fragments", request.limit, 1, MAX_STEPS),
        ("the least similarity", request.min_similarity, 0, 1),
    ):
        if not least <= value <= most:
            raise UsageError(f"{what} must be from {least} to {most}")
