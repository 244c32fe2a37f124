"""A long file, split by heading into fragments that each hold one subject."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from fragments_indexer import Fragment, headings

_LONGEST_WHOLE_CHARS = 4000


def untitled_if_a_list(note: Fragment) -> Fragment:
    """Give an opening heading back to the body if it is only the first of its kind."""
    if any(heading.level <= note.title_level for heading in headings(note.body)):
        return replace(note, title="", body=f"{'#' * note.title_level} {note.title}\n{note.body}")
    return note


def sections(body: str, trail: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Give each section with the headings that lead to it.

    The cut is at the highest level that has two headings. Only a long section is cut again, so
    that a "Cause" stays with its "Fix".
    """
    found = list(headings(body))
    counts = Counter(heading.level for heading in found)
    level = min((level for level, count in counts.items() if count > 1), default=0)
    if not level or (trail and len(body) <= _LONGEST_WHOLE_CHARS):
        if body:
            yield trail, body
        return
    cuts = [heading for heading in found if heading.level <= level]
    if opening := body[: cuts[0].start].strip():
        yield trail, opening
    ends = [*(heading.start for heading in cuts[1:]), len(body)]
    for heading, end in zip(cuts, ends, strict=True):
        yield from sections(body[heading.end : end].strip("\n").rstrip(), (*trail, heading.text))
