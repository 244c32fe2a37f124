"""Where an agent's indexes are. They hold the text of its notes, and can always be rebuilt."""

import hashlib
import os
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.system.git import checkout_of, repository_of, worktrees_of
from brain_inject.system.home import Home


def index_folder(home: Home, agent: Agent) -> Path:
    """Give the folder of an index of notes. Each set of notes that an agent may read has one."""
    name = agent.id
    if agent.main_root:
        name += f"-{_short_hash(agent.root)}"
    if not agent.everywhere and agent.paths.everywhere.exists():
        name += "-local"
    return home.cache / "indexes" / name


def entries_folder(home: Home, agent_id: str) -> Path:
    """Give the folder of the index of an agent's store."""
    return home.cache / "entries" / agent_id


def caches_of(home: Home, agent_id: str = "") -> list[Path]:
    """Give all the index folders of one agent, or of all."""
    folders = [*home.cache.glob("indexes/*"), *home.cache.glob("entries/*")]
    return [each for each in folders if agent_id in ("", each.name.partition("-")[0])]


def names_in_use(agent: Agent) -> set[str]:
    """Give the names that the index folders of an agent's present checkouts may have."""
    names = {agent.id}
    if checkout := checkout_of(root := Path(agent.root)):
        for top in (repository_of(root), *worktrees_of(checkout)):
            if top.is_dir():
                names.add(f"{agent.id}-{_short_hash(str(top / root.relative_to(checkout.top)))}")
    return names | {f"{name}-local" for name in names}


def _short_hash(root: str) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
