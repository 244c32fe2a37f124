"""Cut a fragment's text into parts: at headings, or else at list items or paragraphs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from brain_inject.errors import UsageError
from fragments_indexer import (
    MAX_FRAGMENT_BYTES,
    MAX_HEADINGS,
    headings,
    read_front_matter,
    section_level,
)

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PART_CHARS, _PART_LINES = 200_000, MAX_HEADINGS // 2
"""The size of the parts of a note that is too long. Links are read only that far into a note."""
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
    by_line = {
        _start(token): (token, inline.content)
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and not token.level
    }
    blocks = [token for token in tokens if token.map and _is_outermost(token)]
    first = 0
    levels = [token.tag for token, _ in by_line.values()]
    if blocks and blocks[0].type == "heading_open" and all(levels[0] < n for n in levels[1:]):
        first = _end(blocks.pop(0))
    if at:
        starts = _at_lines(at, blocks, len(_LINE.findall(front_matter)) + 1)
    else:
        starts = _by_heading(blocks) or _by_item(blocks) or _by_paragraph(blocks, lines)
    opening = _start(blocks[0]) if blocks else first
    parts = []
    for start, end in pairwise([*sorted({opening, *starts}), len(lines)]):
        token, heading = by_line.get(start, (None, ""))
        body_start = _end(token) if token else start
        head, body = "".join(lines[start:body_start]), "".join(lines[body_start:end])
        parts.append(Part(heading, head, body))
    return Cut(front_matter, "".join(lines[:opening]), parts)


def is_too_long(text: str) -> bool:
    """Say whether a text is too long to be indexed."""
    return len(text.encode()) > MAX_FRAGMENT_BYTES or sum(1 for _ in headings(text)) > MAX_HEADINGS


def cut_to_size(text: str) -> Cut:
    """Cut a very long text into parts that can be indexed, each at the best place near its end."""
    front_matter = _front_matter(text)
    start, parts = len(front_matter), []
    while start < len(text):
        window = "".join(_LINE.findall(text, start, start + _PART_CHARS)[:_PART_LINES])
        found = list(headings(window))
        end = len(window)
        if start + end < len(text):
            gaps = (window.rfind(gap) + len(gap) for gap in ("\n\n", "\n\r\n", "\n", " "))
            places = [*(each.start for each in found[-1:]), *gaps, end]
            end = next(at for at in places if at > len(window) // 2)
        heading, head = (found[0].text, found[0].end) if found and not found[0].start else ("", 0)
        parts.append(Part(heading, window[:head], window[head:end]))
        start += end
    return Cut(front_matter, "", parts)


def _front_matter(text: str) -> str:
    """Give the lines of the front matter as they are saved, whatever their ends."""
    plain = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    count = len(_LINE.findall(plain, 0, read_front_matter(plain).body_start))
    return "".join(line[0] for line in islice(_LINE.finditer(text), count))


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
