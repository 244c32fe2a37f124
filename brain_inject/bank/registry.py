"""The list of this user's agents, and which of them a folder belongs to."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path

import msgspec

from brain_inject.bank import identity
from brain_inject.bank.agent import Agent, AgentRecord
from brain_inject.bank.notices import leave_notice
from brain_inject.bank.paths import ProjectPaths, make_private_folder
from brain_inject.bank.project_files import check_bank_format, checked_root
from brain_inject.errors import NoBankError, UsageError
from brain_inject.system.daemon_lock import daemon_pid, stop_daemon
from brain_inject.system.files import check_utf8, is_read_only, real_path, replace_file, true_path
from brain_inject.system.formats import decode_record
from brain_inject.system.git import Checkout, checkout_of
from brain_inject.system.home import Home

_FORMAT = 1


@dataclass(frozen=True)
class _RegistryFile:
    format: int
    agents: tuple[AgentRecord, ...] = ()


class Registry:
    """The agents that this user has registered. A `.brain` that is not listed does nothing."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.file = home.data / "agents.json"

    def agents(self) -> dict[str, Agent]:
        """Give every registered agent by its id."""
        try:
            return read_agents(self.file)
        except FileNotFoundError:
            return {}

    def find(self, folder: Path) -> Agent:
        """Give the agent of a project, of one of its subfolders or of one of its worktrees.

        This also follows a project that has moved, and upgrades a bank of an earlier release.
        """
        if not (found := self._locate(real_path(folder))):
            raise NoBankError(f"{folder} has no bank; run `brain-inject init` in the project")
        return self._open(*found)

    @staticmethod
    def nearest_bank(folder: Path) -> Path | None:
        """Give the nearest project at or above a folder that has a bank, registered or not."""
        folders = _folders_above(folder := real_path(folder), checkout_of(folder))
        banks = map(ProjectPaths, folders)
        return next(
            (b.folder.parent for b in banks if b.fragments.is_dir() or b.format.is_file()), None
        )

    def is_folder_of(self, agent: Agent, folder: str) -> bool:
        """Say whether a conversation that began in a folder was this agent's."""
        with suppress(ValueError):
            found = self._locate(real_path(Path(folder))) if folder else None
            return found is not None and found[0].id == agent.id
        return False

    def without_project(self) -> list[Agent]:
        """Give the agents whose project has been deleted, replaced, or moved and not used since."""
        return [each for each in self.agents().values() if not identity.is_in_place(each)]

    def bound_to(self, letta_agent: str) -> Agent | None:
        """Give the agent whose bank a Letta agent reads, if that bank is still in its place."""
        agent = next((each for each in self.agents().values() if letta_agent in each.letta), None)
        return agent if agent and identity.is_in_place(agent) else None

    def bind(self, letta_agent: str, agent: Agent | None) -> None:
        """Make a Letta agent read this bank and no other, or none at all."""
        with self.editing() as agents:
            for each in agents.values():
                dropped = set() if agent and each.id == agent.id else {letta_agent}
                agents[each.id] = replace(
                    each,
                    letta=tuple(sorted({*each.letta, letta_agent} - dropped)),
                    letta_everywhere=tuple(sorted(set(each.letta_everywhere) - dropped)),
                )

    def set_everywhere(self, agent: Agent, letta_agents: Iterable[str] = (), *, on: bool) -> None:
        """Give an agent the notes that are kept everywhere, or decline them.

        For Letta agents, which are named, declining leaves the bank's other readers as they are.
        """
        if named := set(letta_agents):
            with self.editing() as agents:
                given = set((stored := agents[agent.id]).letta_everywhere)
                given = given | named if on else given - named
                agents[agent.id] = replace(stored, letta_everywhere=tuple(sorted(given)))
        if on:
            agent.paths.declines_everywhere.unlink(missing_ok=True)
        elif not named:
            agent.paths.declines_everywhere.touch()

    def register(self, folder: Path, name: str | None = None) -> Agent:
        """Make a folder's bank and list it.

        A moved project and a worktree have their agent already. A clone or a copy gets a new one.
        """
        root = checked_root(folder)
        check_utf8(name or "")
        root.mkdir(parents=True, exist_ok=True)
        with self.editing() as agents:
            if not (agent := identity.agent_at(root, checkout_of(root), agents)):
                agent = Agent(
                    uuid.uuid4().hex, root.name, str(root), data=real_path(self._home.data)
                )
                make_private_folder(agent.paths.private)
                if original := identity.copied_from(root, agents):
                    from brain_inject.bank.copies import copy_for_duplicate

                    copy_for_duplicate(original, agent)
                agent.paths.is_new.touch()
                identity.write_id(agent, agents)
            agents[agent.id] = agent = replace(agent, name=name or agent.name)
        if not (agent := self._open(agent, root, checkout_of(root))).main_root:
            identity.write_id(agent, agents)
        return agent

    @contextmanager
    def editing(self) -> Iterator[dict[str, Agent]]:
        """Yield the agents by id, under a lock, and save any changes to them."""
        from filelock import FileLock  # a search does not pay for this import

        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")):
            agents = dict(before := self.agents())
            yield agents
            _write_record(self.file, *agents.values())
            for each in agents.values():
                if each != before.get(each.id) and each.paths.record.exists():
                    _write_record(each.paths.record, each)

    def _locate(self, folder: Path) -> tuple[Agent, Path, Checkout | None] | None:
        """Give a folder's agent as it is registered, and the project's root in this checkout."""
        agents, checkout = self.agents(), checkout_of(folder)
        for path in _folders_above(folder, checkout):
            if agent := identity.agent_at(path, checkout, agents):
                return agent, path, checkout
            if identity.has_id(path, checkout):
                break
            if any(each.root == str(path) for each in agents.values()):
                _check_access(ProjectPaths(path))
        return None

    def _open(self, agent: Agent, root: Path, checkout: Checkout | None) -> Agent:
        check_bank_format(ProjectPaths(root))
        is_here = identity.is_at(agent, root)
        has_moved = not (is_here or identity.is_in_place(agent))
        if has_moved or not agent.paths.record.exists():
            agent = self._settle(agent, true_path(root) if has_moved else Path(agent.root))
        elif is_here and checkout and not identity.is_marked(agent.id, root, checkout):
            with suppress(OSError):  # the project has become a repository since
                identity.mark(agent, self.agents())
        if agent.paths.declines_everywhere.exists():
            agent = replace(agent, everywhere=False)
        return agent if is_here or has_moved else _seen_from(root, agent)

    def _settle(self, agent: Agent, root: Path) -> Agent:
        """Register an agent at its root, with its private data out of the project."""
        from brain_inject.bank.migration import move_private_data

        if is_read_only(self.file.parent):  # as in a sandbox; the next hook does this
            return agent.moved_to(root)
        with self.editing() as agents:
            before = agents.get(agent.id, agent)
            agents[agent.id] = agent = before.moved_to(root).with_own_sessions()
            _prepare_private_folder(before, agent)
            with suppress(OSError):  # `.brain/id` still tells
                identity.mark(agent, agents)
                if before.root != agent.root:
                    identity.unmark_package(before, agent)
            if not agent.paths.record.exists():
                if not (agent.paths.is_new.exists() or daemon_pid(self._home) == os.getpid()):
                    stop_daemon(self._home)  # it may be of the release that wrote to `.brain`
                move_private_data(agent)
                _write_record(self.file, *agents.values())
                _write_record(agent.paths.record, agent)
                agent.paths.is_new.unlink(missing_ok=True)
        return agent


def _prepare_private_folder(before: Agent, agent: Agent) -> None:
    """Make the folder if need be, and leave word of what the person may not expect."""
    root, private = Path(agent.root), agent.paths.private
    was_lost = not private.exists() and identity.is_marked(agent.id, root, checkout_of(root))
    make_private_folder(private)
    if was_lost:
        line = f"brain-inject has lost {private}; `init --restore BACKUP` puts a copy back."
        leave_notice(agent, "lost", line)
    if before.root != agent.root:
        line = f"brain-inject has followed {agent.name} from {before.root} to {agent.root}."
        leave_notice(agent, "moved", line)


def _seen_from(root: Path, agent: Agent) -> Agent:
    """Give an agent as a worktree sees it: with that checkout's own collections, if it has them."""
    moved = agent.moved_to(root).collections
    collections = tuple(
        own if Path(own.path).is_dir() else main
        for own, main in zip(moved, agent.collections, strict=True)
    )
    return replace(agent, root=str(root), main_root=agent.root, collections=collections)


def _folders_above(folder: Path, checkout: Checkout | None) -> list[Path]:
    """Give a folder and its parents, nearest first, within its checkout."""
    ancestry = [folder, *folder.parents]
    return ancestry[: ancestry.index(checkout.top) + 1] if checkout else ancestry


def read_agents(file: Path) -> dict[str, Agent]:
    """Give the agents of the registry's file, or of a private folder's, by id."""
    return dict(_decode(file.read_bytes(), file))


def _write_record(file: Path, *agents: Agent) -> None:
    names = [each.name for each in fields(AgentRecord)]
    records = tuple(AgentRecord(**{name: getattr(a, name) for name in names}) for a in agents)
    replace_file(file, msgspec.json.format(msgspec.json.encode(_RegistryFile(_FORMAT, records))))


@lru_cache(1)
def _decode(content: bytes, file: Path) -> dict[str, Agent]:
    record = decode_record(file, content, _RegistryFile, newest=_FORMAT)
    return {each.id: Agent(**vars(each), data=real_path(file.parent)) for each in record.agents}


def _check_access(paths: ProjectPaths) -> None:
    """Raise if we may not read a bank, so that it is not mistaken for a missing one."""
    try:
        os.close(os.open(paths.id, os.O_RDONLY))
    except PermissionError as error:
        raise UsageError(
            f"cannot read {paths.folder} ({error.strerror}); on macOS, run `brain-inject daemon"
            " stop`, and then `daemon start` in a terminal that may open that folder"
        ) from None
    except OSError:
        return
