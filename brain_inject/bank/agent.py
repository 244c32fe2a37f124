"""An agent, the owner of one bank, and the names of its collections and tiers."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from brain_inject.bank.paths import BankPaths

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
class Agent:
    """The owner of one bank."""

    id: str
    name: str
    root: str
    """The resolved path of the project that holds `.brain`."""
    collections: tuple[AddedCollection, ...] = ()
    letta: tuple[str, ...] = ()
    """The ids of the Letta agents that read this bank, wherever they work."""

    @cached_property
    def paths(self) -> BankPaths:
        """The files and folders of its bank."""
        return BankPaths(self.root)

    @property
    def fragments(self) -> Path:
        """The folder of its fragments."""
        return self.paths.fragments

    @cached_property
    def keeps_sessions(self) -> bool:
        """Whether the user has asked for copies of its past conversations."""
        return any(each.path == str(self.paths.sessions) for each in self.collections)

    def moved_to(self, root: Path) -> "Agent":
        """Give this agent with a new root. The collections inside the project move with it."""
        collections = tuple(
            replace(each, path=str(root / Path(each.path).relative_to(self.root)))
            if Path(each.path).is_relative_to(self.root)
            else each
            for each in self.collections
        )
        return replace(self, root=str(root), collections=collections)


def address_of(collection: str, path: str) -> str:
    """Name a fragment: by its path in the bank, or as `collection:path` elsewhere."""
    return path if collection == OWN else f"{collection}:{path}"
