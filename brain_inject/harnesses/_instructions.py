"""The files that a harness puts into the model's context by itself."""

import re
from contextlib import suppress
from pathlib import Path

from brain_inject._agent import Agent
from brain_inject.harnesses._claude_past import config_folder

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_INCLUSION = re.compile(r"(?<!\S)@(\S*[^\s.,;:)])")
_MOST_HOPS = 5


class Instructions:
    """Ask with `in`. Recalling such a file would tell the model the same thing twice."""

    def __init__(self, agent: Agent) -> None:
        root = Path(agent.root)
        folders = [root, root / ".claude", *root.parents, config_folder()]
        found = {file for f in folders for name in _NAMES if (file := f / name).is_file()}
        self._files: set[Path] = set()
        for _ in range(_MOST_HOPS + 1):
            self._files |= (new := {file.resolve() for file in found} - self._files)
            found = {included for file in new for included in _included_by(file)}

    def __contains__(self, file: object) -> bool:
        return isinstance(file, Path) and (
            file.name in _NAMES
            or file.match("memory/MEMORY.md")
            or "/.claude/rules/" in str(file)
            or file.resolve() in self._files
        )


def _included_by(file: Path) -> list[Path]:
    """Follow `@path`, which does not count inside code."""
    files = []
    with suppress(OSError):
        for path in _INCLUSION.findall(_CODE.sub(" ", file.read_text("utf-8-sig", "replace"))):
            with suppress(OSError, RuntimeError):  # too long for a path, or in nobody's home
                if (included := file.parent / Path(path).expanduser()).is_file():
                    files.append(included)
    return files
