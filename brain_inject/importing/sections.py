"""Split a long file by heading into fragments that each hold one subject."""

from collections.abc import Iterator
from dataclasses import replace

from fragments_indexer import Fragment, cut_at, headings, section_level, with_bare_headings

_MAX_UNSPLIT_CHARS = 4000


def demote_title(note: Fragment) -> Fragment:
    """Move the title back into the body if it is only the first of several such headings."""
    if any(heading.level <= note.title_level for heading in headings(note.body)):
        return replace(note, title="", body=f"{'#' * note.title_level} {note.title}\n{note.body}")
    return note


def sections(body: str, breadcrumb: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each section with the headings that lead to it.

    The cut is at the highest level that has two headings. Only a long section is cut again, so
    that a "Cause" stays with its "Fix".
    """
    found = list(headings(body))
    level = section_level(heading.level for heading in found)
    if not level or (breadcrumb and len(body) <= _MAX_UNSPLIT_CHARS):
        if body:
            yield breadcrumb, body
        return
    cuts = (each for each in found if each.level <= level)
    for heading, text in with_bare_headings(cut_at(body, cuts)):
        if heading:
            yield from sections(text, (*breadcrumb, heading.text))
        elif text:
            yield breadcrumb, text.strip()
