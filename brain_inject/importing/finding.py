"""Find the notes that a project has already, and that the harness in use does not load."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.system.files import real_path
from brain_inject.text.names import stem_for
from fragments_indexer import Collection, IndexerError

_FOLDERS = (
    *(".cursor/rules", ".claude/rules", ".windsurf/rules", ".clinerules", ".roo/rules"),
    *(".github/instructions", ".kiro/steering", ".serena/memories", "memory-bank"),
    *("docs/adr", "docs/adrs", "doc/adr", "adr", "docs/decisions", "docs/architecture/decisions"),
    *("docs/solutions", "docs/learnings", "docs/lessons", "docs/postmortems", "docs/runbooks"),
    *("notes", "docs/notes"),
)
_FILES = ("NOTES.md", "DECISIONS.md", "LESSONS.md", "LEARNINGS.md")
_ROOT_FILES = "root-notes"


@dataclass(frozen=True, slots=True)
class FoundNotes:
    """Notes that could become a collection."""

    name: str
    folder: Path
    glob: str | None
    count: int


def find_notes(
    agent: Agent, auto_memory: Path | None, loaded: Sequence[Container[Path]]
) -> Iterator[FoundNotes]:
    """Give what is not a collection yet. `loaded` has, for each harness in use, what it loads."""
    root = Path(agent.root)
    present = ",".join(f"/{name}" for name in _FILES if (root / name).is_file())
    candidates = [
        *([Collection("auto-memory", real_path(auto_memory))] if auto_memory else []),
        *(Collection(stem_for(each), root / each, heeds_git=True) for each in _FOLDERS),
        *([Collection(_ROOT_FILES, root, present, heeds_git=True)] if present else []),
    ]
    for each in candidates:
        if each.name not in agent.all_collections and real_path(each.folder) == each.folder:
            with suppress(IndexerError):
                files = set(map(each.file_of, each.scan())) - _read_already(agent, each.folder)
                if count := sum(not all(file in one for one in loaded) for file in files):
                    yield FoundNotes(each.name, each.folder, each.glob, count)


def _read_already(agent: Agent, folder: Path) -> set[Path]:
    around = (c for c in agent.all_collections.values() if folder.is_relative_to(c.folder))
    return (
        {each.file_of(path) for each in around for path in each.scan()}
        if folder.is_dir()
        else set()
    )
