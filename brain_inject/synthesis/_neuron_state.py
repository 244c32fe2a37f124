"""A neuron's state, and how it is saved to the store."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from brain_inject.synthesis._config import NeuronConfig
from brain_inject.synthesis._draft import RevisionDraft, with_confidence
from brain_inject.synthesis._errors import StoreError, UsageError
from brain_inject.synthesis._events import log
from brain_inject.synthesis._health import Health
from brain_inject.synthesis._records import Item, Observation, Revision
from brain_inject.synthesis._settings import parse
from brain_inject.synthesis._store import PrefixedRecords
from brain_inject.synthesis._validation import Batch, digests_of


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
        self.seen = dict.fromkeys(records.all("seen/", str), "")
        """A digest of the latest content under each id. Release 0.1.0 kept none."""
        self.seen.update(records.all("content/", tuple[str, str]))

    def history(self) -> list[Revision]:
        """Every revision that has not been undone, oldest first."""
        return self._records.all("revision/", Revision)

    def observations(self) -> list[Observation]:
        """Every observation, processed and then pending."""
        return [*(o for revision in self.history() for o in revision.observations), *self.pending]

    def save_new(self, items: Iterable[Item] = ()) -> None:
        """Save a new neuron, with the items that it inherits."""
        self._save(config=self.config, items=with_confidence(items))

    def unseen(self, batch: Batch, *, by_id: bool) -> Batch:
        """The items whose id is new or, unless `by_id`, whose content differs from that seen."""
        to_compare = {} if by_id else {k: item for k, item in batch.items() if self.seen.get(k)}
        changed = {k for k, digest in digests_of(to_compare).items() if digest != self.seen[k]}
        return {key: item for key, item in batch.items() if key not in self.seen or key in changed}

    def adopt_contents(self, batch: Batch) -> None:
        """Record the content under ids that release 0.1.0 saw, so that the next change shows."""
        if old := {key: item for key, item in batch.items() if self.seen.get(key) == ""}:
            log.warning(
                "The neuron %r saw %s before contents were recorded, and takes them for unchanged."
                " If they have changed, inject them under new ids.",
                self.config.id,
                ", ".join(map(repr, old)),
            )
            self.add_observations((), digests_of(old), self.health)

    def add_observations(
        self, observations: Sequence[Observation], seen: Mapping[str, str], health: Health
    ) -> None:
        """Buffer observations, and record the injected items behind them, with their digests."""
        ids = {f"seen/{item_id}": item_id for item_id in seen}
        digests = {f"content/{item_id}": (item_id, digest) for item_id, digest in seen.items()}
        self._save({**ids, **digests}, pending=(*self.pending, *observations), health=health)
        self.seen.update(seen)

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
