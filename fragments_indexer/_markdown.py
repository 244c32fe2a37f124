"""Parse a Markdown file's bytes into a fragment, and find its headings and sections."""

import datetime as dt
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

from dateutil import parser as dates

from fragments_indexer._errors import UnreadableFragmentError
from fragments_indexer._front_matter import read_front_matter
from fragments_indexer._names import composed
from fragments_indexer._prose import without_comments
from fragments_indexer._triggers import NO_TRIGGERS, Triggers, one_line, read_triggers

MAX_FRAGMENT_BYTES = 4 * 1024 * 1024
MAX_HEADINGS = 20_000
"""The most headings in a file. Each may begin a chunk, and all its chunks are in memory at once."""
_MAX_TITLE_CHARS = 200
_MAX_WARNINGS = 3

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # in pasted terminal output, it sticks to a word
_FENCE_OR_HEADING = re.compile(
    r"^ {0,3}(?:(?P<fence>`{3,}+(?!.*`)|~{3,}).*"
    r"|(?P<hashes>#{1,6})[ \t\xa0]+(?P<atx>\S.*)"  # a Mac's Option-Space, or pasted
    r"|(?P<setext>\S.*)\n={3,}[ \t]*)$",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Fragment:
    """One note, without its front matter, its comments and its title's heading."""

    title: str
    """Empty when the note gives itself none."""
    body: str
    description: str = ""
    tags: tuple[str, ...] = ()
    date: dt.date | None = None
    triggers: Triggers = NO_TRIGGERS
    warning: str | None = None
    """What could not be understood, though the rest was."""
    title_level: int = field(default=0, compare=False)
    """The level of the opening heading, if that was taken out of the body as the title."""
    aliases: tuple[str, ...] = ()
    """Other names, by which it is found and linked to."""
    comments: str = field(default="", compare=False)
    """What an editor hides. It helps to find the note, but is never shown."""
    field_names: frozenset[str] = frozenset()
    """Names that stand in the body as `name: `, and are shown but never searched."""


@dataclass(frozen=True, slots=True)
class Heading:
    """A heading and where it stands in its text."""

    level: int
    text: str
    start: int
    end: int


def digest_of(content: bytes) -> str:
    """Hash some content to 24 hexadecimal digits."""
    return hashlib.blake2b(content, digest_size=12).hexdigest()


def parse_fragment(content: bytes) -> Fragment:
    """Read a file's bytes. The title is the front matter's, or else the opening heading."""
    front_matter = read_front_matter(text := _decode(content))
    fields = front_matter.fields
    body, comments = without_comments(text[front_matter.body_start :])
    body = body.strip()
    if body.count("\n") >= MAX_HEADINGS and any(islice(headings(body), MAX_HEADINGS, None)):
        raise UnreadableFragmentError(f"it has over {MAX_HEADINGS:,} headings; split it")
    title = one_line(fields.get("title"))
    first, level = next(headings(body), None), 0
    opens = first and body[: first.start].strip() in ("", "---")  # a rule says nothing
    if first and opens and title in ("", first.text) and (rest := body[first.end :]):
        title, body, level = first.text, rest.strip("\n"), first.level
    day = one_line(fields.get("date"))
    date = _date(day) if day else None
    triggers, warnings = read_triggers(fields)
    warnings[:0] = front_matter.warnings
    if day and not date:
        warnings.append(
            f"the date {day[:40]!r} is unclear, so the note has none; write it as YYYY-MM-DD"
        )
    return Fragment(
        title=(title or one_line(fields.get("name")))[:_MAX_TITLE_CHARS],
        body=body,
        description=one_line(fields.get("description")),
        tags=_tags(fields.get("tags")),
        date=date,
        triggers=triggers,
        warning="; ".join(list(dict.fromkeys(warnings))[:_MAX_WARNINGS]) or None,
        title_level=level,
        aliases=_aliases(fields.get("aliases") or fields.get("alias")),
        comments=comments,
    )


def headings(text: str) -> Iterator[Heading]:
    """Find the headings of a text. A `#` comment in a code block is not one."""
    open_fence = ""
    for match in _FENCE_OR_HEADING.finditer(text):
        if fence := match["fence"]:
            if not open_fence:
                open_fence = fence
            elif fence.startswith(open_fence):
                open_fence = ""
        elif not open_fence:
            words = one_line(match["atx"] or match["setext"])
            unclosed = words.rstrip("#")
            words = unclosed.rstrip() if unclosed.endswith(" ") else words
            yield Heading(len(match["hashes"] or "#"), words, *match.span())


def cut_at(text: str, headings: Iterable[Heading]) -> Iterator[tuple[Heading | None, str]]:
    """Give the text before the first heading, and then each heading with the text under it."""
    above, start = None, 0
    for heading in headings:
        yield above, text[start : heading.start]
        above, start = heading, heading.end
    yield above, text[start:]


def with_bare_headings(
    sections: Iterable[tuple[Heading | None, str]],
) -> Iterator[tuple[Heading | None, str]]:
    """Trim each section. A heading with neither text nor a subsection gets its words as text."""
    for (heading, text), (following, _) in pairwise([*sections, (None, "")]):
        is_parent = heading and following and following.level > heading.level
        own_words = heading.text if heading and not is_parent else ""
        yield heading, text.strip("\n").rstrip() or own_words


def section_level(levels: Iterable[int]) -> int:
    """Give the highest level that has two headings, or 0. Subsections then stay with theirs."""
    return min((level for level, count in Counter(levels).items() if count > 1), default=0)


def _decode(content: bytes) -> str:
    if len(content) > MAX_FRAGMENT_BYTES:
        raise UnreadableFragmentError(f"larger than {MAX_FRAGMENT_BYTES >> 20} MB; split it")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableFragmentError(f"not UTF-8 (byte {error.start}); save it as UTF-8") from None
    if "\0" in text:
        raise UnreadableFragmentError("not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return composed(re.sub(r"\r\n?", "\n", _COLOUR_CODE.sub("", text)))


def _tags(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",") if "," in value else value.split()
    tags = [one_line(tag).removeprefix("#") for tag in value] if isinstance(value, list) else []
    return tuple(dict.fromkeys(filter(None, tags)))


def _aliases(value: object) -> tuple[str, ...]:
    names = value.split(",") if isinstance(value, str) else value
    return tuple(filter(None, map(one_line, names))) if isinstance(names, list) else ()


def _date(text: str) -> dt.date | None:
    """Read a date, or give none when it is partial or its day and month could be swapped."""
    year_first = text[:4].isdigit()
    guesses = ((dt.datetime.min, False), (dt.datetime(2, 3, 3), not year_first))  # noqa: DTZ001, DTZ901
    try:
        readings = {
            dates.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
            for default, day_first in guesses
        }
    except (ValueError, OverflowError):
        return None
    return readings.pop() if len(readings) == 1 else None
