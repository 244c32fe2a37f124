"""Find git's checkouts and worktrees by reading its files, and ask it about their history."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain_inject.system.files import first_line, real_path

_GIT = ("git", "-c", "protocol.allow=never", "-c", "core.fsmonitor=false")
"""A partial clone must not fetch what it lacks, and a repository's settings must start nothing."""
_GIT_TIMEOUT_S = 60


@dataclass(frozen=True, slots=True)
class Checkout:
    """A work tree, and the folders in which git keeps what no command cleans or clones."""

    top: Path
    git_dir: Path
    common_dir: Path
    """Shared by all the worktrees of a repository."""

    @property
    def is_worktree(self) -> bool:
        """Whether `git worktree add` made it."""
        return self.git_dir != self.common_dir

    @property
    def is_sound(self) -> bool:
        """Whether `.git` leads to a repository, and is not just anything of that name."""
        return os.path.lexists(self.common_dir / "HEAD")

    def in_main(self, path: Path) -> Path:
        """Give the main checkout's counterpart of a path."""
        return self.common_dir.parent / path.relative_to(self.top) if self.is_worktree else path


def checkout_of(folder: Path) -> Checkout | None:
    """Give the checkout that a folder is in. A worktree counts only if its repository agrees."""
    top = next((path for path in (folder, *folder.parents) if (path / ".git").exists()), None)
    if top is None:
        return None
    if link := first_line(top / ".git").removeprefix("gitdir: "):
        git_dir = real_path(top / link)
        common_dir = real_path(git_dir / first_line(git_dir / "commondir"))
        points_back = real_path(git_dir / first_line(git_dir / "gitdir")) == top / ".git"
        if git_dir == common_dir or (points_back and git_dir.parent == common_dir / "worktrees"):
            return Checkout(top, git_dir, common_dir)
    return Checkout(top, git_dir := real_path(top / ".git"), git_dir)


def repository_of(folder: Path) -> Path:
    """Give the top of a folder's main checkout, or the folder itself if it is in none."""
    checkout = checkout_of(folder)
    return checkout.in_main(checkout.top) if checkout else folder


def in_main_checkout(path: Path) -> Path:
    """Give the main checkout's counterpart of a path in a worktree. Any other path stays."""
    checkout = checkout_of(path)
    return checkout.in_main(path) if checkout else path


def worktrees_of(checkout: Checkout | None) -> list[Path]:
    """Give a repository's worktrees. Git may name them by relative paths."""
    pointers = checkout.common_dir.glob("worktrees/*/gitdir") if checkout else ()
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


def ask_git(folder: Path, *arguments: str) -> str:
    """Give git's output, or "" if there is no git, no repository, or the answer is no."""
    with suppress(OSError, subprocess.SubprocessError):
        return run_git(folder, *arguments) if is_in_repository(folder) else ""
    return ""


def tracked_in(folder: Path) -> set[str]:
    """Give the paths below a folder that git tracks. The folder need not exist."""
    above = next(each for each in (folder, *folder.parents) if each.is_dir())
    below = folder.relative_to(above)
    listed = ask_git(above, "--literal-pathspecs", "ls-files", "-z", "--", str(below))
    return {str(Path(path).relative_to(below)) for path in listed.split("\0") if path}


def is_tracked(file: Path) -> bool:
    """Say whether git tracks a file."""
    return bool(ask_git(file.parent, "--literal-pathspecs", "ls-files", "--", file.name))


def is_ignored(path: Path, inside: Path) -> bool:
    """Say whether git ignores a path that lies inside a folder. The path need not exist."""
    return bool(ask_git(inside, "check-ignore", "--", f"./{path.relative_to(inside)}"))


def is_on_a_branch(path: Path, inside: Path) -> bool:
    """Say whether any local branch has a file or a folder, which need not be there now."""
    branches = ask_git(inside, "for-each-ref", "--format=%(objectname):", "refs/heads").split()
    name = f"./{os.path.relpath(path, inside)}"
    return any(ask_git(inside, "rev-parse", "--verify", each + name) for each in set(branches))
