"""Name the files of a folder that are not read as notes, so that none is left out unsaid."""

from collections.abc import Sequence
from pathlib import Path

from fragments_indexer import SUFFIXES, Collection

_MAX_NAMED = 10
_OTHER_MARKUP = (".rst", ".org", ".adoc", ".asciidoc", ".textile", ".wiki")


def other_files_in(folder: Path) -> list[str]:
    """Give a line that names all other files, if there are any. Those like notes come first."""
    paths = [each for each in _files_in(folder) if not each.lower().endswith(SUFFIXES)]
    return _warning(sorted(paths, key=lambda each: not each.lower().endswith(_OTHER_MARKUP)))


def unread_notes_in(folder: Path) -> list[str]:
    """Give a line that names the notes in another markup, if there are any."""
    return _warning([each for each in _files_in(folder) if each.lower().endswith(_OTHER_MARKUP)])


def _files_in(folder: Path) -> list[str]:
    return sorted(Collection("", folder, "*", heeds_git=True).scan())


def _warning(paths: Sequence[str]) -> list[str]:
    more = f" and {len(paths) - _MAX_NAMED:,} more" if len(paths) > _MAX_NAMED else ""
    named = ", ".join(paths[:_MAX_NAMED]) + more
    hint = "`collection add --glob` reads other text as it is"
    return [f"left out, as neither Markdown nor .txt: {named}; {hint}"] if paths else []
