"""Read from a note's own words when it may matter, as if its author had written triggers."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from brain_inject.text.shell import Command, begins_with, commands_in

_RULE = re.compile(
    r"\b(?:never|always|don['’]?t|not|must|avoid|instead|only|should|before|unless)\b",
    re.IGNORECASE,
)
_PERSON = re.compile(
    r"\b(?:the user|user['’]s|maintainer|owner|asked|told|rejected|wants?|prefers?|corrected"
    r"|I|me|my|your?)\b",
    re.IGNORECASE,
)
_FORBIDDEN = re.compile(
    r"\b(?:never|not|don['’]?t|no|avoid|instead of|rather than)\s+"
    r"(?:(?:ever|use|run|call|using|running|with)\s+)*+`?([\w./-]*\w)(?: ([\w./:=-]*\w))?",
    re.IGNORECASE,
)
_CODE = re.compile(r"`([^`\n]{2,200})`")
_QUOTED = re.compile(r'["“]([^"”\n]{2,200})["”]')
_PLAIN_WORDS = frozenset(
    {"and", "as", "at", "because", "for", "here", "in", "on", "or", "since", "to", "unless"}
)
"""A word that goes on with the sentence after a program's name, and so is no argument of it."""
_WORDS_PADDING = 10
_MIN_COMMANDING = 0.15
"""Below this, "instead of `ls`" is more likely a remark in a tutorial than a rule."""
_MIN_COMMAND_WORDS = 3
"""A shorter command, such as `git status`, is quoted in passing too often to mean much."""
_MIN_MESSAGE_CHARS, _MIN_PATH_CHARS = 12, 4


@dataclass(frozen=True, slots=True)
class Wording:
    """How a passage is worded, and what it quotes."""

    like_a_rule: float
    """How much it commands or warns, and tells what a person wants. From 0 to 2."""
    commands: tuple[Command, ...]
    """The commands that it quotes at length."""
    forbidden: tuple[Command, ...]
    """The one or two words after each "never", "instead of" and the like."""
    messages: tuple[str, ...]
    paths: tuple[str, ...]

    def quotes(self, command: Command) -> bool:
        """Say whether the passage quotes how a command begins."""
        return any(begins_with(command, start) for start in self.commands)

    def forbids(self, command: Command) -> bool:
        """Say whether the passage is a rule against a command."""
        return any(
            name == command[0] and set(rest) <= set(command) for name, *rest in self.forbidden
        )


@lru_cache(1024)
def wording_of(text: str) -> Wording:
    """Read a passage. Only English shows a rule; quotes count in any language."""
    code = _CODE.findall(text)
    quotes = code + _QUOTED.findall(text)
    commands = (next(commands_in(each), ()) for each in code if " " in each)
    commands_much = commanding(text) >= _MIN_COMMANDING
    return Wording(
        like_a_rule=commanding(text) + _density(_PERSON, text),
        commands=tuple(each for each in commands if len(each) >= _MIN_COMMAND_WORDS),
        forbidden=tuple(
            (program, word) if word and word not in _PLAIN_WORDS else (program,)
            for program, word in _FORBIDDEN.findall(text)
            if commands_much
        ),
        messages=tuple(q.casefold() for q in quotes if " " in q and len(q) >= _MIN_MESSAGE_CHARS),
        paths=tuple(q for q in code if len(q) >= _MIN_PATH_CHARS and ("/" in q or "." in q)),
    )


def commanding(text: str) -> float:
    """Say how much a text commands or warns, from 0 to 1."""
    return _density(_RULE, text)


def _density(pattern: re.Pattern[str], text: str) -> float:
    return math.sqrt(len(pattern.findall(text)) / (len(text.split()) + _WORDS_PADDING))
