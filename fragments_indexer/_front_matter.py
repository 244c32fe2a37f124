"""Find a note's front matter, in YAML or TOML, and read every key of it that can be read."""

import datetime as dt
import re
import textwrap
import tomllib
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from fragments_indexer._triggers import OTHER_SPELLINGS, PATH_KEYS

MAX_FRONT_MATTER_CHARS = 16 * 1024
_MAX_NAMED_KEYS = 3

Fields = dict[str, Any]
"""Keys in small letters, each with a text, or a list or a mapping of texts."""

_KNOWN = (
    r"(?:(?i:title|tags|date|name|description|aliases)|kind|when|commands|paths|errors|always|hold)"
)
_KNOWN_KEY = re.compile(rf"^{_KNOWN}:", re.MULTILINE)
_KEY = r"[\w\"'][\w \"'.-]*+"
_CONFLICT_MARK = r"[<=>|]{7}"
# A horizontal rule looks like the start of front matter, which is told apart by its first key.
_YAML_BLOCK = re.compile(
    rf"\s*+---[ \t]*\n((?:(?:#.*\n|\n|{_CONFLICT_MARK}.*\n)*+[ \t]*+{_KEY}:.*\n(?:.*\n)*?)??)"
    r"(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
)
_UNCLOSED_YAML = re.compile(rf"\s*+---[ \t]*\n(?={_KNOWN}:)")
_TOML_BLOCK = re.compile(r"\s*+\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+[ \t]*(?:\n|\Z)")
_YAML_LINES = re.compile(rf"(?:(?:{_KEY}:|[ \t]++\S|- |{_CONFLICT_MARK}).*+(?:\n|\Z))*+")
_PROSE_LINE = re.compile(rf"^(?!{_KEY}:|{_CONFLICT_MARK}|[\s#\]}}]).+", re.MULTILINE)
_YAML_ENTRY = re.compile(r"^[^\s#].*+(?:\n++[ \t#\]}-].*+)*+", re.MULTILINE)
_TOML_ENTRY = re.compile(
    rf"^\[.*+(?:\n(?!\[).*+)*+|^[^\s#].*+(?:\n(?!{_KEY}=|\[).*+)*+", re.MULTILINE
)
_KEY_WITH_ITS_LINES = re.compile(
    r"^([ \t]*+)[\"']?(?P<key>\w++)[\"']? *[:=].*\n(?:(?:\1[ \t\]}#-].*)?\n)*+", re.MULTILINE
)
_COMMENT_LINE = re.compile(r"^[ \t]*+(?:#.*)?\n", re.MULTILINE)

# People and agents write `title: Fix: the cache` or `title: [WIP] Issue #4`, and mean all of it.
_UNQUOTED_VALUE = re.compile(
    r"^((?:title|name|description): ++|(?:when|commands|errors): ++(?![\[{]))"
    r"(?=[`@\[{*&!%]|#\S|[^\s\"'|>#].*(?:: |:$| #))(.*)$(?!\n[ \t])",
    re.MULTILINE | re.IGNORECASE,
)
_PROSE_FIELD = re.compile(r"(title|name|description):(.*)", re.IGNORECASE | re.DOTALL)
_UNSPACED_KEY = re.compile(rf"^({_KNOWN}:)(?:\t+|(?=\S))", re.MULTILINE)
_TAB_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
# YAML would take the star of `globs: *.ts` for an alias, and `tags: #a` for a comment.
_LIST_FIELD = re.compile(
    rf"^(?:tags|{'|'.join(PATH_KEYS)}):.*(?:\n[ \t-].*)*", re.MULTILINE | re.IGNORECASE
)
_TAG_SIGN = re.compile(r"(?<![\]\"'] )#(?=\w)")
_HIDDEN_STAR, _HIDDEN_HASH = "\ue000", "\ue001"
_SYNTAX_ERRORS = (yaml.YAMLError, ValueError, OverflowError, RecursionError)


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """What stands above a note's body."""

    syntax: Literal["YAML", "TOML"] | None = None
    """None if the note has no front matter."""
    start: int = 0
    end: int = 0
    """Where its lines begin and end in the text, without the fences."""
    body_start: int = 0
    fields: Fields = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def read_front_matter(text: str) -> FrontMatter:
    """Read the front matter of a text with plain line ends. A fault costs only its own key."""
    if block := _TOML_BLOCK.match(text):
        return _read(text, "TOML", *block.span(1), block.end())
    if block := _YAML_BLOCK.match(text):
        return _read_fenced_yaml(text, block)
    if opening := _UNCLOSED_YAML.match(text):
        return _read_unclosed_yaml(text, opening.end(), opening.end())
    return FrontMatter()


def front_matter_keys(text: str) -> set[str]:
    """Give the keys of a text's front matter in small letters, whatever their values."""
    return set(read_front_matter(text).fields)


def with_front_matter(
    text: str, lines: str, *, first: bool = False, replacing: Iterable[str] = ()
) -> str:
    """Add lines of `key: JSON` to a text's front matter, or put them in a new one.

    They go last, where they override a key that is there already, unless `first` is set.
    The keys in `replacing` are taken out, in other tools' spellings too.
    """
    found, keys = read_front_matter(text), set(replacing)
    if not found.syntax:
        return f"---\n{lines}---\n{text}"
    keys |= {spelling for spelling, key in OTHER_SPELLINGS.items() if key in keys}
    if found.syntax == "TOML":  # which allows no key twice, and none of ours below a table's name
        keys |= set(re.findall(r"^\w+", lines, re.MULTILINE))
        lines, first = re.sub(r"^(\w+): ", r"\1 = ", lines, flags=re.MULTILINE), True
    own = text[found.start : found.end]
    own = _without_keys(own + "\n" * (own[-1:] not in ("", "\n")), found.syntax, keys)
    if keys and not (own + lines).strip():
        return text[found.body_start :]
    return (
        text[: found.start].lstrip() + (lines + own if first else own + lines) + text[found.end :]
    )


def _without_keys(source: str, syntax: Literal["YAML", "TOML"], keys: Set[str]) -> str:
    """Take some keys' lines out, except for comments and for lines that another key needs."""

    def other_fields(text: str) -> Fields:
        fields = _read(text, syntax, 0, len(text), len(text)).fields
        return {key: value for key, value in fields.items() if key not in keys}

    for entry in reversed(list(_KEY_WITH_ITS_LINES.finditer(source))):
        if entry["key"].lower() in keys:
            comments = "".join(_COMMENT_LINE.findall(entry[0]))
            shorter = source[: entry.start()] + comments + source[entry.end() :]
            source = shorter if other_fields(shorter) == other_fields(source) else source
    return source


def _read_fenced_yaml(text: str, block: re.Match[str]) -> FrontMatter:
    start, end = block.span(1)
    known = [key.start() for key in _KNOWN_KEY.finditer(text, start, end)]
    # After a blank line or a heading, "Note: ..." is more likely prose between two rules.
    if not known and block[1].startswith(("\n", "#")):
        return FrontMatter()
    found = _read(text, "YAML", start, end, block.end())
    if not found.warnings:
        return found
    last_key = known[-1] if known else start
    if not _PROSE_LINE.search(text, _end_of_yaml(text, last_key, end), end):
        return found
    # What closed it was a horizontal rule in the body.
    return _read_unclosed_yaml(text, start, last_key) if known else FrontMatter()


def _read_unclosed_yaml(text: str, start: int, last_key: int) -> FrontMatter:
    end = _end_of_yaml(text, last_key, len(text))
    return _read(text, "YAML", start, end, end, "front matter is never closed by a line of ---")


def _end_of_yaml(text: str, start: int, limit: int) -> int:
    lines = _YAML_LINES.match(text, start, limit)
    return lines.end() if lines else start


def _read(
    text: str, syntax: Literal["YAML", "TOML"], start: int, end: int, body: int, *warnings: str
) -> FrontMatter:
    source = text[start:end].replace("\xa0", " ")  # as pasted from a web page
    if syntax == "YAML":
        source = textwrap.dedent(_TAB_INDENT.sub(lambda indent: indent[0].expandtabs(2), source))
    fields = _try(_yaml if syntax == "YAML" else _toml, source)
    if fields is None:
        fields, unread = _read_by_key(source, syntax)
        for entry, cause in unread[:_MAX_NAMED_KEYS]:
            line = text.count("\n", 0, start) + source.count("\n", 0, entry.start()) + 1
            warnings += (f"{_name_of(entry[0])} at line {line} {cause}, so it is left out",)
    return FrontMatter(syntax, start, end, body, fields, warnings)


def _read_by_key(source: str, syntax: str) -> tuple[Fields, list[tuple[re.Match[str], str]]]:
    """Read each key alone. Also give those that could not be read, with the cause."""
    fields: Fields = {}
    unread, room = [], MAX_FRONT_MATTER_CHARS
    for entry in (_YAML_ENTRY if syntax == "YAML" else _TOML_ENTRY).finditer(source):
        if len(entry[0]) > room:
            unread.append(
                (entry, f"does not fit: front matter is over {MAX_FRONT_MATTER_CHARS:,} characters")
            )
            continue
        room -= len(entry[0])
        if (found := _try(_yaml_entry if syntax == "YAML" else _toml, entry[0])) is None:
            unread.append((entry, f"is not valid {syntax}"))
        fields |= found or {}
    return fields, unread


def _name_of(entry: str) -> str:
    if re.match(_CONFLICT_MARK, entry):
        return "the mark of a merge conflict"
    key = re.match(r"[\w.-]{1,40}(?= *[:=])", entry)
    return f"`{key[0]}`" if key else "the text"


def _try(parse: Callable[[str], object], source: str) -> Fields | None:
    try:
        fields = parse(source) if len(source) <= MAX_FRONT_MATTER_CHARS else None
    except _SYNTAX_ERRORS:
        return None
    return {k.lower(): v for k, v in fields.items()} if isinstance(fields, dict) else None


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that `title: no` and `tags: [1.10]` survive."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        text = str(super().construct_scalar(node))
        return text.replace(_HIDDEN_STAR, "*").replace(_HIDDEN_HASH, "#")


def _yaml(source: str) -> object:
    source = _UNQUOTED_VALUE.sub(_quoted, _UNSPACED_KEY.sub(r"\1 ", source))
    source = _LIST_FIELD.sub(
        lambda found: _TAG_SIGN.sub(_HIDDEN_HASH, found[0].replace("*", _HIDDEN_STAR)), source
    )
    return yaml.load(source, _Loader) or {}


def _yaml_entry(entry: str) -> Fields | None:
    """Read one key, and any that were indented below it by mistake. Prose counts as written."""
    if (fields := _try(_yaml, entry)) is not None:
        return fields
    first, _, below = entry.partition("\n")
    siblings = _try(_yaml, textwrap.dedent(below)) if _KNOWN_KEY.match(below.lstrip()) else None
    if siblings and (own := _try(_yaml, first)) and all(own.values()):
        return own | siblings
    prose = _PROSE_FIELD.match(entry)
    return {prose[1]: prose[2]} if prose else None


def _quoted(prose: re.Match[str]) -> str:
    return prose[1] + "'" + prose[2].replace("'", "''") + "'"


def _toml(source: str) -> object:
    fields = tomllib.loads(source)
    taxonomies = fields.get("taxonomies")  # where Zola keeps tags
    return _as_texts((taxonomies if isinstance(taxonomies, dict) else {}) | fields)


def _as_texts(value: object) -> object:
    if isinstance(value, dict):
        return {key: _as_texts(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_texts, value))
    return value.isoformat() if isinstance(value, dt.date) else str(value)
