"""A bank's fragments as whole files: by address, in lists, and in full."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from brain_inject._agent import ALL, address_of
from brain_inject._browsing import Listed, Selection, Shown
from brain_inject._messages import Hit, Query
from brain_inject.errors import UsageError
from brain_inject.walker._walker import Walker
from fragments_indexer import (
    Collection,
    Filter,
    Index,
    Outline,
    UnreadableFragmentError,
    parse_fragment,
)

_NAMED_IN_AN_ERROR = 5


class Library:
    """Reads only what the index holds, so no address can lead out of the bank's collections."""

    def __init__(self, index: Index, collections: Sequence[Collection], walker: Walker) -> None:
        self.index = index
        self.walker = walker
        self._collections = {each.name: each for each in collections}

    def search(self, query: Query) -> list[Hit]:
        """Search as Word Walker does, heeding also the query's `collections` and `full`."""
        within, walker = self.within(query), self.walker
        if query.full and query.passages:
            raise UsageError("ask for whole fragments or for passages, not both")
        if query.collections:
            chosen = [self._collections[name] for name in within.collections]
            walker, query = Walker(self.index, {ALL: chosen}), replace(query, tiers=(ALL,))
        hits = walker.search(replace(query, buckets=within.buckets, tags=within.tags))
        if query.full:
            return [replace(hit, text=parse_fragment(self._read(hit)).body) for hit in hits]
        return hits

    def listing(self, selection: Selection) -> list[Listed]:
        """Give the chosen fragments, in order of address."""
        return [
            Listed(address(each), each.collection, each.path, each.title, each.tags, each.date)
            for each in self.index.outlines(self.within(selection))
        ]

    def show(self, name: str) -> Shown:
        """Give a fragment with all its text."""
        found = self.named(name)
        if found is None:
            raise self.not_found(name)
        return Shown(
            *(address(found), found.collection, found.path, found.title, found.tags, found.date),
            *(str(self.file_of(found)), self.text_of(found)),
        )

    def within(self, asked: Query | Selection) -> Filter:
        """Check what was asked for, and put it as the index wants it."""
        names = self.walker.collections_in(asked.tiers or [ALL])
        for name in asked.collections:
            if name not in self._collections:
                known = ", ".join(self._collections)
                raise UsageError(f"there is no collection {name!r}; this bank has: {known}")
            if name not in names:
                tiers = " or ".join(asked.tiers)
                raise UsageError(f"the collection {name!r} is not in {tiers}; leave the tier out")
        if asked.since and asked.until and asked.since > asked.until:
            raise UsageError(f"no day is both since {asked.since} and until {asked.until}")
        buckets = tuple(str(PurePosixPath(bucket.strip("/"))) for bucket in asked.buckets)
        tags = tuple(tag.removeprefix("#") for tag in asked.tags)
        return Filter(asked.collections or names, buckets, tags, asked.since, asked.until)

    def named(self, name: str) -> Outline | None:
        """Find a fragment by its address, its absolute path, or an end of its path that is unique.

        The suffix may be left out.
        """
        outlines = self.index.outlines(Filter(tuple(self._collections)))
        for spelling in (name, f"{name}.md"):
            for each in outlines:
                folder = self._collections[each.collection].folder
                if spelling in (
                    address(each),
                    f"{each.collection}:{each.path}",
                    f"{folder}/{each.path}",
                ):
                    return each
        found = [
            each
            for each in outlines
            if f"/{each.path}".endswith(f"/{name}")
            or f"/{each.path.rpartition('.')[0]}".endswith(f"/{name}")
        ]
        if len(found) > 1:
            choices = ", ".join(map(address, found[:_NAMED_IN_AN_ERROR]))
            raise UsageError(f"{name!r} fits {len(found)} fragments; name one, such as {choices}")
        return found[0] if found else None

    def not_found(self, name: str) -> UsageError:
        """Say why a name leads to no fragment."""
        folders = {each.name: each.folder for each in self._collections.values()}
        for collection, path, cause in self.index.census().problems:
            if name in (address_of(collection, path), f"{folders.get(collection)}/{path}"):
                return UsageError(f"{name!r} was left out of the index: {cause}")
        inside = any(Path(name).is_relative_to(folder) for folder in folders.values())
        if ".." in Path(name).parts or (name.startswith(("/", "~")) and not inside):
            return UsageError(
                f"{name!r} is outside this bank and its collections; name a fragment as a search"
                " does, or add its folder with `brain-inject collection add`"
            )
        return UsageError(f"there is no fragment {name!r}; a search or `list` gives the names")

    def file_of(self, fragment: Outline) -> Path:
        """Give a fragment's file."""
        return self._collections[fragment.collection].folder / fragment.path

    def text_of(self, fragment: Outline) -> str:
        """Give a fragment's file as it is now, front matter included."""
        return self._read(fragment).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _read(self, fragment: Outline | Hit) -> bytes:
        try:
            return self._collections[fragment.collection].read(fragment.path)
        except UnreadableFragmentError as error:
            raise UsageError(f"{address(fragment)} cannot be read: {error}") from None


def address(fragment: Outline | Hit) -> str:
    """Name a fragment as the user does."""
    return address_of(fragment.collection, fragment.path)
