"""A bank's own collection: the team's notes and the person's, under one set of paths.

A note keeps its path when its audience changes, and with it its links, feedback and triggers.
"""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from brain_inject.bank.audience import Audience
from brain_inject.system.git import tracked_in
from fragments_indexer import Collection, Watch


class NotePlace(NamedTuple):
    """Where a note's file is."""

    audience: Audience
    folder: Path
    path: str
    """Relative to the folder."""

    @property
    def file(self) -> Path:
        """The file itself."""
        return self.folder / self.path


@dataclass(frozen=True, kw_only=True)
class OwnNotes(Collection):
    """Several folders as one collection. `folder` is the team's, in this checkout.

    If two have a file at one path, the later one's gets its audience added: `a~private.md`.
    """

    layers: tuple[tuple[Audience, Path], ...]
    main: Path | None = None
    """In a worktree, the team's folder in the main checkout. It is the last layer."""

    @property
    def folders(self) -> tuple[Path, ...]:
        """The folders under which its files lie."""
        return tuple(folder for _, folder in self.layers)

    def place_of(self, path: str) -> NotePlace:
        """Find a note's file. One that does not exist would be the team's."""
        for audience, folder in self.layers:
            if os.path.lexists(f"{folder}/{path}"):
                return NotePlace(audience, folder, path)
        for audience, folder in self.layers[1:]:
            before, found, after = path.rpartition(f"~{audience}")
            if found and os.path.lexists(f"{folder}/{before}{after}"):
                return NotePlace(audience, folder, before + after)
        return NotePlace("team", self.folder, path)

    def path_of(self, file: Path) -> str | None:
        """Give the path under which a file of any of the folders is known."""
        for audience, folder in self.layers:
            if file.is_relative_to(folder):
                return self._known_as(NotePlace(audience, folder, str(file.relative_to(folder))))
        return None

    def folder_of(self, path: str) -> Path:
        """Give the folder that holds the file with this path."""
        return self.place_of(path).folder

    def file_of(self, path: str) -> Path:
        """Give the file with this path."""
        return self.place_of(path).file

    def scan(self, watch: Watch | None = None) -> dict[str, str]:
        """Map the path of each folder's files to its stamp."""
        stamps = super().scan(watch)
        for audience, folder in self.layers[1:]:
            found = Collection(self.name, folder).scan(watch)
            hidden = self._left_to_their_branch() if found and folder == self.main else ()
            for path, stamp in found.items():
                if path not in hidden:
                    stamps.setdefault(self._known_as(NotePlace(audience, folder, path)), stamp)
        return stamps

    def read(self, path: str) -> bytes:
        """Give a file's bytes, or enough of them to tell that it is too large."""
        place = self.place_of(path)
        return Collection(self.name, place.folder).read(place.path)

    def _known_as(self, place: NotePlace) -> str:
        earlier = self.layers[: self.layers.index((place.audience, place.folder))]
        first = next((who for who, at in earlier if os.path.lexists(f"{at}/{place.path}")), None)
        if first in (None, place.audience):
            return place.path
        path = PurePosixPath(place.path)
        return str(path.with_stem(f"{path.stem}~{place.audience}"))

    def _left_to_their_branch(self) -> set[str]:
        """Give the main checkout's notes that a worktree does not read: the committed ones.

        If its own branch is older than the bank, it reads them all.
        """
        has_bank = self.main and tracked_in(self.folder.parent) & tracked_in(self.main.parent)
        return tracked_in(self.main) if self.main and has_bank else set()


def audience_of(collection: Collection, path: str) -> Audience | None:
    """Give a fragment's audience. One in an added collection has none."""
    return collection.place_of(path).audience if isinstance(collection, OwnNotes) else None
