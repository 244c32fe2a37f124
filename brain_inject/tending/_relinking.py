"""Rewrite the links that a move or a split would break, and leave every other byte alone."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt

from brain_inject.tending._shelf import Shelf
from brain_inject.walker._links import Link

Destination = Callable[[str, str], tuple[str, str]]
"""Takes an old path and a heading in it, or "", to where they are now."""

_LINK = re.compile(
    r"(?<!\\)\[\[(?P<wikilink>[^\[\]\n|]{1,500}?)(?=\\?\|[^\[\]\n]{0,500}\]\]|\]\])"
    r"|(?:(?<!\\)\]\(|^ {0,3}\[(?!\^)[^\[\]\n]{1,500}\]:)[ \t]{0,9}"
    r"(?:<(?P<pointed>[^<>\n]{1,999})>|(?P<bare>(?:[^\s()<]|\([^\s()]{0,99}\)){1,999}))",
    re.MULTILINE,
)
_NOT_RELATIVE = re.compile(r"[a-z][a-z\d+.-]*:|/", re.IGNORECASE)
_MARK = re.compile("\ue000(\\d+)\ue001")
_PARSER = MarkdownIt("commonmark", {"html": False})


@dataclass(frozen=True, slots=True)
class Relinker:
    """The bank before a change and after it."""

    old: Shelf
    new: Shelf
    destination: Destination

    def relinked(self, was: str, now: str) -> str:
        """Give the text of the file `now`, which came from `was`, with its links mended."""
        text = self.new.texts[now]
        mends = []
        for match in _LINK.finditer(text):
            form = str(match.lastgroup)
            if (mended := self._mended(match[form], form, was, now)) != match[form]:
                mends.append((*match.span(form), mended))
        for start, end, mended in reversed(list(_outside_code(text, mends))):
            text = text[:start] + mended + text[end:]
        return text

    def _mended(self, written: str, form: str, was: str, now: str) -> str:
        target, _, heading = written.partition("#")
        wiki = form == "wikilink"
        link = Link("wikilink", target.strip()) if wiki else Link("link", unquote(target))
        meant = self.old.follow(link, was) if target else was
        beside = _beside(was, link.target)
        if meant is None:  # a picture, a source file, or a dead link
            if wiki or _NOT_RELATIVE.match(target) or beside == _beside(now, link.target):
                return written
            slash = "/" if target.endswith("/") else ""
            return _href(beside, now, form) + slash + written[len(target) :]
        path, heading = self.destination(meant, heading)
        reached = self.new.follow(link, now) if target else now
        # Other programs read a Markdown link only as a path, so one that was a path must stay one.
        strays = not wiki and beside == meant and _beside(now, link.target) != path
        if reached == path and not strays:
            return written
        name = self._wikiname(path, now) if wiki else _href(path, now, form)
        return f"{name}#{heading}" if heading else name

    def _wikiname(self, path: str, source: str) -> str:
        full = path.removesuffix(".md")
        for name in (posixpath.basename(full), full):
            if self.new.follow(Link("wikilink", name), source) == path:
                return name
        return _relative(full, source)


def _beside(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), target))


def _relative(path: str, source: str) -> str:
    root = "/" + "bank/" * (path.count("../") + 1)  # deep enough for a path that leaves the bank
    return posixpath.relpath(root + path, root + posixpath.dirname(source))


def _href(path: str, source: str, form: str) -> str:
    special = r"[%#<>:]" if form == "pointed" else r"[%#<>:\s()]"
    return re.sub(special, lambda found: quote(found[0]), _relative(path, source))


def _outside_code(text: str, mends: list[tuple[int, int, str]]) -> Iterator[tuple[int, int, str]]:
    """The parser gives no columns, so number the places and see which numbers end up in code."""
    if not mends:
        return
    for number, (start, _, _) in reversed(list(enumerate(mends))):
        text = f"{text[:start]}\ue000{number}\ue001{text[start:]}"
    in_code = {
        int(number)
        for block in _PARSER.parse(text)
        for token in (block, *(block.children or ()))
        if token.type in ("fence", "code_block", "code_inline")
        for number in _MARK.findall(token.content)
    }
    yield from (mend for number, mend in enumerate(mends) if number not in in_code)
