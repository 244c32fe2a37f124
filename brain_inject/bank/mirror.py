"""A folder of generated files, in which the user's edits and deletions are never overwritten."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from brain_inject.errors import UsageError
from brain_inject.system.files import real_path, replace_file
from brain_inject.system.formats import decode_record
from fragments_indexer import digest_of

Outcome = Literal["new", "updated", "unchanged", "kept"]
"""What `Mirror.put` did. `kept` means that the user's edit or deletion was left as it is."""

_FORMAT = 1
_RECORD_FILE = ".written.json"


@dataclass
class _MirrorRecord:
    format: int = _FORMAT
    sources: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The digest of what we last wrote to each path."""
    under_way: dict[str, str] = field(default_factory=dict)
    """The digest of what a run was about to write. If it was killed, the file may have that."""
    mended: dict[str, list[str]] = field(default_factory=dict)
    """The digests that a file has had since, from `move` or `split` mending its links."""


class Mirror:
    """Writes files into a folder, with a record of them. Deleting the folder starts afresh."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved = self._read_file(_RECORD_FILE)
        self._record = decode_record(
            folder / _RECORD_FILE,
            b"{}" if self._saved is None else self._saved,
            _MirrorRecord,
            newest=_FORMAT,
        )
        self.sources = self._record.sources
        """What the files were made from, with a note on each. The caller fills this in."""

    def put(self, path: str, content: bytes) -> Outcome:
        """Write a file, unless the user has made, edited or deleted it."""
        current = self._read_file(path)
        written, digest = self._record.files.get(path), digest_of(content)
        if current == content:
            self._record.files[path] = digest
            return "unchanged"
        if digest == written:
            return "unchanged"
        if not (self._is_ours(path, current) or (current is None and written is None)):
            return "kept"
        replace_file(self.folder / path, content, durable=False)
        self._record.files[path] = digest
        self._record.mended.pop(path, None)
        return "updated" if written else "new"

    def put_all(self, contents: Mapping[str, bytes]) -> dict[str, Outcome]:
        """Put many files. They are announced first, so that a killed run's files are known."""
        record = self._record
        for path, digest in record.under_way.items():
            if (current := self._read_file(path)) is not None and digest_of(current) == digest:
                record.files[path] = digest
        digests = {path: digest_of(content) for path, content in contents.items()}
        record.under_way = dict(digests.items() - record.files.items())
        self.save()
        outcomes = {path: self.put(path, content) for path, content in contents.items()}
        record.under_way = {}
        return outcomes

    def note_mending(self, path: str, before: bytes, after: bytes) -> None:
        """Record that a change of ours is no edit of the user's, unless they had edited it."""
        if self._is_ours(path, before):
            self._record.mended.setdefault(path, []).append(digest_of(after))
            self.save()

    def untouched(self, path: str) -> bytes | None:
        """Give a file's content, if the user has not changed it."""
        current = self._read_file(path)
        return current if self._is_ours(path, current) else None

    def release(self, path: str) -> None:
        """Stop tracking a file, so that its name can be used again."""
        self._record.files.pop(path, None)
        self._record.mended.pop(path, None)

    def release_all_but(self, paths: Iterable[str]) -> list[Path]:
        """Stop tracking all other files, and give those of them that the user has not changed."""
        untouched = []
        for path in sorted(self._record.files.keys() - paths):
            if self.untouched(path) is not None:
                untouched.append(self.folder / path)
            self.release(path)
        return untouched

    def save(self) -> None:
        """Write the record."""
        if (content := msgspec.json.format(msgspec.json.encode(self._record))) != self._saved:
            replace_file(self.folder / _RECORD_FILE, content)
            self._saved = content

    def _is_ours(self, path: str, content: bytes | None) -> bool:
        ours = (self._record.files.get(path), *self._record.mended.get(path, ()))
        return content is not None and digest_of(content) in ours

    def _read_file(self, path: str) -> bytes | None:
        file = self.folder / path
        # The record may have come with a cloned repository, and so may a link.
        if real_path(file) != file or not file.is_relative_to(self.folder):
            raise UsageError(f"{file} leads out of {self.folder}, or through a link; remove it")
        return file.read_bytes() if file.exists() else None


def mirror_folder_of(file: Path, top: Path) -> Path | None:
    """Give the mirror's folder that a file lies in, somewhere below `top`."""
    inside = (each for each in file.parents if each.is_relative_to(top))
    return next((folder for folder in inside if is_mirror(folder)), None)


def is_mirror(folder: Path) -> bool:
    """Say whether a folder holds generated files."""
    return (folder / _RECORD_FILE).exists()
