"""A folder of Markdown, and which of its files count."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from fragments_indexer._errors import IndexerError, UnreadableFragmentError
from fragments_indexer._gitignore import GITIGNORE, GitRules, fixed_folder
from fragments_indexer._markdown import MAX_FRAGMENT_BYTES
from fragments_indexer._names import IGNORE_FILE, SUFFIXES, composed, is_hidden

_MAX_IGNORE_BYTES = 1024 * 1024
_COARSEST_CLOCK_NS = 2_000_000_000
_VENV_FILE = "pyvenv.cfg"

Matters = Callable[[str, bool], bool]
"""Says whether a change to a folder's entry matters, given its name and whether it is a folder."""
Watch = Callable[[str, Matters], object]
"""Is told of each folder that a scan enters, before its entries are listed."""


@dataclass(frozen=True, slots=True)
class Collection:
    """A named folder. Hidden files and `node_modules` are left out; links are never followed."""

    name: str
    folder: Path
    """Absolute, and free of symbolic links."""
    glob: str | None = None
    """Gitignore patterns, joined by commas. Without any, Markdown and text files count."""
    heeds_git: bool = False
    """Whether to leave out what git ignores, virtual environments, and files for tools."""

    @property
    def folders(self) -> tuple[Path, ...]:
        """The folders under which its files lie."""
        return (self.folder,)

    def folder_of(self, path: str) -> Path:  # noqa: ARG002 - a subclass has several
        """Give the folder that holds the file with this path."""
        return self.folder

    def file_of(self, path: str) -> Path:
        """Give the file with this path."""
        return self.folder / path

    def scan(self, watch: Watch | None = None) -> dict[str, str]:
        """Map each file's path to a stamp that changes with it, or is empty if it just changed."""
        top = _Place(
            folder=str(self.folder),
            prefix="",
            ignored=self.ignored(),
            glob=_Glob(self.glob) if self.glob else None,
            git=GitRules.at(self.folder) if self.heeds_git else None,
        )
        cutoff = time.time_ns() - _COARSEST_CLOCK_NS
        stamps = {}
        for path, entry in _walk(top, watch):
            try:
                info = entry.stat(follow_symlinks=False)
            except OSError:
                continue  # gone since the folder was listed
            # A file changed just now could change again within one tick of the disk's clock.
            stable = info.st_ctime_ns < cutoff
            stamps[path] = f"{info.st_ino}:{info.st_size}:{info.st_ctime_ns}" if stable else ""
        return stamps

    def skips(self, path: PurePosixPath) -> bool:
        """Say whether a file there, or a folder above it, would be hidden or ignored."""
        ignored = self.ignored()
        return _is_skipped(path.name, str(path), ignored) or any(
            _is_skipped(folder.name, f"{folder}/", ignored) for folder in path.parents[:-1]
        )

    def read(self, path: str) -> bytes:
        """Give a file's bytes, or enough of them to tell that it is too large."""
        file = os.path.join(self.folder, path)  # noqa: PTH118 - pathlib is slow for this hot spot
        try:
            if os.path.realpath(file) != file:
                raise UnreadableFragmentError("a symbolic link, which is not followed; copy it in")
            mode = os.stat(file).st_mode  # noqa: PTH116
            if stat.S_ISDIR(mode):
                raise UnreadableFragmentError("a folder that may not be read")
            if not stat.S_ISREG(mode):
                raise UnreadableFragmentError("not a regular file")
            with open(file, "rb") as stream:  # noqa: PTH123
                return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_FRAGMENT_BYTES) + 1)
        except OSError as error:
            raise UnreadableFragmentError(str(error.strerror).lower()) from None

    def ignored(self) -> GitIgnoreSpec | None:
        """Read the folder's ignore file, if it has one."""
        file = self.folder / IGNORE_FILE
        try:
            info = file.stat()
            if not stat.S_ISREG(info.st_mode) or info.st_size > _MAX_IGNORE_BYTES:
                raise ValueError("it must be a plain file of at most 1 MB")
            return GitIgnoreSpec.from_lines(composed(file.read_text("utf-8-sig")).splitlines())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            # Going on without it would index the very files that the user wants left out.
            raise IndexerError(f"cannot read {file}: {error}") from None


def _is_skipped(name: str, path: str, ignored: GitIgnoreSpec | None) -> bool:
    return is_hidden(name) or bool(ignored and ignored.match_file(composed(path)))


class _Glob:
    """Chooses a collection's files."""

    def __init__(self, glob: str) -> None:
        patterns = composed(glob).split(",")
        self._spec = GitIgnoreSpec.from_lines(patterns)
        starts = (fixed_folder(each) for each in patterns if not each.startswith("!"))
        self._starts = [each and f"{each}/" for each in starts]
        self._plain = {each.strip("/") for each in patterns}

    def spells_out(self, path: str) -> bool:
        """Say whether the person has named a file or a folder, and not just matched it."""
        path = composed(path)
        leads_there = path.endswith("/") and any(each.startswith(path) for each in self._starts)
        return leads_there or path.rstrip("/") in self._plain

    def allows(self, path: str) -> bool:
        """Say whether a file matches, or a folder, whose path ends in a slash, may hold a match."""
        if (path := composed(path)).endswith("/"):
            return any(path.startswith(each) or each.startswith(path) for each in self._starts)
        return self._spec.match_file(path)


@dataclass(frozen=True, slots=True)
class _Place:
    """One folder of a collection, with the rules that hold there."""

    folder: str
    prefix: str
    ignored: GitIgnoreSpec | None
    glob: _Glob | None
    git: GitRules | None

    def wants(self, name: str, is_folder: bool) -> bool:  # noqa: FBT001 - as in `Matters`
        ending = f"{name}/" if is_folder else name
        path = self.prefix + ending
        fits = self.glob.allows(path) if self.glob else is_folder or name.lower().endswith(SUFFIXES)
        if not fits or is_hidden(name):
            return False
        if self.ignored and (out := self.ignored.check_file(composed(path)).include) is not None:
            return not out  # so a `!` there brings back what git ignores
        is_ignored = self.git and self.git.ignores(f"{self.folder}/{ending}")
        return not is_ignored or bool(self.glob and self.glob.spells_out(path))

    def matters(self, name: str, is_folder: bool) -> bool:  # noqa: FBT001 - as in `Matters`
        return name in (IGNORE_FILE, GITIGNORE, _VENV_FILE) or self.wants(name, is_folder)

    def inside(self, name: str) -> "_Place":
        folder = f"{self.folder}/{name}"
        git = self.git and self.git.entering(folder)
        return replace(self, folder=folder, prefix=f"{self.prefix}{name}/", git=git)


def _walk(place: _Place, watch: Watch | None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Give the wanted files. A folder that cannot be entered is given too, to be reported."""
    if watch:
        watch(place.folder, place.matters)
    try:
        entries = list(os.scandir(place.folder))
    except OSError:
        return
    if place.git and place.prefix and any(each.name == _VENV_FILE for each in entries):
        return
    for entry in entries:
        if place.wants(entry.name, _is_folder(entry)):
            if entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK):
                yield from _walk(place.inside(entry.name), watch)
            elif not place.glob or place.glob.allows(place.prefix + entry.name):
                yield place.prefix + entry.name, entry


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Follow a link, which may be a loop. Only a link costs a system call."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
