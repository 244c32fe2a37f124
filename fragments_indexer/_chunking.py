"""Cut a fragment along its structure into chunks that each make sense alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from semantic_text_splitter import MarkdownSplitter

from fragments_indexer._markdown import Fragment, Heading, cut_at, headings

CHUNK_CHARS = 1000
_MAX_HEADING_CHARS = 200
_MAX_DESCRIPTION_CHARS = 400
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
    chunks = [
        Chunk(". ".join(filter(None, [*title, trail[-_MAX_HEADING_CHARS:]])), text)
        for trail, section in _sections(fragment.body)
        for text in ([section] if len(section) <= size else _split_in_windows(section, size))
    ]
    if not chunks and (only := fragment.body or fragment.description or fragment.title):
        return [Chunk(fragment.title, text) for text in _split_in_windows(only, size)]
    return chunks


def plain(markdown: str) -> str:
    """Drop URLs and markup, which cost the model time and tell it little."""
    return " ".join(_MARKUP.sub(" ", _LINK_TARGET.sub(" ", markdown)).split())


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
