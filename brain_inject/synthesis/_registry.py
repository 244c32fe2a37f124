"""The list of a brain's neurons. A change of structure takes effect when this list is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from brain_inject.synthesis._config import NeuronConfig
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._neuron_engine import NeuronEngine
from brain_inject.synthesis._neuron_state import StoredNeuronState
from brain_inject.synthesis._store import PrefixedRecords, StoreOrPath

NeuronStatus = Literal["active", "inactive"]
NeuronStoreFactory = Callable[[str], StoreOrPath]


@dataclass(frozen=True)
class RegistryEntry:
    """The stored record of one neuron in the registry.

    Its data is stored under `key`, not `id`, so that an id can be used again after removal.
    """

    id: str
    key: str
    own_store: bool
    status: NeuronStatus = "active"


NewNeuron = tuple[RegistryEntry, StoredNeuronState]


@dataclass(frozen=True)
class _RegistryChange:
    added: tuple[str, ...]
    removed: tuple[RegistryEntry, ...]


class NeuronRegistry:
    """A brain's neurons in order, with an undo history. Removed neurons keep their data."""

    def __init__(
        self,
        records: PrefixedRecords,
        neuron_store: NeuronStoreFactory | None,
        make_engine: Callable[[StoredNeuronState], NeuronEngine],
    ) -> None:
        self._records = records
        self._neuron_store = neuron_store
        self._own_stores: dict[str, StoreOrPath] = {}
        self._make_engine = make_engine
        self._changes = records.get("changes", tuple[_RegistryChange, ...], ())
        self.entries = {
            entry.id: entry for entry in records.get("roster", tuple[RegistryEntry, ...], ())
        }
        self.engines = {entry.id: make_engine(self._load(entry)) for entry in self.entries.values()}

    def get(self, neuron_id: str) -> NeuronEngine:
        """Return a neuron, or raise `UsageError` if there is none with this id."""
        if neuron_id not in self.engines:
            known = ", ".join(self.engines) or "none"
            raise UsageError(f"There is no neuron {neuron_id!r}. The neurons are: {known}.")
        return self.engines[neuron_id]

    def active(self) -> list[NeuronEngine]:
        """The neurons that are not paused."""
        return [n for n in self.engines.values() if self.entries[n.id].status == "active"]

    def set_status(self, neuron_id: str, status: NeuronStatus) -> NeuronStatus:
        """Pause or resume a neuron. Returns its earlier status."""
        entry = self.entries[self.get(neuron_id).id]
        entries = self.entries | {neuron_id: replace(entry, status=status)}
        self._records.put({"roster": list(entries.values())})
        self.entries = entries
        return entry.status

    def allocate(self, config: NeuronConfig, status: NeuronStatus = "active") -> NewNeuron:
        """Make the entry and state of a new neuron, which is not yet part of the brain."""
        entry = RegistryEntry(config.id or "", new_id(), self._neuron_store is not None, status)
        return entry, StoredNeuronState(self._records_for(entry), config)

    def replace_neurons(
        self, removed: Sequence[str], added: Sequence[NewNeuron]
    ) -> list[NeuronEngine]:
        """Replace some neurons with others, as one change that can be undone."""
        change = _RegistryChange(
            tuple(e.id for e, _ in added), tuple(self.entries[i] for i in removed)
        )
        return self._commit(removed, added, (*self._changes, change))

    def save_new_brain(self, added: Sequence[NewNeuron], config: object) -> list[NeuronEngine]:
        """Write a new brain: its settings and first neurons together."""
        return self._commit(removed=(), added=added, changes=(), config=config)

    def last_added(self) -> tuple[str, ...]:
        """The ids of the neurons that `undo` would take away."""
        if not self._changes:
            raise UsageError("There is no change of neurons to undo.")
        return self._changes[-1].added

    def undo(self) -> list[NeuronEngine]:
        """Reverse the last change. Restored neurons get the observations made since then."""
        leaving = [self.engines[neuron_id].state for neuron_id in self.last_added()]
        change = self._changes[-1]
        restored = [(entry, self._load(entry)) for entry in change.removed]
        _transfer_observations(leaving, [state for _, state in restored])
        return self._commit(change.added, restored, self._changes[:-1])

    def _commit(
        self,
        removed: Sequence[str],
        added: Sequence[NewNeuron],
        changes: tuple[_RegistryChange, ...],
        **extra_records: object,
    ) -> list[NeuronEngine]:
        engines = {entry.id: self._make_engine(state) for entry, state in added}
        entries = [entry for entry in self.entries.values() if entry.id not in removed]
        entries += [entry for entry, _ in added]
        self._records.put({"roster": entries, "changes": changes, **extra_records})
        self.entries, self._changes = {entry.id: entry for entry in entries}, changes
        for neuron_id in removed:
            self.engines.pop(neuron_id).removed = True
        self.engines |= engines
        return list(engines.values())

    def _load(self, entry: RegistryEntry) -> StoredNeuronState:
        return StoredNeuronState(self._records_for(entry))

    def _records_for(self, entry: RegistryEntry) -> PrefixedRecords:
        prefix = f"neuron/{entry.key}/"
        if not entry.own_store:
            return PrefixedRecords(self._records.store, prefix)
        if self._neuron_store is None:
            raise UsageError(f"The neuron {entry.id!r} has its own store. Pass neuron_store again.")
        records = PrefixedRecords(
            self._own_stores.get(entry.id) or self._neuron_store(entry.id), prefix
        )
        self._own_stores[entry.id] = records.store
        return records


def _transfer_observations(
    sources: Sequence[StoredNeuronState], targets: Sequence[StoredNeuronState]
) -> None:
    """Add to every target's buffer the sources' observations that no target has."""
    known = {o.id for target in targets for o in target.observations()}
    missing = {o.id: o for source in sources for o in source.observations() if o.id not in known}
    seen = {item_id: digest for source in sources for item_id, digest in source.seen.items()}
    for target in targets:
        target.add_observations(
            list(missing.values()), dict(seen.items() - target.seen.items()), target.health
        )
