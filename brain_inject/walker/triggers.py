"""Look commands, paths and errors up among all the triggers of an index at once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from ahocorasick_rs import AhoCorasick
from pathspec import GitIgnoreSpec

from brain_inject.bank.agent import OWN
from brain_inject.text.shell import Command, begins_with, commands_in
from fragments_indexer import (
    NO_TRIGGERS,
    FileTriggers,
    Outline,
    Passage,
    Triggers,
    Vector,
    composed,
    fixed_folder,
)

_T = TypeVar("_T")
_WILDCARD = re.compile(r"\[[^\]]*\]|\\.|[*?/]")


class TriggerMatch(NamedTuple):
    """A trigger that has fired."""

    file: FileTriggers
    key: str
    """The key of the front matter that holds it, such as `commands`."""
    value: str

    def __str__(self) -> str:
        return f"{self.key}: {self.value}"


class TriggerTable:
    """The triggers of one index. A lookup takes about as long however many there are."""

    def __init__(self, files: Sequence[FileTriggers]) -> None:
        self.always = [file for file in files if file.triggers.always]
        self.has_holds = any(file.triggers.hold and file.triggers.commands for file in files)
        self.chosen = frozenset(_chosen(files))
        """The path of each of the bank's `always` and `hold` notes, with what that does."""
        self.files_that_say_when = sum(file.triggers.say_when for file in files)
        self._files = {(file.collection, file.path): file for file in files}
        self.by_folders: dict[frozenset[str], list[FileTriggers]] = defaultdict(list)
        """The files whose `paths` all lie in certain folders, by those folders."""
        for file in files:
            folders = {fixed_folder(each) for each in file.triggers.paths if each[0] != "!"}
            if folders and all(folders):
                self.by_folders[frozenset(folders)].append(file)
        self._commands: dict[str, list[tuple[Command, TriggerMatch]]] = defaultdict(list)
        for match in _matches(files, "commands"):
            commands = sorted(commands_in(match.value), key=lambda each: each[0] == "cd")
            for start in commands[:1]:
                self._commands[start[0]].append((start, match))
        self._errors = _Pieces((each.value.casefold(), each) for each in _matches(files, "errors"))
        globs = (each for each in _matches(files, "paths") if not each.value.startswith("!"))
        self._paths = _Pieces((_literal_piece(each.value), each) for each in globs)
        self._phrases = [
            TriggerMatch(file, "when", phrase) for file in files for phrase in file.vectors
        ]
        self._vectors = np.array([each.file.vectors[each.value] for each in self._phrases])

    def of(self, fragment: Passage | Outline) -> Triggers:
        """Give the triggers of a fragment, or of a passage's."""
        file = self._files.get((fragment.collection, fragment.path))
        return file.triggers if file else NO_TRIGGERS

    def for_command(self, line: str) -> list[TriggerMatch]:
        """Give the `commands` with which any command of a shell line begins."""
        return [
            match
            for command in (commands_in(line) if self._commands else ())
            for start, match in self._commands.get(command[0], ())
            if begins_with(command, start)
        ]

    def for_path(self, path: str) -> list[TriggerMatch]:
        """Give the `paths` that match a path from the project's root. An absolute one has none."""
        if path.startswith(("/", "../")):
            return []
        path = composed(path)
        return [
            match
            for match in self._paths.found_in(f"/{path}")
            if _spec((match.value,)).match_file(path)
            and _spec(match.file.triggers.paths).match_file(path)  # a later `!` may exclude it
        ]

    def for_error(self, text: str) -> list[TriggerMatch]:
        """Give the `errors` that a text holds, in any letter case and with any spacing."""
        if not self._errors:
            return []
        return self._errors.found_in(" ".join(composed(text).casefold().split()))

    def for_meaning(self, vector: Vector, limit: int) -> list[tuple[TriggerMatch, float]]:
        """Give the `when` phrases that are nearest to a vector, each with its cosine."""
        if not self._phrases:
            return []
        cosines = self._vectors @ vector
        nearest = np.argpartition(-cosines, min(limit, len(cosines) - 1))[:limit]
        return [(self._phrases[at], float(cosines[at])) for at in nearest]


class _Pieces(Generic[_T]):
    """Values, each filed under a piece of text."""

    def __init__(self, pairs: Iterable[tuple[str, _T]]) -> None:
        self._values: dict[str, list[_T]] = defaultdict(list)
        for piece, value in pairs:
            self._values[piece].append(value)
        self._automaton = AhoCorasick(list(self._values))

    def __bool__(self) -> bool:
        return bool(self._values)

    def found_in(self, text: str) -> list[_T]:
        text = text.encode(errors="replace").decode()
        pieces = dict.fromkeys(self._automaton.find_matches_as_strings(text, overlapping=True))
        return [value for piece in pieces for value in self._values[piece]]


def _chosen(files: Iterable[FileTriggers]) -> Iterator[tuple[str, str]]:
    for file in (each for each in files if each.collection == OWN):
        if file.triggers.always:
            yield file.path, "comes at the start of every conversation (`always`)"
        if file.triggers.hold and file.triggers.commands:
            yield file.path, f"stops {', '.join(file.triggers.commands)} once (`hold`)"


def _matches(files: Iterable[FileTriggers], key: str) -> Iterator[TriggerMatch]:
    return (
        TriggerMatch(file, key, value) for file in files for value in getattr(file.triggers, key)
    )


def _literal_piece(glob: str) -> str:
    """Give the longest piece that every matching path has. For `**`, that is its first slash."""
    return max(_WILDCARD.split(glob), key=len) or "/"


@lru_cache(1024)
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(globs)
