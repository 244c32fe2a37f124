"""In a monorepo, keep one package's notes from the work in another.

A note belongs to a package if all its `paths` lie there. "Run the tests" means the tests of the
package that the agent is in, so the other packages' notes do not even compete.
"""

import os
import re
import threading
from pathlib import Path, PurePosixPath

from cachetools import TTLCache, cached

from brain_inject.bank.agent import address_of
from brain_inject.protocol.conversation import Conversation
from brain_inject.walker.triggers import TriggerTable

_MANIFESTS = (
    *("package.json", "deno.json", "pyproject.toml", "setup.py", "requirements.txt", "go.mod"),
    *("Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json"),
    *("mix.exs", "pubspec.yaml", "Package.swift"),
)
_WORKSPACES = ("apps", "packages", "services", "libs", "crates", "modules", "projects")
"""Each folder inside one of these is a package, even without a manifest."""
_WORD = re.compile(r"\w+")


def of_other_packages(conversation: Conversation, table: TriggerTable, root: Path) -> set[str]:
    """Give the addresses of the notes of packages that a moment is not in, and does not name."""
    if not (conversation.folder and (here := _package_of(root, conversation.folder))):
        return set()
    said = " ".join([conversation.prompt, *(call.subject for call in conversation.calls)])
    words = set(_WORD.findall(said.casefold()))

    def is_other(folder: str) -> bool:
        package = _package_of(root, folder)
        if not package or here.is_relative_to(package) or package.is_relative_to(here):
            return False
        return not words.issuperset(_WORD.findall(package.name.casefold()))

    files = {
        file
        for folders, in_them in table.by_folders.items()
        if all(map(is_other, folders))
        for file in in_them
    }
    for text in (
        (conversation.prompt, *(call.output for call in conversation.calls)) if files else ()
    ):
        files -= {match.file for match in table.for_error(text)}  # its own error, wherever it is
    return {address_of(file.collection, file.path) for file in files}


@cached(TTLCache(4096, ttl=60), lock=threading.Lock())
def _package_of(root: Path, path: str) -> PurePosixPath | None:
    """Give the nearest package at or above a path of the project, apart from the root's own."""
    for folder in (PurePosixPath(path), *PurePosixPath(path).parents[:-1]):
        is_member = folder.parent.name in _WORKSPACES and len(folder.parts) == 2
        if is_member or any(os.path.lexists(root / folder / name) for name in _MANIFESTS):
            return folder
    return None
