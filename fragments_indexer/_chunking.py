"""Cut a fragment along its structure into chunks that each make sense alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from semantic_text_splitter import MarkdownSplitter

from fragments_indexer._markdown import Fragment, Heading, cut_at, headings
from fragments_indexer._scraps import is_label, without_blobs, without_decoration

CHUNK_CHARS = 1000
_MAX_HEADING_CHARS = 200
_MAX_DESCRIPTION_CHARS = 400
_MAX_SCRAP_SHARE = 0.3
"""The share of a chunk's size that the scraps folded into it may have."""
_WINDOW_CHARS = 32_000

_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|https?://\S+")
_MARKUP = re.compile(r"^ *```\w*|[`*\[\]|#>]+|[-=_+~.─━]{3,}", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a fragment's text, with the context needed to understand it."""

    context: str
    """The fragment's title and description, and the headings above the passage."""
    text: str

    @property
    def searchable(self) -> str:
        """What is embedded. It leaves out the file's name, so that renaming costs nothing."""
        return f"{self.context}\n{plain(self.text)}".strip()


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
        Chunk(". ".join(filter(None, [*title, piece.context])), piece.text)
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


def _sections(body: str) -> Iterator[tuple[str, str]]:
    """Give the text under each heading, with the trail of headings that leads to it."""
    trail: list[Heading] = []
    for heading, text in cut_at(body, headings(body)):
        if heading:
            trail = [*(above for above in trail if above.level < heading.level), heading]
        if text := text.strip():
            yield " > ".join(above.text for above in trail), text
