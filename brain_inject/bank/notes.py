"""Read an agent's fragments straight from their files, without the daemon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from brain_inject.bank.agent import ALL, OWN, Agent, address_of
from brain_inject.bank.sidecar import NoteVersion
from fragments_indexer import (
    Fragment,
    UnreadableFragmentError,
    digest_of,
    parse_fragment,
)


@dataclass(frozen=True, slots=True)
class Note:
    """A fragment, and where it lies."""

    collection: str
    file: Path
    version: NoteVersion
    fragment: Fragment

    @property
    def address(self) -> str:
        """Its path in the bank, or `collection:path`."""
        return self.version.address


class NoteFiles:
    """The files of the bank itself and of some tiers. Copies of conversations are left out."""

    def __init__(self, agent: Agent, tiers: Sequence[str] = (ALL,)) -> None:
        added = (
            agent.all_collections[each.name]
            for each in agent.collections
            if {ALL, each.tier} & {OWN, *tiers} and each.path != str(agent.paths.sessions)
        )
        self._collections = [agent.notes, *added]
        self.collections = tuple(each.name for each in self._collections)
        self._files = {
            address_of(each.name, path): (each, path)
            for each in self._collections
            for path in sorted(each.scan())
        }

    @property
    def addresses(self) -> list[str]:
        """The address of each file, readable or not."""
        return list(self._files)

    def __iter__(self) -> Iterator[Note]:
        return filter(None, map(self.get, self._files))

    def get(self, address: str) -> Note | None:
        """Read one fragment. Give None if there is none, or if it cannot be indexed."""
        if address not in self._files:
            return None
        collection, path = self._files[address]
        try:
            fragment = parse_fragment(content := collection.read(path))
        except UnreadableFragmentError:
            return None
        words = digest_of(f"{fragment.title}\n{fragment.body}".encode())
        version = NoteVersion(address, fragment.title, digest_of(content), words)
        return Note(collection.name, collection.file_of(path), version, fragment)
