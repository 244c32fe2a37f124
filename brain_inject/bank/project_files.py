"""Make and check the files of a project's `.brain`, which its team shares."""

from pathlib import Path

from brain_inject.bank.paths import BANK_FOLDER, ProjectPaths
from brain_inject.errors import UsageError
from brain_inject.system.files import check_utf8, first_line, replace_file, true_path
from brain_inject.system.formats import check_format
from brain_inject.system.git import checkout_of, is_on_a_branch

_BANK_FORMAT = 1
"""The format of `.brain`'s layout and fragments. A bank without a `format` file has format 1."""
SHARED = (".gitignore", "README.md", "collections.toml", "config.toml", "format", "fragments")
EXCLUDED = (f"{BANK_FOLDER}/*", *(f"!{BANK_FOLDER}/{name}" for name in SHARED))
"""The patterns of `.brain/.gitignore`, for the branches that lack that file."""
_GITIGNORE = "# Fragments and settings are fit for git. The rest belongs to this machine.\n/*\n"
_README = """\
# Notes for this project's AI agents

The Markdown files in `fragments/` are the team's notes. brain-inject shows an agent the few that
matter, at the moment when they do. Edit and review them like any other file.

To join, install brain-inject, and run this in the folder that holds `.brain`:

    brain-inject init

Until then, nothing here has any effect on your machine.
"""


def check_bank_format(paths: ProjectPaths) -> None:
    """Refuse a bank that a later release wrote."""
    version = first_line(paths.format).removeprefix("\ufeff") or "1"
    if not (version.isascii() and version.isdecimal()):
        raise UsageError(
            f"{paths.format} should hold only the bank's format, such as {_BANK_FORMAT}"
        )
    check_format(paths.folder, int(version), newest=_BANK_FORMAT)


def check_no_links(paths: ProjectPaths) -> None:
    """Refuse a bank whose files lead elsewhere."""
    for path in (paths.folder, paths.id, *(paths.folder / name for name in SHARED)):
        if path.is_symlink() and path != paths.settings:
            raise UsageError(f"{path} is a link, but a bank must be its agent's own; copy it in")


def checked_root(folder: Path) -> Path:
    """Resolve a folder that is to have a bank, and refuse one that cannot."""
    check_utf8(root := true_path(folder))
    check_no_links(ProjectPaths(root))
    check_bank_format(ProjectPaths(root))
    checkout = checkout_of(root)
    if checkout and not checkout.is_worktree and "/worktrees/" in first_line(checkout.top / ".git"):
        raise UsageError(
            f"{checkout.top} is a worktree that has lost its repository, as after a move;"
            " run `git worktree repair` in whichever of the two has moved"
        )
    return root


def make_project_files(root: Path) -> None:
    """Write the files that are missing.

    Not if another branch has them, since git refuses to check a branch out over untracked files.
    """
    paths = ProjectPaths(root)
    paths.fragments.mkdir(parents=True, exist_ok=True)
    if paths.format.exists() and paths.gitignore.exists():
        return
    if is_on_a_branch(paths.format, root):
        return
    gitignore = _GITIGNORE + "".join(f"!/{name}\n" for name in SHARED)
    texts = {paths.format: f"{_BANK_FORMAT}\n", paths.gitignore: gitignore, paths.readme: _README}
    for file, text in texts.items():
        if not file.exists():
            replace_file(file, text.encode())


def add_readme(paths: ProjectPaths) -> None:
    """Give a bank of an earlier release the file that tells teammates how to join."""
    if paths.format.exists() and not paths.readme.exists():
        write_shared(paths, paths.readme, _README)


def write_shared(paths: ProjectPaths, file: Path, text: str) -> None:
    """Write a file for the team, and name it in a `.gitignore` that is older than such files."""
    check_no_links(paths)
    replace_file(file, text.encode())
    lines = paths.gitignore.read_bytes().splitlines() if paths.gitignore.exists() else []
    if b"/*" in lines and (line := f"!/{file.name}".encode()) not in lines:
        replace_file(paths.gitignore, b"\n".join([*lines, line, b""]))
