"""Cut a fragment's text into parts: at headings, or else at list items or paragraphs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from brain_inject.errors import UsageError
from fragments_indexer import parse_fragment, section_level

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FRONT_MATTER = re.compile(r"\ufeff?\s*---[ \t]*\r?\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)")
_BLOCK_PARSER = MarkdownIt("commonmark").disable("inline")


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
    """A text cut into pieces. Joined in this order, they are the text again."""

    front_matter: str
    title: str
    """The lines of the opening heading, if that is the title of the whole."""
    parts: list[Part]


def cut(text: str, at: Sequence[int] = ()) -> Cut:
    """Cut before the given lines of the file, or else where its structure suggests."""
    front_matter = _front_matter(text)
    lines = _LINE.findall(text[len(front_matter) :])
    tokens = _BLOCK_PARSER.parse("".join(lines).removeprefix("\ufeff"))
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
        starts = _at_lines(at, blocks, len(_LINE.findall(front_matter)) + 1)
    else:
        starts = _by_heading(blocks) or _by_item(blocks) or _by_paragraph(blocks, lines)
    opening = _start(blocks[0]) if blocks else first
    parts = []
    for start, end in pairwise([*sorted({opening, *starts}), len(lines)]):
        token, heading = headings.get(start, (None, ""))
        body_start = _end(token) if token else start
        head, body = "".join(lines[start:body_start]), "".join(lines[body_start:end])
        parts.append(Part(heading, head, body))
    return Cut(front_matter, "".join(lines[:opening]), parts)


def _front_matter(text: str) -> str:
    # Prose between two horizontal rules looks like front matter, so the indexer's parser decides.
    match = _FRONT_MATTER.match(text)
    return match[0] if match and not parse_fragment(match[0].encode()).body else ""


def _at_lines(at: Sequence[int], blocks: list[Token], offset: int) -> list[int]:
    allowed = sorted({_start(block) + offset for block in blocks})[1:]
    for line in at:
        if line not in allowed:
            nearest = min(allowed, key=lambda each: abs(each - line), default=None)
            hint = f"; the nearest line that does is {nearest}" if nearest else ""
            raise UsageError(f"line {line} does not begin a later paragraph, item or heading{hint}")
    return [line - offset for line in at]


def _by_heading(blocks: list[Token]) -> list[int]:
    """Cut at the highest level that has two headings, so that subsections stay with theirs."""
    level = section_level(int(block.tag[1]) for block in blocks if block.type == "heading_open")
    return [
        _start(block)
        for before, block in zip([None, *blocks], blocks, strict=False)
        if block.type == "heading_open" and int(block.tag[1]) <= level
        if not (before and before.type == "heading_open")  # a heading alone is no fragment
    ]


def _by_item(blocks: list[Token]) -> list[int]:
    """Cut at list items, if the text is a list with at most one paragraph to introduce it."""
    items = [b for b in blocks if b.type == "list_item_open" and b.markup in "-*+"]
    paragraphs = sum(block.type == "paragraph_open" for block in blocks)
    return list(map(_start, items[1:])) if paragraphs <= 1 else []


def _by_paragraph(blocks: list[Token], lines: list[str]) -> list[int]:
    """Cut at paragraphs. Code, lists, quotations and what follows a colon stay attached."""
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
