"""A neuron's state, and how it is saved to the store."""

from collections.abc import Iterable, Sequence
from typing import Any

from brain_inject.synthesis._config import NeuronConfig
from brain_inject.synthesis._draft import RevisionDraft, with_confidence
from brain_inject.synthesis._errors import StoreError, UsageError
from brain_inject.synthesis._health import Health
from brain_inject.synthesis._records import Item, Observation, Revision
from brain_inject.synthesis._settings import parse
from brain_inject.synthesis._store import PrefixedRecords


class StoredNeuronState:
    """A neuron's settings, items, pending observations, health, seen ids and history.

    Each change is one write to the store, and the attributes change only after it succeeds.
    """

    def __init__(self, records: PrefixedRecords, config: NeuronConfig | None = None) -> None:
        self._records = records
        if config is None:
            if not (saved := records.get("config", dict[str, Any], {})):
                raise StoreError("The store holds no such neuron.")
            config = parse(NeuronConfig, saved)
        self.config = config
        self.items = records.get("items", tuple[Item, ...], ())
        self.pending = records.get("pending", tuple[Observation, ...], ())
        self.health = records.get("health", Health, Health())
        self.version = records.get("version", int, 0)
        self.seen = set(records.all("seen/", str))

    def history(self) -> list[Revision]:
        """Every revision that has not been undone, oldest first."""
        return self._records.all("revision/", Revision)

    def observations(self) -> list[Observation]:
        """Every observation, processed and then pending."""
        return [*(o for revision in self.history() for o in revision.observations), *self.pending]

    def save_new(self, items: Iterable[Item] = ()) -> None:
        """Save a new neuron, with the items that it inherits."""
        self._save(config=self.config, items=with_confidence(items))

    def add_observations(
        self, observations: Sequence[Observation], item_ids: Iterable[str], health: Health
    ) -> None:
        """Buffer observations, and record the injected items behind them as seen."""
        seen = {f"seen/{item_id}": item_id for item_id in item_ids}
        self._save(seen, pending=(*self.pending, *observations), health=health)
        self.seen.update(seen.values())

    def save_health(self, health: Health) -> None:
        """Save the health counters."""
        self._save(health=health)

    def commit(self, draft: RevisionDraft, config: NeuronConfig, health: Health) -> Revision:
        """Save a draft as a new revision, and take its observations out of the buffer."""
        before = {item.id: item for item in self.items}
        revision = Revision(
            version=self.version + 1,
            at=draft.now,
            summary=draft.summary,
            significance=draft.significance,
            added=tuple(item_id for item_id in draft.items if item_id not in before),
            replaced=tuple(item for item in self.items if draft.items.get(item.id) != item),
            observations=draft.observations,
            previous_config=None if config is self.config else self.config.saved(),
        )
        processed = {o.id for o in draft.observations}
        self._save(
            {_key(revision): revision},
            version=revision.version,
            config=config,
            items=with_confidence(draft.items.values()),
            pending=tuple(o for o in self.pending if o.id not in processed),
            health=health,
        )
        return revision

    def rewind(self, version: int, *, discard: bool) -> None:
        """Reverse the revisions after `version`. Their observations return to the buffer."""
        if not 0 <= version <= self.version:
            raise UsageError(f"Cannot go back to version {version} from version {self.version}.")
        undone = self.history()[version:]
        items, config, pending = {item.id: item for item in self.items}, self.config, self.pending
        for revision in reversed(undone):
            items = {key: item for key, item in items.items() if key not in revision.added}
            items |= {item.id: item for item in revision.replaced}
            pending = pending if discard else revision.observations + pending
            if revision.previous_config is not None:
                config = parse(NeuronConfig, revision.previous_config)
        self._save(
            dict.fromkeys(map(_key, undone)),
            version=version,
            config=config,
            items=with_confidence(items.values()),
            pending=pending,
        )

    def _save(self, extra_records: dict[str, Any] | None = None, **fields: Any) -> None:
        config = {"config": fields["config"].saved()} if "config" in fields else {}
        self._records.put((extra_records or {}) | fields | config)
        vars(self).update(fields)


def _key(revision: Revision) -> str:
    return f"revision/{revision.version:09}"
