"""Parse a Markdown file's bytes into a fragment, and find its headings and sections."""

import datetime as dt
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import yaml
from dateutil import parser as dates

from fragments_indexer._errors import UnreadableFragmentError
from fragments_indexer._names import composed
from fragments_indexer._triggers import NO_TRIGGERS, PATH_KEYS, Triggers, one_line, read_triggers

MAX_FRAGMENT_BYTES = 4 * 1024 * 1024
MAX_FRONT_MATTER_CHARS = 16 * 1024
MAX_HEADINGS = 20_000
"""The most headings in a file. Each may begin a chunk, and all its chunks are in memory at once."""
_MAX_TITLE_CHARS = 200
_MAX_WARNINGS = 3

# A horizontal rule looks like the start of front matter, which is told apart by its first key.
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n((?:(?:#.*\n|\n)*+[\w\"'][\w \"'.-]*:.*\n(?:.*\n)*?)??)"
    r"(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
)
_KNOWN_KEY = re.compile(
    r"^(?:(?i:title|tags|date|name|description)|kind|when|commands|paths|errors|always|hold):",
    re.MULTILINE,
)
# People and agents write `title: Fix: the cache` or `title: Issue #4`, and mean all of it.
_UNQUOTED_VALUE = re.compile(
    r"^((?:title|name|description): +|(?:when|commands|errors): +(?!\[))"
    r"(?=[`@]|[^\s\"'|>#].*(?:: |:$| #))(.*)$(?!\n[ \t])",
    re.MULTILINE | re.IGNORECASE,
)
# Cursor writes `globs: *.ts`, in which YAML would take the star for an alias.
_PATHS_FIELD = re.compile(
    rf"^(?:{'|'.join(PATH_KEYS)}):.*(?:\n[ \t-].*)*", re.MULTILINE | re.IGNORECASE
)
_HIDDEN_STAR = "\ue000"
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # in pasted terminal output, it sticks to a word
_FENCE_OR_HEADING = re.compile(
    r"^ {0,3}(?:(?P<fence>`{3,}+(?!.*`)|~{3,}).*"
    r"|(?P<hashes>#{1,6})[ \t\xa0]+(?P<atx>\S.*)"  # a Mac's Option-Space, or pasted
    r"|(?P<setext>\S.*)\n={3,}[ \t]*)$",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Fragment:
    """One note, without its front matter and its title's heading."""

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


@dataclass(frozen=True, slots=True)
class Heading:
    """A heading and where it stands in its text."""

    level: int
    text: str
    start: int
    end: int


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that `title: no` and `tags: [1.10]` survive."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        return str(super().construct_scalar(node)).replace(_HIDDEN_STAR, "*")


def digest_of(content: bytes) -> str:
    """Hash some content to 24 hexadecimal digits."""
    return hashlib.blake2b(content, digest_size=12).hexdigest()


def parse_fragment(content: bytes) -> Fragment:
    """Read a file's bytes. The title is the front matter's, or else the opening heading."""
    fields, body = _split_front_matter(_decode(content))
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
    )


def front_matter_keys(text: str) -> set[str]:
    """Give the keys of a text's front matter in small letters, whatever their values."""
    return set(_split_front_matter(text)[0])


def with_front_matter(text: str, lines: str) -> str:
    """Add lines at the end of a text's front matter, or put them in a new one.

    Where a key stands twice, the later one counts.
    """
    if _split_front_matter(text)[1] == text.strip():
        return f"---\n{lines}---\n{text}"
    match = _FRONT_MATTER.match(text := text.lstrip())
    assert match
    return text[: match.end(1)] + lines + text[match.end(1) :]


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


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    text = text.lstrip()
    match = _FRONT_MATTER.match(text)
    opening, _, rest = text.partition("\n")
    if not match and opening.rstrip() == "---" and _KNOWN_KEY.match(rest):
        raise UnreadableFragmentError("front matter is never closed; end it with a line of ---")
    # After a blank line or a heading, "Note: ..." is more likely prose between two rules.
    if not match or (match[1].startswith(("\n", "#")) and not _KNOWN_KEY.search(match[1])):
        return {}, text.rstrip()
    if len(match[1]) > MAX_FRONT_MATTER_CHARS:
        raise UnreadableFragmentError(f"front matter is over {MAX_FRONT_MATTER_CHARS} characters")
    try:
        source = match[1].replace("\xa0", " ")  # as pasted from a web page
        source = _UNQUOTED_VALUE.sub(_quoted, source)
        source = _PATHS_FIELD.sub(lambda field: field[0].replace("*", _HIDDEN_STAR), source)
        fields = yaml.load(source, _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 1
        raise UnreadableFragmentError(
            f"front matter is not valid YAML at line {line}: {error.problem}"
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        raise UnreadableFragmentError(
            f"front matter is not valid YAML: {one_line(str(error))}"
        ) from None
    if not isinstance(fields, dict):
        return {}, text.rstrip()
    return {key.lower(): value for key, value in fields.items()}, text[match.end() :].strip()


def _quoted(prose: re.Match[str]) -> str:
    return prose[1] + "'" + prose[2].replace("'", "''") + "'"


def _tags(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",") if "," in value else value.split()
    tags = [one_line(tag).removeprefix("#") for tag in value] if isinstance(value, list) else []
    return tuple(dict.fromkeys(filter(None, tags)))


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
