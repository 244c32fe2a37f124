"""Add folders to an agent's memory, and take them out. Their files are only ever read."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from brain_inject.bank.agent import ALL, OWN, AddedCollection, Agent
from brain_inject.bank.paths import BANK_FOLDER
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import bank_settings
from brain_inject.bank.team_collections import team_collections, team_folder
from brain_inject.errors import UsageError
from brain_inject.system.files import check_utf8, true_path
from brain_inject.system.home import Home
from fragments_indexer import Collection, IndexerError, composed

_NAME = re.compile(r"\w[\w.-]{0,63}")


def add_collection(
    home: Home,
    agent: Agent,
    folder: Path,
    name: str | None = None,
    tier: str | None = None,
    glob: str | None = None,
) -> AddedCollection:
    """Register a folder. Adding it again changes only the tier or glob that is given."""
    given = folder = _resolve_folder(folder)
    if name is None:
        name = re.sub(r"[^\w.-]+", "-", composed(folder.name)).strip(".-")[:64]
    _check_name(name, "--name", reserved=(OWN, ALL))
    _check_name(name if tier is None else tier, "--tier", reserved=(ALL,))
    _check_readable(Collection(name, folder, glob))
    with Registry(home).editing() as agents:
        _check_outside_banks(folder, agent, agents.values())
        stored = agents[agent.id]
        if folder.is_relative_to(agent.root):  # which may be a worktree's
            folder = stored.root / folder.relative_to(agent.root)
        known = {each.name: each for each in stored.collections}
        old = known.get(name, AddedCollection(name, str(folder), name))
        new = replace(old, tier=tier or old.tier, glob=old.glob if glob is None else glob or None)
        if old.path != str(folder) and Path(old.path).is_dir():
            raise UsageError(f"the collection {name!r} is {old.path}; choose another --name")
        known[name] = new = replace(new, path=str(folder))
        for other in known.values():
            if other is not new and (other.path, other.glob) == (new.path, new.glob):
                raise UsageError(f"{folder} is the collection {other.name!r} already")
        agents[agent.id] = _with_collections(home, stored, known.values())
    return replace(new, path=str(given))


def join_team_collections(home: Home, agent: Agent) -> list[str]:
    """Add the collections that the team lists. Give a line for each that is refused."""
    refused = []
    for each in missing_team_collections(agent):
        try:
            add_collection(home, agent, team_folder(agent, each), each.name, each.tier, each.glob)
        except (UsageError, OSError) as error:
            refused.append(f"{agent.paths.collections} lists {each.name!r} in vain: {error}")
    return refused


def missing_team_collections(agent: Agent) -> list[AddedCollection]:
    """Give the collections that the team lists, and that this agent lacks."""
    present = {each.name for each in agent.collections if Path(each.path).is_dir()}
    return [each for name, each in team_collections(agent).items() if name not in present]


def remove_collection(home: Home, agent: Agent, name: str) -> AddedCollection:
    """Unregister a folder."""
    with Registry(home).editing() as agents:
        known = {each.name: each for each in agents[agent.id].collections}
        if name == OWN:
            raise UsageError(f"{OWN!r} is the bank itself; `brain-inject forget` removes a note")
        if name not in known:
            raise UsageError(
                f"there is no collection {name!r}; `brain-inject collection list` names them"
            )
        removed = known.pop(name)
        agents[agent.id] = _with_collections(home, agents[agent.id], known.values())
    return next((each for each in agent.collections if each.name == name), removed)


def _with_collections(home: Home, agent: Agent, collections: Iterable[AddedCollection]) -> Agent:
    """Give the agent with these collections. Refuse to empty a tier that passive recall reads."""
    changed = replace(agent, collections=tuple(collections))
    lost = {c.tier for c in agent.collections} - {OWN, *(c.tier for c in changed.collections)}
    if lost and (needed := lost.intersection(bank_settings(home, agent).tiers)):
        raise UsageError(
            f"passive recall reads the tier {needed.pop()!r}, which this would leave empty;"
            " take it out of the setting `tiers` first"
        )
    return changed


def _resolve_folder(folder: Path) -> Path:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise UsageError(f"{folder} {problem}; give a folder that holds notes")
    folder = true_path(folder)
    if folder == folder.parent:
        raise UsageError(f"{folder} is the whole file system; give a folder that holds notes")
    check_utf8(folder)
    return folder


def _check_name(name: str, flag: str, reserved: Iterable[str]) -> None:
    if name in reserved:
        raise UsageError(f"the name {name!r} is reserved; choose another {flag}")
    if not _NAME.fullmatch(name):
        raise UsageError(f"{flag} must be up to 64 letters, digits, `.`, `-` or `_`, not {name!r}")


def _check_readable(collection: Collection) -> None:
    """Refuse an unreadable folder, glob or ignore file, which would halt the bank's indexing."""
    glob = collection.glob or ""
    if "{" in glob or not glob.isprintable():
        raise UsageError(f"the glob {glob!r} is not understood; write it as `*.md,docs/*.txt`")
    try:
        GitIgnoreSpec.from_lines(glob.split(","))
        next(collection.folder.iterdir(), None)
        collection.ignored()
    except (ValueError, re.error):
        raise UsageError(f"the glob {glob!r} is not valid; write it as in .gitignore") from None
    except IndexerError as error:
        raise UsageError(str(error)) from None


def _check_outside_banks(folder: Path, agent: Agent, agents: Iterable[Agent]) -> None:
    if any(map(folder.is_relative_to, (agent.paths.folder, *agent.notes.folders))):
        raise UsageError(f"{folder} is in this bank already; --bucket searches one of its folders")
    for private in (agent.paths.private.parent, agent.paths.everywhere):
        way_down = private.relative_to(folder).parts if private.is_relative_to(folder) else (".",)
        if folder.is_relative_to(private) or not any(part.startswith(".") for part in way_down):
            raise UsageError(
                f"{folder} holds private notes, and an agent reads only its own;"
                " choose another folder"
            )
    if BANK_FOLDER in folder.parts:
        raise UsageError(
            f"{folder} is in another agent's bank, and an agent reads only its own;"
            " copy the notes that it should have"
        )
    for other in agents:
        if (
            other.id != agent.id
            and other.paths.folder.is_relative_to(folder)
            and other.paths.folder.exists()
        ):
            raise UsageError(
                f"{folder} holds the bank of {other.name}, and an agent reads only its own;"
                " choose a narrower folder"
            )
