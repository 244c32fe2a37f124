"""Neighbours and paths, a step at a time, over the graphs of one or more agents."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count, islice

from brain_inject.errors import UsageError
from brain_inject.store.entity_names import name_of
from brain_inject.store.entries import Entry, Neighbour
from brain_inject.store.requests import Neighbours, Paths

Adjacent = Callable[[Collection[str], int], list[Entry]]
"""Gives at most so many of one agent's graph entries around some folded names."""

MAX_RELATIONSHIPS = 10_000
MAX_PATHS = 100
_MAX_TRIES = 500_000
"""The most steps that a search for paths tries, since dead ends multiply in a dense graph."""


def neighbours(graphs: Sequence[Adjacent], request: Neighbours) -> list[Neighbour]:
    """List each entity in reach once, the nearest first."""
    return list(_Subgraph(graphs, request.entity, request.depth, request.type).reached.values())


def paths(graphs: Sequence[Adjacent], request: Paths) -> list[tuple[Entry, ...]]:
    """List the shortest chains from start to end that visit no entity twice."""
    subgraph = _Subgraph(graphs, request.end, request.depth, request.type)
    end = name_of(request.end)
    distance = {end: 0} | {name: near.depth for name, near in subgraph.reached.items()}
    tries = count()

    def walk(trail: tuple[str, ...], steps: int) -> Iterator[tuple[Entry, ...]]:
        if trail[-1] == end:
            yield from [] if steps else [()]
            return
        for name, _, entry in subgraph.links[trail[-1]].values():
            if next(tries) > _MAX_TRIES:
                raise UsageError("the graph is too dense to search so far; ask for less depth")
            if name not in trail and distance[name] < steps:
                yield from ((entry, *rest) for rest in walk((*trail, name), steps - 1))

    start = (name_of(request.start),)
    found = (path for steps in range(1, request.depth + 1) for path in walk(start, steps))
    return list(islice(found, MAX_PATHS))


class _Subgraph:
    """The part of the graph within some steps of one entity."""

    def __init__(
        self, graphs: Sequence[Adjacent], entity: str, depth: int, kind: str | None
    ) -> None:
        self.reached: dict[str, Neighbour] = {}
        self.links: dict[str, dict[tuple[str, int], tuple[str, str, Entry]]] = defaultdict(dict)
        """For each folded name, the far end (folded, and as written) of each relationship."""
        centre = name_of(entity)
        frontier, seen = [centre], set()
        for step in range(1, depth + 1):
            found = [e for adjacent in graphs for e in adjacent(frontier, MAX_RELATIONSHIPS + 1)]
            seen |= {(entry.agent, entry.version) for entry in found}
            if len(seen) > MAX_RELATIONSHIPS:
                raise UsageError(
                    f"over {MAX_RELATIONSHIPS:,} relationships lie within {step} steps of "
                    f"{entity!r}; ask for less depth"
                )
            for entry in sorted(found, key=lambda entry: (entry.agent, entry.key)):
                self._add_link(entry, kind)
            ends = [end for name in frontier for end in self.links[name].values()]
            frontier = []
            for name, written, entry in ends:
                if name != centre and name not in self.reached:
                    self.reached[name] = Neighbour(written, step, entry)
                    frontier.append(name)
            if not frontier:
                break

    def _add_link(self, entry: Entry, kind: str | None) -> None:
        link = entry.relationship
        if link and (kind is None or name_of(kind) == name_of(link.type)):
            for near, far in ((link.source, link.target), (link.target, link.source)):
                self.links[name_of(near)][entry.agent, entry.version] = (name_of(far), far, entry)
