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


class Instructions:
    """An agent's instruction files, tested with `in`. Recalling one would only repeat it."""

    def __init__(self, agent: Agent, letta_agent: str = "", harness: str = "") -> None:
        """Take the name of the harness in use. Without one, every harness's files count."""
        self._agent, self._letta_agent = agent, letta_agent
        is_known = harness and HARNESSES[harness].instruction_names
        self._harnesses = [HARNESSES[harness]] if is_known else list(HARNESSES.values())

    @cached_property
    def _files(self) -> set[Path]:
        """The instruction files and all that they include. Most prompts never need them."""
        root = Path(self._agent.root)
        names = {name for each in self._harnesses for name in each.instruction_names}
        folders = [root, *root.parents]
        folders += [folder for h in self._harnesses for folder in h.instruction_folders(root)]
        found = {file for f in folders for name in names if _is_file(file := f / name)}
        files: set[Path] = set()
        for _ in range(_MAX_INCLUDE_DEPTH + 1):
            files |= (new := {file.resolve() for file in found} - files)
            found = {included for file in new for included in _included_by(file)}
        return files

    def __contains__(self, file: object) -> bool:
        return isinstance(file, Path) and (
            any(each.is_instruction_file(file, self._letta_agent) for each in self._harnesses)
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
