"""Rewrite the links that a move or a split would break, and leave every other byte alone."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt

from brain_inject.tending._snapshot import BankSnapshot
from brain_inject.walker.links import Link

Destination = Callable[[str, str], tuple[str, str]]
"""Maps an old path and a heading in it, or "", to where they are now."""

_LINK = re.compile(
    r"(?<!\\)\[\[(?P<wikilink>[^\[\]\n|]{1,500}?)(?=\\?\|[^\[\]\n]{0,500}\]\]|\]\])"
    r"|(?:(?<!\\)\]\(|^ {0,3}\[(?!\^)[^\[\]\n]{1,500}\]:)[ \t]{0,9}"
    r"(?:<(?P<pointed>[^<>\n]{1,999})>|(?P<bare>(?:[^\s()<]|\([^\s()]{0,99}\)){1,999}))",
    re.MULTILINE,
)
_NOT_RELATIVE = re.compile(r"[a-z][a-z\d+.-]*:|/", re.IGNORECASE)
_PLACEHOLDER = re.compile("\ue000(\\d+)\ue001")
_PARSER = MarkdownIt("commonmark", {"html": False})


@dataclass(frozen=True, slots=True)
class Relinker:
    """Rewrites links, given the bank before a change and after it."""

    old: BankSnapshot
    new: BankSnapshot
    destination: Destination
    may_name: Callable[[str, str], bool]
    """Says whether the note at one new path may be given a link to another."""

    def relink(self, old_path: str, new_path: str) -> str:
        """Return the text at `new_path`, which came from `old_path`, with its links rewritten."""
        text = self.new.texts[new_path]
        edits = []
        for match in _LINK.finditer(text):
            form = str(match.lastgroup)
            rewritten = self._rewrite_target(match[form], form, old_path, new_path)
            if rewritten != match[form]:
                edits.append((*match.span(form), rewritten))
        for start, end, rewritten in reversed(list(_outside_code(text, edits))):
            text = text[:start] + rewritten + text[end:]
        return text

    def _rewrite_target(self, original: str, form: str, old_path: str, new_path: str) -> str:
        target, _, heading = original.partition("#")
        is_wiki = form == "wikilink"
        link = Link("wikilink", target.strip()) if is_wiki else Link("link", unquote(target))
        old_target = self.old.resolve(link, old_path) if target else old_path
        old_file, new_file = _resolve(old_path, link.target), _resolve(new_path, link.target)
        if old_target is None:  # a picture, a source file, or a dead link
            if is_wiki or _NOT_RELATIVE.match(target) or old_file == new_file:
                return original
            slash = "/" if target.endswith("/") else ""
            return _href(old_file, new_path, form) + slash + original[len(target) :]
        path, heading = self.destination(old_target, heading)
        if not self.may_name(new_path, path):
            return original
        new_target = self.new.resolve(link, new_path) if target else new_path
        # Other programs read a Markdown link only as a path, so one that was a path must stay one.
        path_breaks = not is_wiki and old_file == old_target and new_file != path
        if new_target == path and not path_breaks:
            return original
        name = self._wikiname(path, new_path) if is_wiki else _href(path, new_path, form)
        return f"{name}#{heading}" if heading else name

    def _wikiname(self, path: str, source: str) -> str:
        full = path.removesuffix(".md")
        for name in (posixpath.basename(full), full):
            if self.new.resolve(Link("wikilink", name), source) == path:
                return name
        return _relative(full, source)


def _resolve(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), target))


def _relative(path: str, source: str) -> str:
    root = "/" + "bank/" * (path.count("../") + 1)  # deep enough for a path that leaves the bank
    return posixpath.relpath(root + path, root + posixpath.dirname(source))


def _href(path: str, source: str, form: str) -> str:
    special = r"[%#<>:]" if form == "pointed" else r"[%#<>:\s()]"
    return re.sub(special, lambda found: quote(found[0]), _relative(path, source))


def _outside_code(text: str, edits: list[tuple[int, int, str]]) -> Iterator[tuple[int, int, str]]:
    """Yield the edits that are not inside code.

    The parser gives no columns, so this numbers the places and sees which numbers end up in code.
    """
    if not edits:
        return
    for number, (start, _, _) in reversed(list(enumerate(edits))):
        text = f"{text[:start]}\ue000{number}\ue001{text[start:]}"
    in_code = {
        int(number)
        for block in _PARSER.parse(text)
        for token in (block, *(block.children or ()))
        if token.type in ("fence", "code_block", "code_inline")
        for number in _PLACEHOLDER.findall(token.content)
    }
    yield from (edit for number, edit in enumerate(edits) if number not in in_code)
