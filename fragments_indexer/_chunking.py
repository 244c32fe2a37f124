"""Cut a fragment along its structure into chunks that each make sense alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from semantic_text_splitter import MarkdownSplitter

from fragments_indexer._keywords import terms_of
from fragments_indexer._markdown import Fragment, Heading, cut_at, headings, with_bare_headings
from fragments_indexer._scraps import is_label, without_blobs, without_decoration

CHUNK_CHARS = 1000
_MAX_HEADING_CHARS = 200
_MAX_DESCRIPTION_CHARS = 400
_MAX_SCRAP_SHARE = 0.3
"""The share of a chunk's size that the scraps folded into it may have."""
_WINDOW_CHARS = 32_000
_MIN_STATEMENT_WORDS = 3

_URL = re.compile(r"https?://[^\s)>\]\"'`]+")
_FIELD_NAME = re.compile(r"(?:^|(?<=; )|(?<=\())([^;:()]{1,200}): ")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|https?://\S+")
_MARKUP = re.compile(r"^ *```\w*|[`*\[\]|#>]+|[-=_+~.─━]{3,}", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a fragment's text, with the context needed to understand it."""

    context: str
    """The fragment's title and description, and the headings above the passage."""
    text: str
    field_names: frozenset[str] = frozenset()

    @property
    def searchable(self) -> str:
        """What is embedded. It leaves out the file's name, so that renaming costs nothing."""
        text = self.text
        if names := self.field_names:
            text = _FIELD_NAME.sub(lambda name: "" if name[1] in names else name[0], text)
        return f"{self.context}\n{plain(text)}".strip()

    @property
    def urls(self) -> str:
        """The web addresses that it holds, but for pictures. They are found by keyword only."""
        return " ".join(_URL.findall(without_decoration(self.text))) if "://" in self.text else ""


def split(fragment: Fragment, size: int = CHUNK_CHARS) -> list[Chunk]:
    """Cut at every heading, then at the largest blocks that fit in `size` characters."""
    title = [fragment.title, fragment.description[:_MAX_DESCRIPTION_CHARS]]
    body = without_blobs(fragment.body)
    pieces = [
        Chunk(trail[-_MAX_HEADING_CHARS:], text)
        for trail, section in _sections(body)
        for text in ([section] if len(section) <= size else _split_in_windows(section, size))
    ]
    chunks = [
        Chunk(". ".join(filter(None, [*title, piece.context])), piece.text, fragment.field_names)
        for piece in _fold_scraps(pieces, size)
    ]
    if not chunks and (only := body or fragment.description or fragment.title):
        return [Chunk(fragment.title, text) for text in _split_in_windows(only, size)]
    return chunks


def plain(markdown: str) -> str:
    """Drop URLs and markup, which cost the model time and tell it little."""
    return " ".join(_MARKUP.sub(" ", _LINK_TARGET.sub(" ", markdown)).split())


def _fold_scraps(pieces: list[Chunk], size: int) -> list[Chunk]:
    """Fold each scrap into the prose that follows it, or else into the last prose.

    A scrap is a picture, a line of tags, or a label such as `Status: resolved` above the first
    prose. Alone it would be little but the title, and so match better than the prose does.
    """
    prose: list[Chunk] = []
    scraps: list[Chunk] = []
    for piece in pieces:
        rest = without_decoration(piece.text)
        is_scrap = not rest or (not prose and is_label(rest, under_heading=bool(piece.context)))
        if is_scrap and len(_words_of([*scraps, piece])) <= _MAX_SCRAP_SHARE * size:
            scraps += [piece] if _words_of([piece]) else []
        else:
            prose.append(_with_scraps(piece, scraps, size))
            scraps = []
    return [*prose[:-1], _with_scraps(prose[-1], scraps, size)] if prose else pieces


def _with_scraps(prose: Chunk, scraps: list[Chunk], size: int) -> Chunk:
    """Let the prose be found by the scraps' words. Labels are facts, so they are shown too."""
    if not scraps:
        return prose
    labels = [
        f"{scrap.context}: {label}" if scrap.context else label
        for scrap in scraps
        if (label := without_decoration(scrap.text))
    ]
    text = "\n\n".join([*labels, prose.text])
    text = text if len(text) <= size else prose.text
    unshown = _words_of([scrap for scrap in scraps if scrap.text not in text])
    return Chunk(". ".join(filter(None, [prose.context, unshown])), text)


def _words_of(pieces: list[Chunk]) -> str:
    return plain(" ".join(f"{piece.context} {piece.text}" for piece in pieces).replace("![", "["))


def _split_in_windows(text: str, size: int) -> Iterator[str]:
    """Split a window at a time, because the splitter's cost grows faster than its input."""
    splitter = MarkdownSplitter(size)
    start = 0
    while len(text) - start > _WINDOW_CHARS:
        end = start + _WINDOW_CHARS
        gaps = (text.rfind(gap, end - _WINDOW_CHARS // 2, end) for gap in ("\n\n", "\n", " "))
        end = next((at for at in gaps if at >= 0), end)
        yield from splitter.chunks(text[start:end])
        start = end
    yield from splitter.chunks(text[start:])


def _sections(body: str) -> list[tuple[str, str]]:
    """Give the text under each heading, with the trail of headings that leads to it.

    A heading with nothing under it is text itself. A short one, such as a template leaves empty,
    stays with the text above it.
    """
    trail: list[Heading] = []
    sections: list[tuple[str, list[str]]] = []
    for heading, text in with_bare_headings(cut_at(body, headings(body))):
        if heading:
            trail = [*(above for above in trail if above.level < heading.level), heading]
        is_bare = heading and text == heading.text
        if is_bare and heading and sections and len(terms_of(text)) < _MIN_STATEMENT_WORDS:
            sections[-1][1].append(body[heading.start : heading.end].strip())
        elif text:
            above = trail[:-1] if is_bare else trail
            sections.append((" > ".join(each.text for each in above), [text.strip()]))
    return [(context, "\n\n".join(texts)) for context, texts in sections]
