"""Find git's checkouts and worktrees by reading its files, and ask it about their history."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from brain_inject.system.files import first_line, real_path

_GIT = ("git", "-c", "protocol.allow=never", "-c", "core.fsmonitor=false")
"""A partial clone must not fetch what it lacks, and a repository's settings must start nothing."""
_GIT_TIMEOUT_S = 60


def folders_above(folder: Path) -> Iterator[Path]:
    """Give a folder and its parents, nearest first, within its repository.

    A worktree's folders are followed by the same folders in the main checkout.
    """
    ancestry = [folder, *folder.parents]
    for depth, current in enumerate(ancestry):
        yield current
        if (current / ".git").exists():
            if main := _main_checkout(current):
                yield from (main / below.relative_to(current) for below in ancestry[: depth + 1])
            return


def repository_of(folder: Path) -> Path:
    """Give the top of a folder's main checkout, or the folder itself if it is in none."""
    top = next((path for path in (folder, *folder.parents) if (path / ".git").exists()), folder)
    return _main_checkout(top) or top


def in_main_checkout(path: Path) -> Path:
    """Give the main checkout's counterpart of a path in a worktree. Any other path stays."""
    top = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    return main / path.relative_to(top) if top and (main := _main_checkout(top)) else path


def worktrees_of(repository: Path) -> list[Path]:
    """Give a main checkout's other worktrees. Git may name them by relative paths."""
    pointers = repository.glob(".git/worktrees/*/gitdir")
    return [real_path(pointer.parent / first_line(pointer)).parent for pointer in pointers]


def is_in_repository(folder: Path) -> bool:
    """Say whether git could know a folder."""
    return any(os.path.lexists(each / ".git") for each in (folder, *folder.parents))


def run_git(folder: Path, *arguments: str) -> str:
    """Run git on a folder's own repository, whichever the daemon's starter was working in."""
    environment = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.run(
        [*_GIT, *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_GIT_TIMEOUT_S,
        check=True,
    ).stdout


def _main_checkout(worktree: Path) -> Path | None:
    """Give a worktree's main checkout, but only if that repository points back to the worktree."""
    link = first_line(worktree / ".git").removeprefix("gitdir: ")
    git_dir = worktree / link
    if not link or real_path(git_dir / first_line(git_dir / "gitdir")) != worktree / ".git":
        return None
    common_dir = real_path(git_dir / first_line(git_dir / "commondir"))
    return common_dir.parent if real_path(git_dir).parent == common_dir / "worktrees" else None
