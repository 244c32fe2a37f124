"""Find the links in a fragment, and the fragments that they point to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from fragments_indexer import Outline, composed

MAX_READ_CHARS = 200_000

_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
_EXTERNAL_URL = re.compile(r"[a-z][a-z\d+.-]*:|//", re.IGNORECASE)
_NOT_A_NOTE = re.compile(r"(?:\.(?!md[xc]?$|txt$)[a-z][a-z\d]{0,5}|/)$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Link:
    """A link's target, without its heading and its label."""

    kind: Literal["wikilink", "link"]
    target: str

    @property
    def is_note(self) -> bool:
        """Whether it points to a note, and not to a picture, a source file or a folder."""
        return not _NOT_A_NOTE.search(self.target)


def links_in(text: str) -> Iterator[Link]:
    """Find the links to other files. Those in code, and those to the web, do not count."""
    for block in _PARSER.parse(text[:MAX_READ_CHARS]):
        yield from filter(None, map(link_of, block.children or ()))


def link_of(token: Token) -> Link | None:
    """Give the link to another file that a token opens, if it does."""
    if token.type == "wikilink" and (target := re.split(r"\\?\||#", token.content)[0].strip()):
        return Link("wikilink", target)
    if token.type == "link_open":
        href = str(token.attrs["href"]).partition("#")[0]
        if href and not _EXTERNAL_URL.match(href):
            return Link("link", unquote(href))
    return None


class LinkResolver:
    """The fragments that a link may lead to."""

    def __init__(
        self, fragments: Mapping[Path, Outline], aliases: Mapping[tuple[str, str], Sequence[str]]
    ) -> None:
        """Take the fragments by file, and their aliases by collection and path."""
        self._by_file = {composed(str(file)): each for file, each in fragments.items()}
        self._by_path: dict[str, list[Outline]] = defaultdict(list)
        self._by_title: dict[str, list[Outline]] = defaultdict(list)
        for each in fragments.values():
            for name in (each.title, *aliases.get((each.collection, each.path), ())):
                self._by_title[_normalise(name)].append(each)
            parts = each.path.split("/")
            endings = ("/".join(parts[start:]) for start in range(len(parts)))
            for ending in (f"{each.collection}:{each.path}", *endings):
                self._by_path[_normalise(ending)].append(each)
                self._by_path[_normalise(ending.rpartition(".")[0])].append(each)

    def resolve(self, link: Link, source: Outline, file: Path) -> Outline | None:
        """Read a link as a path from its file, and failing that as a name, as Obsidian does."""
        beside = composed(os.path.normpath(file.parent / link.target))
        if found := self._by_file.get(beside) or self._by_file.get(f"{beside}.md"):
            return found
        name = _normalise(link.target.lstrip("/"))
        choices = self._by_path.get(name, [])
        if link.kind == "link":
            choices = [each for each in choices if each.collection == source.collection]
        return min(
            choices or (self._by_title.get(name, []) if link.kind == "wikilink" else []),
            key=lambda each: (
                each.collection != source.collection,
                PurePosixPath(each.path).parent != PurePosixPath(source.path).parent,
                each.path.count("/"),
            ),
            default=None,
        )


def _normalise(name: str) -> str:
    return re.sub(r"[-_ ]+", " ", composed(name).casefold())


def _wikilink(state: StateInline, silent: bool) -> bool:  # noqa: FBT001 - the parser's signature
    if match := _WIKILINK.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("wikilink", "", 0).content = match[1]
        state.pos = match.end()
    return bool(match)


def make_parser() -> MarkdownIt:
    """Give a parser that knows wikilinks, and to which HTML is plain text."""
    parser = MarkdownIt("commonmark", {"html": False})
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    return parser


_PARSER = make_parser()
