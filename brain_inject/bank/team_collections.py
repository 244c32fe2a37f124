"""`.brain/collections.toml`: the collections inside a repository, which teammates get at `init`.

They have a file of their own, since release 0.1.0 refuses a `config.toml` with a key it lacks.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import tomlkit

from brain_inject.bank.agent import AddedCollection, Agent
from brain_inject.bank.project_files import write_shared
from brain_inject.errors import UsageError
from brain_inject.system.files import real_path, reject_symlink
from brain_inject.system.formats import check_format
from brain_inject.system.git import checkout_of, is_ignored, tracked_in

_FORMAT = 1
_HEADING = "# Folders of notes that the team reads. `brain-inject collection` writes this file.\n"


@dataclass(frozen=True)
class _CollectionsFile:
    format: int = _FORMAT
    collections: tuple[AddedCollection, ...] = ()


def team_collections(agent: Agent) -> dict[str, AddedCollection]:
    """Give what the file lists, by name. The paths are as written, and not to be trusted."""
    if not (file := agent.paths.collections).is_file():
        return {}
    try:
        text = reject_symlink(file).read_text("utf-8-sig")
        listed = msgspec.toml.decode(text, type=_CollectionsFile)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise UsageError(f"{file} cannot be read ({error}); mend it") from None
    check_format(file, listed.format, newest=_FORMAT)
    return {each.name: each for each in listed.collections}


def team_folder(agent: Agent, listed: AddedCollection) -> Path:
    """Give a listed collection's folder. Refuse one that a repository may not choose."""
    if "\0" in listed.path or not _is_the_teams(agent, folder := _resolved(agent, listed)):
        raise UsageError(f"{listed.path!r} is outside the repository, or git ignores it")
    return folder


def share(agent: Agent, collections: Iterable[AddedCollection]) -> bool:
    """List those of some collections that teammates have too. Say whether the file has changed."""
    shared = {
        each.name: replace(each, path=os.path.relpath(each.path, agent.root))
        for each in collections
        if _is_the_teams(agent, Path(each.path))
    }
    return bool(shared) and _save(agent, team_collections(agent) | shared)


def stop_sharing(agent: Agent, removed: AddedCollection) -> bool:
    """Take a collection off the list. Say whether it was there."""
    listed = team_collections(agent).items()
    same = (removed.name, Path(removed.path))
    return _save(agent, {n: each for n, each in listed if (n, _resolved(agent, each)) != same})


def _resolved(agent: Agent, listed: AddedCollection) -> Path:
    return real_path(Path(agent.root, listed.path))


def _is_the_teams(agent: Agent, folder: Path) -> bool:
    checkout = checkout_of(root := Path(agent.root))
    is_own = checkout and checkout.top != real_path(Path.home())  # and not one of dotfiles
    if not folder.is_relative_to(top := checkout.top if checkout and is_own else root):
        return False
    if ".git" in folder.relative_to(top).parts or folder.is_relative_to(agent.data / "agents"):
        return False
    if not folder.is_relative_to(root):
        return bool(tracked_in(folder))
    return folder == top or not is_ignored(folder, top)


def _save(agent: Agent, collections: dict[str, AddedCollection]) -> bool:
    if changed := collections != team_collections(agent):
        tables = [{k: v for k, v in vars(each).items() if v} for each in collections.values()]
        text = tomlkit.dumps({"format": _FORMAT, "collections": tables})
        write_shared(agent.paths, agent.paths.collections, _HEADING + text)
    return changed
