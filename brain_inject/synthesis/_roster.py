"""Which neurons a brain has. Writing the roster is what makes a change of structure real."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from brain_inject.synthesis._config import NeuronConfig
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._learner import Learner
from brain_inject.synthesis._memory import Memory
from brain_inject.synthesis._store import Shelf, StoreOrPath

Status = Literal["active", "inactive"]
NeuronStore = Callable[[str], StoreOrPath]


@dataclass(frozen=True)
class Entry:
    """`key` is where the neuron's records are, so that an id can be used again after removal."""

    id: str
    key: str
    own_store: bool
    status: Status = "active"


@dataclass(frozen=True)
class _Change:
    added: tuple[str, ...]
    removed: tuple[Entry, ...]


class Roster:
    """The neurons in order, and the changes that led to them. Removed neurons keep their data."""

    def __init__(
        self, shelf: Shelf, neuron_store: NeuronStore | None, enlist: Callable[[Memory], Learner]
    ) -> None:
        self._shelf = shelf
        self._neuron_store = neuron_store
        self._own_stores: dict[str, StoreOrPath] = {}
        self._enlist = enlist
        self._changes = shelf.get("changes", tuple[_Change, ...], ())
        self.entries = {entry.id: entry for entry in shelf.get("roster", tuple[Entry, ...], ())}
        self.learners = {entry.id: self._load(entry) for entry in self.entries.values()}

    def get(self, neuron_id: str) -> Learner:
        """A neuron that must exist."""
        if neuron_id not in self.learners:
            known = ", ".join(self.learners) or "none"
            raise UsageError(f"There is no neuron {neuron_id!r}. The neurons are: {known}.")
        return self.learners[neuron_id]

    def active(self) -> list[Learner]:
        """The neurons that are not paused."""
        return [n for n in self.learners.values() if self.entries[n.id].status == "active"]

    def set_status(self, neuron_id: str, status: Status) -> Status:
        """Pause or resume a neuron. Returns its earlier status."""
        entry = self.entries[self.get(neuron_id).id]
        entries = self.entries | {neuron_id: replace(entry, status=status)}
        self._shelf.put({"roster": list(entries.values())})
        self.entries = entries
        return entry.status

    def draft(self, config: NeuronConfig, status: Status = "active") -> tuple[Entry, Memory]:
        """A place for a new neuron. It stays out of reach until `swap` lists it."""
        entry = Entry(config.id or "", new_id(), self._neuron_store is not None, status)
        return entry, Memory(self._shelf_of(entry), config)

    def swap(self, removed: Sequence[str], added: Sequence[tuple[Entry, Memory]]) -> list[Learner]:
        """Replace some neurons with others, as one change that can be undone."""
        change = _Change(tuple(e.id for e, _ in added), tuple(self.entries[i] for i in removed))
        arrivals = {entry: self._enlist(memory) for entry, memory in added}
        self._commit(removed, arrivals, (*self._changes, change))
        return list(arrivals.values())

    def found(self, added: Sequence[tuple[Entry, Memory]], config: object) -> list[Learner]:
        """Write a new brain: its settings and first neurons together."""
        arrivals = {entry: self._enlist(memory) for entry, memory in added}
        self._commit((), arrivals, (), config=config)
        return list(arrivals.values())

    def last_added(self) -> list[Learner]:
        """The neurons that `undo` would take away."""
        if not self._changes:
            raise UsageError("There is no change of neurons to undo.")
        return [self.learners[neuron_id] for neuron_id in self._changes[-1].added]

    def undo(self) -> list[Learner]:
        """Reverse the last swap. The neurons that return inherit what was observed meanwhile."""
        leaving = [learner.memory for learner in self.last_added()]
        change = self._changes[-1]
        arrivals = {entry: self._load(entry) for entry in change.removed}
        hand_over(leaving, [learner.memory for learner in arrivals.values()])
        self._commit(change.added, arrivals, self._changes[:-1])
        return list(arrivals.values())

    def _commit(
        self,
        removed: Sequence[str],
        arrivals: dict[Entry, Learner],
        changes: tuple[_Change, ...],
        **records: object,
    ) -> None:
        entries = [entry for entry in self.entries.values() if entry.id not in removed]
        entries += arrivals
        self._shelf.put({"roster": entries, "changes": changes, **records})
        self.entries, self._changes = {entry.id: entry for entry in entries}, changes
        for neuron_id in removed:
            self.learners.pop(neuron_id).retired = True
        self.learners |= {entry.id: learner for entry, learner in arrivals.items()}

    def _load(self, entry: Entry) -> Learner:
        return self._enlist(Memory(self._shelf_of(entry)))

    def _shelf_of(self, entry: Entry) -> Shelf:
        prefix = f"neuron/{entry.key}/"
        if not entry.own_store:
            return Shelf(self._shelf.store, prefix)
        if self._neuron_store is None:
            raise UsageError(f"The neuron {entry.id!r} has its own store. Pass neuron_store again.")
        shelf = Shelf(self._own_stores.get(entry.id) or self._neuron_store(entry.id), prefix)
        self._own_stores[entry.id] = shelf.store
        return shelf


def hand_over(givers: Sequence[Memory], takers: Iterable[Memory]) -> None:
    """Buffer in each taker the givers' observations that none of the takers has."""
    takers = list(takers)
    known = {o.id for taker in takers for o in taker.observations()}
    news = {o.id: o for giver in givers for o in giver.observations() if o.id not in known}
    seen = {item_id for giver in givers for item_id in giver.seen}
    for taker in takers:
        taker.accept(list(news.values()), seen - taker.seen, taker.health)
