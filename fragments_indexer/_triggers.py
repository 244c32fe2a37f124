"""A fragment's triggers: the keys of its front matter that say when it matters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pathspec import GitIgnoreSpec

KINDS = ("rule", "pitfall", "decision", "reference", "status")
TRIGGER_LISTS = ("when", "commands", "paths", "errors")
"""The fields of `Triggers` that hold what can fire."""
PATH_KEYS = ("paths", "globs", "applyto")
_SPELLINGS = {key: key for key in TRIGGER_LISTS} | dict.fromkeys(PATH_KEYS, "paths")
OTHER_SPELLINGS = {"triggers": "when", "alwaysapply": "always"} | dict.fromkeys(PATH_KEYS, "paths")
_MAX_GLOBS = 1000

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_GLOB_IN_LIST = re.compile(r"(?:\{[^{}]*\}|[^,])+")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


@dataclass(frozen=True, slots=True)
class Triggers:
    """When a fragment matters, in its author's words. Every part is optional."""

    kind: str = ""
    """One of `KINDS`."""
    when: tuple[str, ...] = ()
    """What someone might say just before the note matters."""
    commands: tuple[str, ...] = ()
    """The first words of commands."""
    paths: tuple[str, ...] = ()
    """Patterns in gitignore syntax."""
    errors: tuple[str, ...] = ()
    """Literal pieces of error messages."""
    always: bool = False
    hold: bool = False
    emptied: tuple[str, ...] = ()
    """The lists that were written as `[]`, which no supplied triggers may fill."""

    @property
    def say_when(self) -> bool:
        """Whether there is a phrase, a command, a path or an error to fire."""
        return bool(self.when or self.commands or self.paths or self.errors)

    @property
    def fields(self) -> dict[str, object]:
        """The keys of the front matter that says all this."""
        keys = ("kind", *TRIGGER_LISTS, "always", "hold")
        return {key: value for key in keys if (value := getattr(self, key))}

    def filled_from(self, other: "Triggers") -> "Triggers":
        """Take the kind and the lists that these triggers leave out from others."""
        missing = (
            k for k in ("kind", *TRIGGER_LISTS) if not (getattr(self, k) or k in self.emptied)
        )
        return replace(self, **{key: getattr(other, key) for key in missing})


NO_TRIGGERS = Triggers()


def read_triggers(fields: Mapping[str, object]) -> tuple[Triggers, list[str]]:
    """Read front matter whose keys are in small letters, in our spelling or another tool's.

    Also say what could not be understood, and is therefore left out.
    """
    reader = _Reader(fields)
    triggers = Triggers(
        kind=reader.kind(),
        when=reader.texts("when", "triggers"),
        commands=reader.texts("commands"),
        paths=reader.globs(),
        errors=reader.texts("errors"),
        always=reader.flag("always" if fields.get("always") else "alwaysapply"),
        hold=reader.flag("hold"),
        emptied=tuple(_SPELLINGS[key] for key in _SPELLINGS if fields.get(key) == []),
    )
    if triggers.hold and not triggers.commands:
        reader.warnings.append("`hold` does nothing without `commands`")
    return triggers, reader.warnings


def one_line(value: object) -> str:
    """Give a text from front matter on one line, or "" if it is no text."""
    if not isinstance(value, str):
        return ""
    # YAML leaves an emoji that was escaped the JSON way as two halves, which cannot be stored.
    whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return " ".join(whole.split())


class _Reader:
    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = fields
        self.warnings: list[str] = []

    def kind(self) -> str:
        kind = one_line(self._fields.get("kind")).lower()
        if kind in KINDS:
            return kind
        if kind:
            self.warnings.append(f"`kind` must be one of {', '.join(KINDS)}, not {kind[:40]!r}")
        metadata = self._fields.get("metadata")  # Claude Code's memories have it in either place
        typed = metadata if isinstance(metadata, dict) and "type" in metadata else self._fields
        return "rule" if typed.get("type") == "feedback" else ""

    def flag(self, key: str) -> bool:
        value = self._fields.get(key) or "false"
        if (flag := _FLAGS.get(one_line(value).lower())) is None:
            self.warnings.append(f"`{key}` must be true or false, so it counts as false")
        return bool(flag)

    def texts(self, *keys: str) -> tuple[str, ...]:
        texts = (one_line(text) for key in keys for text in self._items(key))
        return tuple(dict.fromkeys(filter(None, texts)))

    def globs(self) -> tuple[str, ...]:
        """Read patterns as editors write them: joined by commas, and with `{a,b}` for a choice."""
        pending = [
            g.strip() for text in self.texts(*PATH_KEYS) for g in _GLOB_IN_LIST.findall(text)
        ]
        globs: list[str] = []
        while pending and len(globs) + len(pending) <= _MAX_GLOBS:
            glob = pending.pop(0).removeprefix("./")
            if choice := _BRACES.search(glob):
                before, after = glob[: choice.start()], glob[choice.end() :]
                pending[:0] = [before + each.strip() + after for each in choice[1].split(",")]
            elif glob and self._is_valid(glob):
                globs.append(glob)
        if pending:
            self.warnings.append(f"`paths` has over {_MAX_GLOBS:,} patterns; some are left out")
        return tuple(globs)

    def _is_valid(self, glob: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([glob])
        except (ValueError, re.error):
            self.warnings.append(f"the pattern {glob[:40]!r} in `paths` is not gitignore syntax")
            return False
        return True

    def _items(self, key: str) -> Iterator[str]:
        value = self._fields.get(key, [])
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                yield from item.splitlines()
            elif isinstance(item, dict) and all(isinstance(each, str) for each in item.values()):
                # YAML reads an unquoted `error: unknown flag` as a key with a value.
                yield from (f"{start}: {rest}" for start, rest in item.items())
            else:
                self.warnings.append(f"`{key}` must be a text or a list of texts")
