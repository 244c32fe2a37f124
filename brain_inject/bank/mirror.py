"""A folder of generated files, in which the user's edits and deletions are never overwritten."""

from collections.abc import Iterable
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
_GITIGNORE = b"# brain-inject wrote this folder. To have git track it, delete this file.\n*\n"


@dataclass
class _MirrorRecord:
    format: int = _FORMAT
    sources: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The digest of what we last wrote to each path."""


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
        written = self._record.files.get(path)
        digest = digest_of(content)
        if current == content:
            self._record.files[path] = digest
            return "unchanged"
        if (None if current is None else digest_of(current)) != written:
            return "unchanged" if digest == written else "kept"
        self.make()
        replace_file(self.folder / path, content, durable=False)
        self._record.files[path] = digest
        return "updated" if written else "new"

    def untouched(self, path: str) -> bytes | None:
        """Give a file's content, if it is still as we wrote it."""
        current = self._read_file(path)
        return current if current and digest_of(current) == self._record.files.get(path) else None

    def release(self, path: str) -> None:
        """Stop tracking a file, so that its name can be used again."""
        self._record.files.pop(path, None)

    def release_all_but(self, paths: Iterable[str]) -> list[Path]:
        """Stop tracking all other files, and give those of them that are still as we wrote them."""
        untouched = []
        for path in sorted(self._record.files.keys() - paths):
            written, current = self._record.files.pop(path), self._read_file(path)
            if current is not None and digest_of(current) == written:
                untouched.append(self.folder / path)
        return untouched

    def make(self) -> None:
        """Make the folder if it is missing. Only then is its `.gitignore` written."""
        if not self.folder.exists():
            replace_file(self.folder / ".gitignore", _GITIGNORE)

    def save(self) -> None:
        """Write the record."""
        if (content := msgspec.json.format(msgspec.json.encode(self._record))) != self._saved:
            self.make()
            replace_file(self.folder / _RECORD_FILE, content)
            self._saved = content

    def _read_file(self, path: str) -> bytes | None:
        file = self.folder / path
        # The record may have come with a cloned repository, and so may a link.
        if real_path(file) != file or not file.is_relative_to(self.folder):
            raise UsageError(f"{file} leads out of {self.folder}, or through a link; remove it")
        return file.read_bytes() if file.exists() else None


def is_generated(file: Path, top: Path) -> bool:
    """Say whether a file lies in a mirror's folder, somewhere below `top`."""
    inside = (each for each in file.parents if each.is_relative_to(top))
    return any((folder / _RECORD_FILE).exists() for folder in inside)
