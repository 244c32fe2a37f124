"""A folder of Markdown, and which of its files count."""

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from fragments_indexer._errors import IndexerError, UnreadableFragmentError
from fragments_indexer._markdown import MAX_FRAGMENT_BYTES
from fragments_indexer._names import IGNORE_FILE, SUFFIXES, composed, is_hidden

_MAX_IGNORE_BYTES = 1024 * 1024
_COARSEST_CLOCK_NS = 2_000_000_000


@dataclass(frozen=True, slots=True)
class Collection:
    """A named folder. Hidden files and `node_modules` are left out; links are never followed."""

    name: str
    folder: Path
    """Absolute, and free of symbolic links."""
    glob: str | None = None
    """Gitignore patterns, joined by commas. Without any, .md, .markdown and .txt files count."""

    def scan(self) -> dict[str, str]:
        """Map each file's path to a stamp that changes with it, or is empty if it just changed."""
        ignored = self.ignored()
        wanted = GitIgnoreSpec.from_lines(composed(self.glob).split(",")) if self.glob else None
        cutoff = time.time_ns() - _COARSEST_CLOCK_NS
        stamps = {}
        for path, entry in _walk(str(self.folder), "", ignored):
            if wanted.match_file(composed(path)) if wanted else _looks_like_notes(entry):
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


def _looks_like_notes(entry: os.DirEntry[str]) -> bool:
    """Accept a note's suffix, or an unreadable folder, so that it is reported to the user."""
    return entry.name.lower().endswith(SUFFIXES) or os.path.isdir(entry)  # noqa: PTH112


def _walk(
    folder: str, prefix: str, ignored: GitIgnoreSpec | None
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = prefix + entry.name + ("/" if is_folder else "")
        if _is_skipped(entry.name, path, ignored):
            continue
        if is_folder and os.access(entry, os.R_OK | os.X_OK):
            yield from _walk(entry.path, path, ignored)
        else:
            yield prefix + entry.name, entry
