"""What has been read, and where the last run began. It is kept in the brain's own store."""

import json
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

from brain_inject.learning._lessons import Citation
from brain_inject.synthesis import Store

_READ, _FAILED, _STAMP = "learn/read/", "learn/passed/", "learn/stamp/"
_BEGUN, _LAST = "learn/begun", "learn/last"
_FAULTS, _UNDO_COUNT, _OVERVIEW = "learn/faults", "learn/undone", "learn/overview"
_RUN, _LAST_RUN = "learn/run", "learn/last-run"
_MAX_SINGLE_FAULTS = 5000

Versions = dict[str, int]


class LearningProgress:
    """Records which items have been read, and the neurons' versions before the last run.

    The neurons skip what they have seen too, but a new or undone one would not.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def read_keys(self) -> set[str]:
        """Return the keys of the items that every active neuron has read."""
        return {key for key, run in self._read_prefix(_READ).items() if run}

    def undone_keys(self) -> set[str]:
        """Return the keys of the items that only a run which was undone has read."""
        return {key for key, run in self._read_prefix(_READ).items() if not run}

    def item_id(self, source: Citation) -> str:
        """Return an item's id in the brain. After an undo it is new, or neurons would skip it."""
        count = self._value(_UNDO_COUNT, 0)
        return str(source._replace(key=f"{source.key}.{count}") if count else source)

    def failed_keys(self) -> set[str]:
        """Return the keys of the items on which the model failed while it answered later ones."""
        return set(self._read_prefix(_FAILED))

    def stamps(self) -> dict[str, str]:
        """Return each transcript's stamp from when it was last read to its end."""
        return self._read_prefix(_STAMP)

    def record_read(self, keys: Iterable[str], failed: Iterable[str]) -> None:
        """Record items as read, and the `failed` ones as to be tried last from now on."""
        run = json.dumps(self._value(_RUN, default=True))
        self._store.write({_READ + k: run for k in keys} | {_FAILED + k: "true" for k in failed})

    def record_undone(self, sources: Iterable[Citation]) -> None:
        """Record that the last run's items, and these, are to be read again."""
        last = self._value(_LAST_RUN, "")
        keys = [key for key, run in self._read_prefix(_READ).items() if run == last]
        keys += [each.key.partition(".")[0] for each in sources]
        self._store.write(
            {_READ + key: "false" for key in keys}
            | dict.fromkeys(self._store.read(_STAMP))
            | {_UNDO_COUNT: json.dumps(self._value(_UNDO_COUNT, 0) + 1)}
        )

    def faults(self) -> dict[str, list[str]]:
        """Return the conversations that have met each fault, as `FailureCounts` has them."""
        return dict(self._value(_FAULTS, {}))

    def record_faults(self, met_in: Mapping[str, list[str]]) -> None:
        """Record the faults. Of those that were met only once, the latest are kept."""
        once = [name for name, conversations in met_in.items() if len(conversations) < 2]
        dropped = set(once[:-_MAX_SINGLE_FAULTS])
        kept = {name: each for name, each in met_in.items() if name not in dropped}
        self._store.write({_FAULTS: json.dumps(kept)})

    def overview_is_of(self, versions: Versions) -> bool:
        """Say whether the brain's overview was made from these versions of the neurons."""
        return bool(self._value(_OVERVIEW, None) == versions)

    def record_overview(self, versions: Versions) -> None:
        """Record which versions of the neurons the overview was made from."""
        self._store.write({_OVERVIEW: json.dumps(versions)})

    def record_finished(self, stamps: Mapping[str, str]) -> None:
        """Record transcripts as read to their end, so that they are skipped until they change."""
        self._store.write({_STAMP + name: json.dumps(stamp) for name, stamp in stamps.items()})

    def begin(self, versions: Versions) -> None:
        """Start a run, closing one that was killed."""
        self.end(versions)
        self._store.write({_BEGUN: json.dumps(versions), _RUN: json.dumps(uuid4().hex[:8])})

    def end(self, versions: Versions) -> None:
        """End a run. One that changed nothing leaves the run before it to be undone."""
        begun = self._store.read(_BEGUN).get(_BEGUN)
        changed = begun and json.loads(begun) != versions
        last = {_LAST: begun, _LAST_RUN: self._store.read(_RUN).get(_RUN)} if changed else {}
        self._store.write({_BEGUN: None} | last)

    def before_last_run(self) -> Versions:
        """Return the versions that an undo goes back to, if there are any."""
        return dict(self._value(_LAST, {}))

    def clear_undo(self) -> None:
        """Forget the last run, so that it cannot be undone."""
        self._store.write({_BEGUN: None, _LAST: None})

    def _value(self, name: str, default: object) -> Any:
        return json.loads(self._store.read(name).get(name) or json.dumps(default))

    def _read_prefix(self, prefix: str) -> dict[str, str]:
        entries = self._store.read(prefix).items()
        return {key.removeprefix(prefix): json.loads(value) for key, value in entries}
