"""Say which agent a project's folder belongs to.

In a repository the id is kept in git's own folder, which `git clean` and a change of branch leave
alone, which moves with the project, and which a clone does not get. Elsewhere `.brain/id` tells.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.paths import ProjectPaths
from brain_inject.bank.project_files import EXCLUDED, make_project_files
from brain_inject.system.files import first_line, real_path, replace_file
from brain_inject.system.git import Checkout, checkout_of, is_tracked
from brain_inject.system.git_exclude import exclude


def agent_at(root: Path, checkout: Checkout | None, agents: Mapping[str, Agent]) -> Agent | None:
    """Give the agent of one folder. A copy of a project that is still in its place has none."""
    claimed = claimed_by(root, checkout, agents)
    if here := next((each for each in claimed if is_at(each, root)), None):
        return here
    for each in claimed:
        if not is_in_place(each) or _is_other_checkout(root, checkout, Path(each.root)):
            return each
    return None


def _is_other_checkout(root: Path, checkout: Checkout | None, theirs: Path) -> bool:
    """Say whether two folders are the same one in two checkouts of a repository.

    A `.git` file that merely points at a repository does not count.
    """
    other = checkout_of(theirs)
    if not (checkout and other and checkout.common_dir == other.common_dir):
        return False
    is_real = checkout.is_worktree or checkout.git_dir == checkout.top / ".git"
    return is_real and root.relative_to(checkout.top) == theirs.relative_to(other.top)


def copied_from(root: Path, agents: Mapping[str, Agent]) -> Agent | None:
    """Give the agent of the project that a folder is a whole copy of, with its git folder."""
    checkout = checkout_of(root)
    for each in claimed_by(root, checkout, agents):
        has_own_git = checkout and checkout.git_dir == checkout.top / ".git"
        is_whole = has_own_git and is_marked(each.id, root, checkout)
        if is_whole or not (checkout or checkout_of(Path(each.root))):
            return each
    return None


def claimed_by(root: Path, checkout: Checkout | None, agents: Mapping[str, Agent]) -> list[Agent]:
    """Give the registered agents whose id a folder has, the likeliest first."""
    marked = [first_line(each) for each in _markers(root, checkout)]
    found = [agents[each] for each in marked if each in agents]
    file = ProjectPaths(root).id
    written = agents.get(first_line(file))
    if written and written not in found and not _came_with_clone(file, written):
        found.append(written)
    if checkout and checkout.is_worktree and not found:
        main = checkout.in_main(root)
        return [each for each in claimed_by(main, checkout_of(main), agents) if is_at(each, main)]
    return found


def has_id(root: Path, checkout: Checkout | None) -> bool:
    """Say whether a folder has any id, known or not."""
    return any(map(first_line, (ProjectPaths(root).id, *_markers(root, checkout))))


def is_at(agent: Agent, root: Path) -> bool:
    """Say whether an agent is registered at a folder, in any letter case that the disk takes."""
    with suppress(OSError):
        here = agent.root == str(root)
        return here or (root.samefile(agent.root) and os.path.realpath(agent.root) == agent.root)
    return False


def is_in_place(agent: Agent) -> bool:
    """Say whether a project is still at its registered root. A link left there does not count."""
    root = Path(agent.root)
    with suppress(OSError):
        is_there = root.is_dir() and real_path(root) == root
        return is_there and bool(claimed_by(root, checkout_of(root), {agent.id: agent}))
    return False


def is_marked(agent_id: str, root: Path, checkout: Checkout | None) -> bool:
    """Say whether git's own folder names the agent for a folder."""
    return agent_id in map(first_line, _markers(root, checkout))


def mark(agent: Agent, agents: Mapping[str, Agent]) -> None:
    """Write an agent's id into git's own folder, and have git ignore what is not the team's."""
    root = Path(agent.root)
    if (checkout := checkout_of(root)) and checkout.is_sound:
        exclude(root, EXCLUDED)
        *_, marker = markers = list(_markers(root, checkout))
        if checkout.is_worktree and _others_in_repository(agent, checkout, agents):
            marker = markers[0]  # an earlier release gave this worktree an agent of its own
        replace_file(marker, f"{agent.id}\n".encode())


def write_id(agent: Agent, agents: Mapping[str, Agent]) -> None:
    """Make a project's `.brain` if it is missing, and name the agent there and to git."""
    mark(agent, agents)
    make_project_files(Path(agent.root))
    if not is_tracked(agent.paths.id):  # a teammate's, committed by mistake
        replace_file(agent.paths.id, f"{agent.id}\n".encode())


def unmark(agent: Agent) -> None:
    """Remove an agent's id from its project."""
    root = Path(agent.root)
    for file in (agent.paths.id, *_markers(root, checkout_of(root))):
        if first_line(file) == agent.id:
            file.unlink()


def unmark_package(before: Agent, now: Agent) -> None:
    """Remove the id from where a package was, or the next folder of that name would get it."""
    old, new = (Path(each.root) for each in (before, now))
    for file in set(_markers(old, checkout_of(old))) - set(_markers(new, checkout_of(new))):
        if first_line(file) == now.id:
            file.unlink()


def _came_with_clone(id_file: Path, agent: Agent) -> bool:
    """A committed id is in every clone, so it counts only until its bank has been upgraded."""
    return agent.paths.record.exists() and is_tracked(id_file)


def _others_in_repository(agent: Agent, checkout: Checkout, agents: Mapping[str, Agent]) -> bool:
    main, others = checkout.in_main(Path(agent.root)), dict(agents)
    others.pop(agent.id, None)
    *_, shared = _markers(Path(agent.root), checkout)
    return first_line(shared) in others or bool(claimed_by(main, checkout_of(main), others))


def _markers(root: Path, checkout: Checkout | None) -> Iterator[Path]:
    """Give the files that may hold the id: a worktree's own, and then the repository's."""
    if checkout:
        for folder in dict.fromkeys((checkout.git_dir, checkout.common_dir)):
            yield Path(folder, "brain-inject", *root.parts[len(checkout.top.parts) :], ".id")
