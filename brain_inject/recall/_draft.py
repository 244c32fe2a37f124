"""A block while it is being filled: what the context lacks, and the budget has room for."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from brain_inject._settings import Settings
from brain_inject.recall._block import Memory, blocks_in, fits, render
from brain_inject.recall._conversation import Held

_SHORTEST_EXCERPT_CHARS = 160


class Draft:
    """Fragments and store entries share it. Whatever is offered first is served first."""

    def __init__(
        self, folder: Path, held: Held, settings: Settings, tasks: Iterable[Memory]
    ) -> None:
        """`tasks` open the block. They draw on the budget, but do not count towards `top_k`."""
        self._folder, self._held = folder, set(held)
        self._budget = min(settings.turn_tokens, settings.context_tokens - sum(held.values()))
        self._memories: list[Memory] = []
        self._most: int | None = None
        for task in tasks:
            self.admit_entry(task)
        self._most = len(self._memories) + settings.top_k

    def __str__(self) -> str:
        return render(self._folder, self._memories)

    @property
    def has_place(self) -> bool:
        """Whether `top_k` allows one more."""
        return len(self._memories) != self._most

    @property
    def entries(self) -> list[str]:
        """The scope and key of each entry so far."""
        labels = (each.attributes for each in self._memories if each.tag == "entry")
        return [f"{label['scope']} {label['key']}" for label in labels]

    def admit(self, marks: Iterable[str], presentations: Iterable[Memory]) -> str:
        """Add the first presentation that fits, and name the outcome."""
        if not self._held.isdisjoint(marks):
            return "in context"
        if not self.has_place:
            return "top_k"
        outcome = "stale"
        for memory in presentations:
            if fits(render(self._folder, [*self._memories, memory]), self._budget):
                self._memories.append(memory)
                return "shown"
            outcome = "budget"
        return outcome

    def admit_entry(self, entry: Memory) -> None:
        """Add an entry, which is known by how it reads."""
        presentations = list(ever_shorter(entry))
        marks = blocks_in("".join(map(str, presentations)))
        if self.admit(marks, presentations) == "shown":
            self._held.update(marks)


def ever_shorter(memory: Memory) -> Iterator[Memory]:
    """Give a memory, and then excerpts of it down to the shortest that is of use."""
    yield memory
    length = len(memory.text)
    while (length := length * 4 // 5) >= _SHORTEST_EXCERPT_CHARS:
        yield memory.cut_to(length)
