"""The files that a harness puts into the model's context by itself."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.harnesses.table import HARNESSES

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_INCLUSION = re.compile(r"(?<!\S)@(\S*[^\s.,;:)])")
_MAX_INCLUDE_DEPTH = 5
_NAMES = {name for each in HARNESSES.values() for name in each.instruction_names}


class Instructions:
    """An agent's instruction files, tested with `in`. Recalling one would only repeat it."""

    def __init__(self, agent: Agent, letta_agent: str = "", harness: str = "") -> None:
        """Take the name of the harness in use, if known. Its rules folder counts only for it.

        A file such as `AGENTS.md` counts for all, since harnesses can be told to read each other's.
        """
        self._agent, self._letta_agent = agent, letta_agent
        self._in_use = [HARNESSES[harness]] if harness else list(HARNESSES.values())

    @cached_property
    def _files(self) -> set[Path]:
        """The instruction files and all that they include. Most prompts never need them."""
        root = Path(self._agent.root)
        folders = [root, *root.parents]
        folders += [folder for h in HARNESSES.values() for folder in h.instruction_folders(root)]
        found = {file for f in folders for name in _NAMES if _is_file(file := f / name)}
        files: set[Path] = set()
        for _ in range(_MAX_INCLUDE_DEPTH + 1):
            files |= (new := {file.resolve() for file in found} - files)
            found = {included for file in new for included in _included_by(file)}
        return files

    def __contains__(self, file: object) -> bool:
        return isinstance(file, Path) and (
            file.name in _NAMES
            or any(each.is_instruction_file(file, self._letta_agent) for each in self._in_use)
            or file.resolve() in self._files
        )


def _is_file(file: Path) -> bool:
    """Like `Path.is_file`, which before Python 3.14 raises in a folder that we may not enter."""
    return os.path.isfile(file)  # noqa: PTH113


def _included_by(file: Path) -> list[Path]:
    """Give the files that a file includes with `@path`, outside code."""
    files = []
    with suppress(OSError):
        for path in _INCLUSION.findall(_CODE.sub(" ", file.read_text("utf-8-sig", "replace"))):
            with suppress(OSError, RuntimeError):  # too long for a path, or in nobody's home
                if (included := file.parent / Path(path).expanduser()).is_file():
                    files.append(included)
    return files
