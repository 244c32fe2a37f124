"""A bank's own files, read from disk for one change."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.fragment_paths import path_in_bank
from brain_inject.errors import UsageError
from brain_inject.walker.addresses import find_fragment
from brain_inject.walker.links import Link, LinkResolver
from fragments_indexer import MAX_FRAGMENT_BYTES, Outline, UnreadableFragmentError, parse_fragment

_MAX_SPLIT_BYTES = 32 * 1024 * 1024
_HEAD_CHARS = 40_000


class _Names(NamedTuple):
    title: str
    aliases: tuple[str, ...]


def _names_in(text: str) -> _Names:
    fragment = parse_fragment(text[:_HEAD_CHARS].encode())
    return _Names(fragment.title, fragment.aliases)


class BankSnapshot:
    """Texts by path, exactly as they are saved, and where the links between them lead.

    For links, the notes of every audience count as lying in the team's folder.
    """

    def __init__(self, agent: Agent, texts: Mapping[str, str], names: Mapping[str, _Names]) -> None:
        self.agent, self.texts, self._names = agent, texts, names
        self._outlines: dict[str, Outline] = {}
        for path in sorted(texts):
            title = names[path].title or PurePosixPath(path).stem
            self._outlines[path] = Outline(OWN, path, title, tags=(), date=None, chunks=range(0))
        self._links = LinkResolver(
            {agent.fragments / p: each for p, each in self._outlines.items()},
            {(OWN, path): names[path].aliases for path in texts},
        )

    @classmethod
    def read(cls, agent: Agent) -> "BankSnapshot":
        """Read every file that the index would, and those that are only too long for it."""
        collection, texts = agent.notes, {}
        for path in collection.scan():
            with suppress(UnreadableFragmentError, UnicodeError):
                content = collection.read(path)
                if len(content) > MAX_FRAGMENT_BYTES:  # of which only the start has been read
                    if (file := collection.file_of(path)).stat().st_size > _MAX_SPLIT_BYTES:
                        continue
                    content = file.read_bytes()
                if b"\0" not in content:
                    texts[path] = content.decode()
        return cls(agent, texts, {path: _names_in(text) for path, text in texts.items()})

    def replacing(self, path: str, texts: Mapping[str, str]) -> "BankSnapshot":
        """Return the snapshot as it would be with these files in place of one."""
        kept = {each: text for each, text in self.texts.items() if each != path}
        names = {each: _names_in(text) for each, text in texts.items()}
        return BankSnapshot(self.agent, {**kept, **texts}, {**self._names, **names})

    def title_of(self, path: str) -> str:
        """Return the title that a note gives itself, if any."""
        return self._names[path].title

    def find(self, name: str) -> str:
        """Return the path of the fragment that a path, or a unique end of one, names."""
        path = path_in_bank(self.agent, name)
        if found := find_fragment(path, [*self._outlines.values()], {OWN: self.agent.notes}):
            return found.path
        if (file := self.agent.notes.file_of(path)).is_file():
            if file.stat().st_size > _MAX_SPLIT_BYTES:
                raise UsageError(
                    f"{name!r} is over {_MAX_SPLIT_BYTES >> 20} MB; cut it up yourself"
                )
            raise UsageError(f"{name!r} is not indexed; `brain-inject status` says why")
        raise UsageError(f"there is no fragment {name!r}; `brain-inject list` gives the names")

    def resolve(self, link: Link, source: str) -> str | None:
        """Return the path to which a link in `source` leads, as `walk` reads it."""
        found = self._links.resolve(link, self._outlines[source], self.agent.fragments / source)
        return found and found.path
