"""The list of this user's banks, and which of them a folder belongs to."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.bank.paths import BankPaths
from brain_inject.errors import NoBankError, UsageError
from brain_inject.system.files import check_utf8, first_line, real_path, replace_file, true_path
from brain_inject.system.formats import check_format, decode_record
from brain_inject.system.git import folders_above
from brain_inject.system.home import Home

_REGISTRY_FORMAT = 1
_BANK_FORMAT = 1
"""The format of `.brain`'s layout and fragments. A bank without a `format` file has format 1."""
_GITIGNORE = """\
# Fragments and settings are fit for git. The rest belongs to this machine.
/*
!/.gitignore
!/config.toml
!/format
!/fragments
"""


@dataclass(frozen=True)
class _RegistryFile:
    format: int
    agents: tuple[Agent, ...] = ()


class Registry:
    """The banks that this user has registered. A `.brain` that is not listed does nothing."""

    def __init__(self, home: Home) -> None:
        self.file = home.data / "agents.json"

    def agents(self) -> dict[str, Agent]:
        """Give every registered agent by its root."""
        try:
            return dict(_decode(self.file.read_bytes(), self.file))
        except FileNotFoundError:
            return {}

    def find(self, folder: Path) -> Agent:
        """Give the agent of a project, of one of its subfolders or of one of its worktrees."""
        agents = self.agents()
        for path in folders_above(real_path(folder)):
            if agent_id := _read_agent_id(path):
                agent = agents.get(str(path)) or agents.get(str(true_path(path)))
                if agent and agent.id == agent_id:
                    _check_bank_format(agent.paths)
                    return agent
                break
            if str(path) in agents:
                _check_access(BankPaths(path))
        raise NoBankError(f"{folder} has no bank; run `brain-inject init` in the project")

    @staticmethod
    def nearest_bank(folder: Path) -> Path | None:
        """Give the nearest project at or above a folder that has a bank, registered or not."""
        folders = folders_above(real_path(folder))
        return next((path for path in folders if BankPaths(path).fragments.is_dir()), None)

    def moved_from(self, root: Path) -> Agent | None:
        """Give the agent whose bank has moved to `root` from where it is registered, if any."""
        known = next((a for a in self.agents().values() if a.id == _read_agent_id(root)), None)
        return known if known and not _is_in_place(known) else None

    def is_folder_of(self, agent: Agent, folder: str) -> bool:
        """Say whether a conversation that began in a folder was this agent's."""
        with suppress(NoBankError, ValueError):
            return bool(folder) and self.find(Path(folder)).id == agent.id
        return False

    def bound_to(self, letta_agent: str) -> Agent | None:
        """Give the agent whose bank a Letta agent reads, if that bank is still in its place."""
        agent = next((each for each in self.agents().values() if letta_agent in each.letta), None)
        return agent if agent and _is_in_place(agent) else None

    def bind(self, letta_agent: str, agent: Agent | None) -> None:
        """Make a Letta agent read this bank and no other, or none at all."""
        with self.editing() as agents:
            for root, each in agents.items():
                added = {letta_agent} if agent and each.id == agent.id else set()
                bound = set(each.letta) - {letta_agent} | added
                agents[root] = replace(each, letta=tuple(sorted(bound)))

    def register(self, folder: Path, name: str | None = None) -> Agent:
        """Make a folder's bank and list it. A moved bank keeps its agent; a copy gets a new one."""
        check_utf8(root := true_path(folder))
        check_utf8(name or "")
        paths = BankPaths(root)
        for path in (paths.folder, paths.fragments, paths.id, paths.format, paths.gitignore):
            if path.is_symlink():
                raise UsageError(
                    f"{path} is a link, but a bank must be its agent's own; copy it in"
                )
        _check_bank_format(paths)
        paths.fragments.mkdir(parents=True, exist_ok=True)
        if not paths.format.exists():
            replace_file(paths.format, f"{_BANK_FORMAT}\n".encode())
        if not paths.gitignore.exists():
            paths.gitignore.write_text(_GITIGNORE)
        with self.editing() as agents:
            known = next((a for a in agents.values() if a.id == _read_agent_id(root)), None)
            if known and (known.root == str(root) or not _is_in_place(known)):
                agent = replace(agents.pop(known.root).moved_to(root), name=name or known.name)
            else:
                agent = Agent(uuid.uuid4().hex, name or root.name, str(root))
                replace_file(paths.id, f"{agent.id}\n".encode())
            agents[agent.root] = agent
        return agent

    @contextmanager
    def editing(self) -> Iterator[dict[str, Agent]]:
        """Yield the agents by root, under a lock, and save any changes to them."""
        from filelock import FileLock  # a search does not pay for this import

        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")):
            agents = self.agents()
            yield agents
            record = msgspec.json.encode(_RegistryFile(_REGISTRY_FORMAT, tuple(agents.values())))
            replace_file(self.file, msgspec.json.format(record))


@lru_cache(1)
def _decode(content: bytes, file: Path) -> dict[str, Agent]:
    record = decode_record(file, content, _RegistryFile, newest=_REGISTRY_FORMAT)
    return {agent.root: agent for agent in record.agents}


def _check_access(paths: BankPaths) -> None:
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


def _check_bank_format(paths: BankPaths) -> None:
    version = first_line(paths.format).removeprefix("\ufeff") or "1"
    if not (version.isascii() and version.isdecimal()):
        raise UsageError(
            f"{paths.format} should hold only the bank's format, such as {_BANK_FORMAT}"
        )
    check_format(paths.folder, int(version), newest=_BANK_FORMAT)


def _is_in_place(agent: Agent) -> bool:
    """Say whether a bank is still at its registered root. A link left there does not count."""
    root = agent.root
    return _read_agent_id(Path(root)) == agent.id and os.path.realpath(root) == root


def _read_agent_id(root: Path) -> str:
    return first_line(BankPaths(root).id)
