"""Where a fragment's text comes apart: at headings, or else at list items or paragraphs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from brain_inject.errors import UsageError
from fragments_indexer import parse_fragment

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FENCED_OFF = re.compile(r"\ufeff?\s*---[ \t]*\r?\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)")
_BLOCKS = MarkdownIt("commonmark").disable("inline")


@dataclass(frozen=True, slots=True)
class Part:
    """A run of whole lines."""

    heading: str
    """The words of the heading with which it opens, if it does."""
    head: str
    """That heading's lines."""
    body: str


@dataclass(frozen=True, slots=True)
class Cut:
    """Joined in this order, the pieces are the text again."""

    front_matter: str
    title: str
    """The lines of the opening heading, if that is the title of the whole."""
    parts: list[Part]


def cut(text: str, at: Sequence[int] = ()) -> Cut:
    """Cut before the given lines of the file, or else where its structure suggests."""
    front_matter = _front_matter(text)
    lines = _LINE.findall(text[len(front_matter) :])
    tokens = _BLOCKS.parse("".join(lines).removeprefix("\ufeff"))
    headings = {
        _start(token): (token, inline.content)
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and not token.level
    }
    blocks = [token for token in tokens if token.map and _is_outermost(token)]
    first = 0
    levels = [token.tag for token, _ in headings.values()]
    if blocks and blocks[0].type == "heading_open" and all(levels[0] < n for n in levels[1:]):
        first = _end(blocks.pop(0))
    if at:
        starts = _chosen(at, blocks, len(_LINE.findall(front_matter)) + 1)
    else:
        starts = _by_heading(blocks) or _by_item(blocks) or _by_paragraph(blocks, lines)
    opening = _start(blocks[0]) if blocks else first
    parts = []
    for start, end in pairwise([*sorted({opening, *starts}), len(lines)]):
        token, words = headings.get(start, (None, ""))
        middle = _end(token) if token else start
        parts.append(Part(words, "".join(lines[start:middle]), "".join(lines[middle:end])))
    return Cut(front_matter, "".join(lines[:opening]), parts)


def _front_matter(text: str) -> str:
    """Two rules around some prose look the same; the indexer is the judge."""
    match = _FENCED_OFF.match(text)
    return match[0] if match and not parse_fragment(match[0].encode()).body else ""


def _chosen(at: Sequence[int], blocks: list[Token], offset: int) -> list[int]:
    allowed = sorted({_start(block) + offset for block in blocks})[1:]
    for line in at:
        if line not in allowed:
            nearest = min(allowed, key=lambda each: abs(each - line), default=None)
            hint = f"; the nearest line that does is {nearest}" if nearest else ""
            raise UsageError(f"line {line} does not begin a later paragraph, item or heading{hint}")
    return [line - offset for line in at]


def _by_heading(blocks: list[Token]) -> list[int]:
    """Cut at the highest level that has two headings, so that subsections stay with theirs."""
    found = [block for block in blocks if block.type == "heading_open"]
    counts = Counter(block.tag for block in found)
    level = min((tag for tag, count in counts.items() if count > 1), default="")
    return [
        _start(block)
        for before, block in zip([None, *blocks], blocks, strict=False)
        if block.type == "heading_open" and block.tag <= level
        if not (before and before.type == "heading_open")  # a heading alone is no fragment
    ]


def _by_item(blocks: list[Token]) -> list[int]:
    """Only for a text that is a list, with at most a paragraph to introduce it."""
    items = [b for b in blocks if b.type == "list_item_open" and b.markup in "-*+"]
    paragraphs = sum(block.type == "paragraph_open" for block in blocks)
    return list(map(_start, items[1:])) if paragraphs <= 1 else []


def _by_paragraph(blocks: list[Token], lines: list[str]) -> list[int]:
    """Code, lists and quotations stay with the paragraph before, as does what a colon announces."""
    return [
        _start(block)
        for before, block in pairwise(blocks)
        if block.type == "paragraph_open" and before.type != "heading_open"
        if not lines[_end(before) - 1].rstrip().endswith(":")
        if not lines[_start(block)].startswith("[^")  # a footnote
    ]


def _is_outermost(token: Token) -> bool:
    return token.level == (1 if token.type == "list_item_open" else 0)


def _start(token: Token) -> int:
    return token.map[0] if token.map else 0


def _end(token: Token) -> int:
    return token.map[1] if token.map else 0
