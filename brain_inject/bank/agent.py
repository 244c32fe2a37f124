"""An agent, the owner of one bank, and the names of its collections and tiers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from brain_inject.bank.audience import Audience
from brain_inject.bank.paths import BankPaths, ProjectPaths

if TYPE_CHECKING:
    from brain_inject.bank.own_notes import OwnNotes
    from fragments_indexer import Collection

OWN = "brain"
"""The name of the bank's own collection, and of the tier that holds it."""
ALL = "all"
"""The tier that holds every collection."""
SESSIONS = "sessions"
"""The collection, and the tier, of past conversations."""


@dataclass(frozen=True)
class AddedCollection:
    """A collection that the user has added to an agent."""

    name: str
    path: str
    tier: str
    glob: str | None = None


@dataclass(frozen=True)
class AgentRecord:
    """What the registry stores of an agent."""

    id: str
    name: str
    root: str
    """The resolved path of the project that holds `.brain`."""
    collections: tuple[AddedCollection, ...] = ()
    letta: tuple[str, ...] = ()
    """The ids of the Letta agents that read this bank, wherever they work."""
    letta_everywhere: tuple[str, ...] = ()
    """The Letta agents that the user has given the notes that they keep everywhere."""

    def moved_to(self, root: Path) -> Self:
        """Give this agent with a new root. The collections inside the project move with it."""
        collections = tuple(
            replace(each, path=str(root / Path(each.path).relative_to(self.root)))
            if Path(each.path).is_relative_to(self.root)
            else each
            for each in self.collections
        )
        return replace(self, root=str(root), collections=collections)


@dataclass(frozen=True)
class Agent(AgentRecord):
    """The owner of one bank, as seen from one checkout. In a worktree, `root` is the worktree's."""

    data: Path = field(kw_only=True)
    """The user's data folder."""
    main_root: str = field(default="", kw_only=True)
    """The root at which it is registered, if that is another checkout's."""
    everywhere: bool = field(default=True, kw_only=True)
    """Whether it reads the notes that the user keeps for all their projects."""

    @cached_property
    def paths(self) -> BankPaths:
        """The files and folders of its bank."""
        return BankPaths(self.root, self.data, self.id)

    @property
    def fragments(self) -> Path:
        """The folder of the team's fragments."""
        return self.paths.fragments

    @property
    def settings_file(self) -> Path:
        """The bank's settings. A worktree without any has those of the main checkout."""
        borrows = self.main_root and not self.paths.settings.exists()
        return ProjectPaths(self.main_root).settings if borrows else self.paths.settings

    @cached_property
    def notes(self) -> "OwnNotes":
        """The bank's own collection, with the notes of every audience."""
        from brain_inject.bank.own_notes import OwnNotes  # the indexer is slow to import

        paths = self.paths
        main = ProjectPaths(self.main_root).fragments if self.main_root else None
        layers: list[tuple[Audience, Path | None]] = [
            ("team", paths.fragments),
            ("private", paths.private_fragments),
            ("everywhere", paths.everywhere_fragments if self.everywhere else None),
            ("team", main),
        ]
        present = tuple((audience, folder) for audience, folder in layers if folder)
        return OwnNotes(OWN, paths.fragments, layers=present, main=main)

    @cached_property
    def all_collections(self) -> dict[str, "Collection"]:
        """The bank's own collection and the added ones, by name."""
        from fragments_indexer import Collection

        sessions = str(self.paths.sessions)
        return {OWN: self.notes} | {
            each.name: Collection(each.name, Path(each.path), each.glob, each.path != sessions)
            for each in self.collections
        }

    @cached_property
    def tiers(self) -> dict[str, list["Collection"]]:
        """The collections of each tier."""
        tiers = {OWN: [self.all_collections[OWN]]}
        for each in self.collections:
            tiers.setdefault(each.tier, []).append(self.all_collections[each.name])
        return tiers | {ALL: list(self.all_collections.values())}

    @cached_property
    def keeps_sessions(self) -> bool:
        """Whether the user has asked for copies of its past conversations."""
        return any(each.path == str(self.paths.sessions) for each in self.collections)

    def split_address(self, address: str) -> tuple[str, str]:
        """Give the collection and the path that an address names."""
        name, colon, path = address.partition(":")
        return (name, path) if colon and name in self.all_collections else (OWN, address)

    def with_own_sessions(self) -> Self:
        """Point the `sessions` collection at the private folder, wherever its copies were."""
        ends = ("/.brain/sessions", f"/{self.id}/sessions")
        collections = tuple(
            replace(each, path=str(self.paths.sessions)) if each.path.endswith(ends) else each
            for each in self.collections
        )
        return replace(self, collections=collections)


def address_of(collection: str, path: str) -> str:
    """Name a fragment: by its path in the bank, or as `collection:path` elsewhere."""
    return path if collection == OWN else f"{collection}:{path}"
