"""What has been read, and where the last run began. It is kept in the brain's own store."""

import json
from collections.abc import Iterable, Mapping

from brain_inject.synthesis import Store

_READ, _FAILED, _STAMP = "learn/read/", "learn/passed/", "learn/stamp/"
_BEGUN, _LAST = "learn/begun", "learn/last"

Versions = dict[str, int]


class LearningProgress:
    """Records which items have been read, and the neurons' versions before the last run.

    The neurons skip what they have seen too, but a new or undone one would not.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def read_keys(self) -> set[str]:
        """Return the keys of the items that every active neuron has read."""
        return set(self._read_prefix(_READ))

    def failed_keys(self) -> set[str]:
        """Return the keys of the items on which the model failed while it answered later ones."""
        return set(self._read_prefix(_FAILED))

    def stamps(self) -> dict[str, str]:
        """Return each transcript's stamp from when it was last read to its end."""
        return self._read_prefix(_STAMP)

    def record_read(self, keys: Iterable[str], failed: Iterable[str]) -> None:
        """Record items as read, and the `failed` ones as to be tried last from now on."""
        names = [*(_READ + key for key in keys), *(_FAILED + key for key in failed)]
        self._store.write(dict.fromkeys(names, "true"))

    def record_finished(self, stamps: Mapping[str, str]) -> None:
        """Record transcripts as read to their end, so that they are skipped until they change."""
        self._store.write({_STAMP + name: json.dumps(stamp) for name, stamp in stamps.items()})

    def begin(self, versions: Versions) -> None:
        """Start a run, closing one that was killed."""
        self.end(versions)
        self._store.write({_BEGUN: json.dumps(versions)})

    def end(self, versions: Versions) -> None:
        """End a run. One that changed nothing leaves the run before it to be undone."""
        begun = self._store.read(_BEGUN).get(_BEGUN)
        changed = begun and json.loads(begun) != versions
        self._store.write({_BEGUN: None} | ({_LAST: begun} if changed else {}))

    def before_last_run(self) -> Versions:
        """Return the versions that an undo goes back to, if there are any."""
        versions: Versions = json.loads(self._store.read(_LAST).get(_LAST, "{}"))
        return versions

    def clear_undo(self) -> None:
        """Forget the last run, so that it cannot be undone."""
        self._store.write({_BEGUN: None, _LAST: None})

    def _read_prefix(self, prefix: str) -> dict[str, str]:
        entries = self._store.read(prefix).items()
        return {key.removeprefix(prefix): json.loads(value) for key, value in entries}
