"""What is known about fragments and kept beside them, in the private `sidecar.json`.

Nothing here changes a user's file, and a fragment's own front matter always wins.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import PurePosixPath

import msgspec
from filelock import FileLock

from brain_inject.bank.agent import Agent
from brain_inject.system.files import reject_symlink, replace_file
from brain_inject.system.formats import decode_record
from fragments_indexer import NO_TRIGGERS, TRIGGER_LISTS, Triggers, read_triggers

_FORMAT = 1


@dataclass(frozen=True, slots=True)
class NoteVersion:
    """A fragment as it was at some time."""

    address: str
    title: str
    digest: str
    words: str = ""
    """A digest of its title and text alone, which triggers and line ends do not change."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """A lesson that `learn` has found again, though a fragment held it already."""

    note: NoteVersion
    triggers: Triggers
    """What would have brought the fragment in time."""
    conversations: int
    """How many conversations needed it since it was written."""


@dataclass(frozen=True, slots=True)
class KeptTriggers:
    """The triggers that a model wrote for one version of a fragment. They may be empty."""

    note: NoteVersion
    triggers: Triggers
    replaces: tuple[Repeat, ...] = ()
    """The repeats whose triggers no longer count."""
    chosen: bool = False
    """Whether a person chose them instead. Those outlast any edit of the fragment."""


@dataclass(frozen=True, slots=True)
class Dispute:
    """A learned fragment that contradicts another, until the person says which is right."""

    learned: str
    note: NoteVersion


@dataclass
class Sidecar:
    """The content of the file."""

    format: int = _FORMAT
    triggers: list[KeptTriggers] = field(default_factory=list)
    repeats: list[Repeat] = field(default_factory=list)
    disputes: list[Dispute] = field(default_factory=list)

    def follow(self, notes: Iterable[NoteVersion]) -> "CurrentNotes":
        """Match the records with the fragments as they are now."""
        return CurrentNotes(notes, {each.note.address for each in self.triggers})

    def repeats_in_force(self) -> list[Repeat]:
        """Give the repeats whose triggers no later ones have replaced."""
        replaced = {repeat for each in self.triggers for repeat in each.replaces}
        return [each for each in self.repeats if each not in replaced]

    def triggers_by_address(self, notes: "CurrentNotes") -> dict[str, Triggers]:
        """Give each fragment's kept triggers, mended with those of its repeats."""
        found: dict[str, Triggers] = {}
        records: list[KeptTriggers | Repeat] = [*self.triggers, *self.repeats_in_force()]
        for each in records:
            stays = isinstance(each, KeptTriggers) and each.chosen and each.note.address in notes
            if address := notes.address_of(each.note) or (each.note.address if stays else None):
                found[address] = _joined(found.get(address, NO_TRIGGERS), each.triggers)
        return found

    def times_broken(self, notes: "CurrentNotes") -> dict[str, int]:
        """Count, for each fragment that has any, the conversations that had to teach it again."""
        counts: dict[str, int] = defaultdict(int)
        rewritten = {r for t in self.triggers for r in t.replaces if r.note.words != t.note.words}
        for each in self.repeats:
            still_counts = each.conversations and each not in rewritten
            if still_counts and (address := notes.address_of(each.note)):
                counts[address] += each.conversations
        return dict(counts)


class CurrentNotes:
    """Finds what has become of an earlier version of a fragment."""

    def __init__(self, notes: Iterable[NoteVersion], with_own_record: Container[str]) -> None:
        self._with_own_record = with_own_record
        self._by_address = {each.address: each for each in notes}
        self._by_digest = {each.digest: each for each in self._by_address.values()}
        self._by_title: dict[str, list[str]] = defaultdict(list)
        for each in self._by_address.values():
            self._by_title[each.title].append(each.address)

    def __contains__(self, address: str) -> bool:
        return address in self._by_address

    def address_of(self, old: NoteVersion) -> str | None:
        """Follow a fragment through a move, and through edits that have kept its title and name."""
        titled = self._by_title.get(old.title, []) if old.title else []
        if old.address in titled:
            return old.address
        name = PurePosixPath(old.address).name
        moved = [
            each
            for each in titled
            if PurePosixPath(each).name == name and each not in self._with_own_record
        ]
        has_moved = len(moved) == 1 and old.address not in self._by_address
        return self._unchanged(old) or (moved[0] if has_moved else None)

    def _unchanged(self, old: NoteVersion) -> str | None:
        """Give a fragment's address, if it is still as it was. It may have moved."""
        now = self._by_address.get(old.address)
        same = now if now and now.digest == old.digest else self._by_digest.get(old.digest)
        return same.address if same else None


def read_sidecar(agent: Agent) -> Sidecar:
    """Read the file. A missing one is empty."""
    file = reject_symlink(agent.paths.sidecar)
    content = file.read_bytes() if file.exists() else b"{}"
    return decode_record(file, content, Sidecar, newest=_FORMAT)


@contextmanager
def editing_sidecar(agent: Agent) -> Iterator[Sidecar]:
    """Lock the file, and save it afterwards if it has changed."""
    with FileLock(reject_symlink(agent.paths.sidecar_lock)):
        sidecar = read_sidecar(agent)
        before = msgspec.json.encode(sidecar)
        yield sidecar
        if (after := msgspec.json.encode(sidecar)) != before:
            replace_file(agent.paths.sidecar, msgspec.json.format(after), mode=0o600)


@lru_cache(16_384)  # the daemon joins every record again after each sync
def _joined(first: Triggers, second: Triggers) -> Triggers:
    """Join two sets. They are checked as front matter is, since the file may have been edited."""
    lists = {key: [*getattr(first, key), *getattr(second, key)] for key in TRIGGER_LISTS}
    joined, _ = read_triggers({"kind": first.kind or second.kind, **lists})
    return replace(joined, emptied=())
