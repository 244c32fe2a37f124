"""Give a project an agent that exists already: from a backup, or from another folder."""

import shutil
from dataclasses import replace
from pathlib import Path

from brain_inject.bank import identity
from brain_inject.bank.agent import Agent
from brain_inject.bank.project_files import checked_root
from brain_inject.bank.registry import Registry, read_agents
from brain_inject.errors import UsageError
from brain_inject.system.daemon_lock import stop_daemon
from brain_inject.system.files import real_path
from brain_inject.system.git import checkout_of, repository_of
from brain_inject.system.home import Home


def restore_agent(home: Home, folder: Path, backup: Path) -> None:
    """Register, for a folder, the agent whose private folder, or a copy of it, `backup` is."""
    root, file = checked_root(folder), backup / "agent.json"
    saved = list(read_agents(file).values()) if file.is_file() else []
    if len(saved) != 1 or not saved[0].id.isalnum():
        raise UsageError(f"{backup} is not an agent's private folder, which holds agent.json")
    agent = replace(saved[0], data=real_path(home.data))
    with Registry(home).editing() as agents:
        if real_path(backup) != agent.paths.private:
            _check_nothing_is_lost(agent)
            stop_daemon(home)
            _copy_back(backup, agent.paths.private)
        taken = {name for each in agents.values() if each.id != agent.id for name in each.letta}
        letta = tuple(name for name in agent.letta if name not in taken)
        for other in identity.claimed_by(root, checkout_of(root), agents):
            identity.unmark(replace(other, root=str(root)))
        agents[agent.id] = agent = replace(agent.moved_to(root).with_own_sessions(), letta=letta)
        identity.write_id(agent, agents)


def possible_predecessors(registry: Registry, root: Path) -> list[Agent]:
    """Give the agents that a person may have meant to go on with, in a folder that has none.

    One worked at this path, or in the folder that this is a copy of, or in a package of this
    repository whose bank has been taken away, as when a teammate has renamed it.
    """
    agents = registry.agents()
    claimed = identity.claimed_by(root, checkout_of(root), agents)
    return [
        each
        for each in agents.values()
        if each.paths.record.exists()
        if each.root == str(root) or each in claimed or _has_lost_its_bank(each, root)
    ]


def _has_lost_its_bank(agent: Agent, near: Path) -> bool:
    return not agent.paths.format.exists() and repository_of(Path(agent.root)) == repository_of(
        near
    )


def _check_nothing_is_lost(agent: Agent) -> None:
    paths = agent.paths
    data = (paths.store, paths.feedback, paths.sidecar, paths.private_fragments, paths.learning)
    if any(map(Path.exists, (*data, paths.sessions, paths.forgotten, paths.private_forgotten))):
        raise UsageError(
            f"{paths.private} is still there; restore that folder, or move it away first"
        )


def _copy_back(backup: Path, private: Path) -> None:
    partial = private.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    shutil.copytree(backup, partial).chmod(0o700)
    shutil.rmtree(private, ignore_errors=True)
    partial.rename(private)
