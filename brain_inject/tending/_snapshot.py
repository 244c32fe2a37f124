"""A bank's own files, read from disk for one change."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.fragment_paths import path_in_bank
from brain_inject.errors import UsageError
from brain_inject.walker.addresses import find_fragment
from brain_inject.walker.links import Link, LinkResolver
from fragments_indexer import Outline, UnreadableFragmentError, parse_fragment


class BankSnapshot:
    """Texts by path, exactly as they are saved, and where the links between them lead.

    For links, the notes of every audience count as lying in the team's folder.
    """

    def __init__(self, agent: Agent, texts: Mapping[str, str], titles: Mapping[str, str]) -> None:
        self.agent, self.texts, self._titles = agent, texts, titles
        self._outlines: dict[str, Outline] = {}
        for path in sorted(texts):
            title = titles[path] or PurePosixPath(path).stem
            self._outlines[path] = Outline(OWN, path, title, tags=(), date=None, chunks=range(0))
        self._links = LinkResolver(
            {agent.fragments / p: each for p, each in self._outlines.items()}
        )

    @classmethod
    def read(cls, agent: Agent) -> "BankSnapshot":
        """Read every file that the index would."""
        collection, texts, titles = agent.notes, {}, {}
        for path in collection.scan():
            with suppress(UnreadableFragmentError):
                content = collection.read(path)
                titles[path] = parse_fragment(content).title
                texts[path] = content.decode()
        return cls(agent, texts, titles)

    def replacing(self, path: str, texts: Mapping[str, str]) -> "BankSnapshot":
        """Return the snapshot as it would be with these files in place of one."""
        kept = {each: text for each, text in self.texts.items() if each != path}
        titles = {each: parse_fragment(text.encode()).title for each, text in texts.items()}
        return BankSnapshot(self.agent, {**kept, **texts}, {**self._titles, **titles})

    def find(self, name: str) -> str:
        """Return the path of the fragment that a path, or a unique end of one, names."""
        path = path_in_bank(self.agent, name)
        if found := find_fragment(path, [*self._outlines.values()], {OWN: self.agent.notes}):
            return found.path
        if self.agent.notes.file_of(path).is_file():
            raise UsageError(f"{name!r} is not indexed; `brain-inject status` says why")
        raise UsageError(f"there is no fragment {name!r}; `brain-inject list` gives the names")

    def resolve(self, link: Link, source: str) -> str | None:
        """Return the path to which a link in `source` leads, as `walk` reads it."""
        found = self._links.resolve(link, self._outlines[source], self.agent.fragments / source)
        return found and found.path
