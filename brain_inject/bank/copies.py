"""Start the agent of a copied project with what the original has stored and learned."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from brain_inject.bank.agent import Agent


def copy_for_duplicate(original: Agent, duplicate: Agent) -> None:
    """Copy the store, feedback, triggers, lessons and imports. Other private notes stay."""
    paths = original.paths
    buckets = (paths.private_fragments / name for name in ("learned", "imported"))
    for source in (paths.store, paths.feedback, paths.sidecar, paths.learning, *buckets):
        target = duplicate.paths.private / source.relative_to(paths.private)
        if source.is_dir():
            logs = shutil.ignore_patterns("*-wal", "*-shm")
            shutil.copytree(source, target, ignore=logs, copy_function=_copy)
        elif source.exists():
            _copy(source, target)


def _copy(file: Path | str, target: Path | str) -> None:
    shutil.copy2(file, target)
    if Path(file).suffix == ".sqlite":  # which may be open, with its latest writes in another file
        with (
            suppress(sqlite3.DatabaseError),
            closing(sqlite3.connect(file)) as old,
            closing(sqlite3.connect(target)) as new,
        ):
            old.backup(new)
