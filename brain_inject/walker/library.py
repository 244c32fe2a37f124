"""A bank's fragments as whole files: by address, in lists, and in full."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from brain_inject.bank.agent import address_of
from brain_inject.errors import UsageError
from brain_inject.protocol.browsing import Listed, Selection, Shown
from brain_inject.protocol.search import Hit, Query
from brain_inject.walker.addresses import address, find_fragment
from brain_inject.walker.walker import Walker
from fragments_indexer import (
    Collection,
    Filter,
    Index,
    Outline,
    UnreadableFragmentError,
    parse_fragment,
)


class Library:
    """Searches, lists and reads the fragments of one bank.

    It reads only what the index holds, so no address can lead out of the bank's collections.
    """

    def __init__(self, index: Index, collections: Sequence[Collection], walker: Walker) -> None:
        self.index = index
        self.walker = walker
        self._collections = {each.name: each for each in collections}

    def search(self, query: Query) -> list[Hit]:
        """Search as Word Walker does, with whole bodies if the query's `full` is set."""
        if query.full and query.passages:
            raise UsageError("ask for whole fragments or for passages, not both")
        hits = self.walker.search(query)
        if query.full:
            return [replace(hit, text=parse_fragment(self._read(hit)).body) for hit in hits]
        return hits

    def listing(self, selection: Selection) -> list[Listed]:
        """Give the chosen fragments, in order of address."""
        return self._listed(self.index.outlines(self.walker.filter_for(selection)))

    def show(self, name: str) -> Shown:
        """Give a fragment with all its text."""
        return self.shown(self.get(name))

    def shown(self, fragment: Outline) -> Shown:
        """Give a fragment that has been found, with all its text."""
        file, text = str(self.file_of(fragment)), self.text_of(fragment)
        return Shown(**asdict(self._listed([fragment])[0]), file=file, text=text)

    def digests(self, tiers: Sequence[str]) -> dict[str, str]:
        """Give the digest of each readable fragment in some tiers, by its address."""
        return {
            address_of(name, path): digest
            for name in self.walker.collections_in(tiers)
            for path, (_, digest) in self.index.versions(name).items()
            if digest
        }

    def find(self, name: str) -> Outline | None:
        """Find a fragment by its address, its absolute path, or a unique end of its path."""
        outlines = self.index.outlines(Filter(tuple(self._collections)))
        return find_fragment(name, outlines, self._collections)

    def get(self, name: str) -> Outline:
        """Find a fragment that must exist."""
        if (found := self.find(name)) is None:
            raise self.not_found_error(name)
        return found

    def not_found_error(self, name: str) -> UsageError:
        """Build the error that says why a name leads to no fragment."""
        for collection, path, cause in self.index.census().problems:
            known = self._collections.get(collection)
            if known and name in (address_of(collection, path), str(known.file_of(path))):
                return UsageError(f"{name!r} was left out of the index: {cause}")
        folders = (folder for each in self._collections.values() for folder in each.folders)
        inside = any(map(Path(name).is_relative_to, folders))
        if ".." in Path(name).parts or (name.startswith(("/", "~")) and not inside):
            return UsageError(
                f"{name!r} is outside this bank and its collections; name a fragment as a search"
                " does, or add its folder with `brain-inject collection add`"
            )
        return UsageError(f"there is no fragment {name!r}; a search or `list` gives the names")

    def file_of(self, fragment: Outline) -> Path:
        """Give a fragment's file."""
        return self._collections[fragment.collection].file_of(fragment.path)

    def file_for_links(self, fragment: Outline) -> Path:
        """Give where a fragment lies as links see it, for which every audience shares a folder."""
        return self._collections[fragment.collection].folder / fragment.path

    def text_of(self, fragment: Outline) -> str:
        """Give a fragment's file as it is now, front matter included."""
        return self._read(fragment).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _listed(self, files: Sequence[Outline]) -> list[Listed]:
        aliases = self.index.aliases()
        return [
            Listed(
                address(file),
                *(file.collection, file.path, file.title, file.tags, file.date),
                self.walker.audience_of(file),
                aliases=tuple(aliases.get((file.collection, file.path), ())),
            )
            for file in files
        ]

    def _read(self, fragment: Outline | Hit) -> bytes:
        try:
            return self._collections[fragment.collection].read(fragment.path)
        except UnreadableFragmentError as error:
            raise UsageError(f"{address(fragment)} cannot be read: {error}") from None
