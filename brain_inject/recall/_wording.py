"""Read from a note's own words when it may matter, as if its author had written triggers."""

import math
import re
import string
from functools import cached_property, lru_cache

from brain_inject.text.shell import Command, begins_with, commands_in

_COMMANDING = frozenset(
    {"never", "always", "dont", "not", "must", "avoid", "instead", "only", "should", "before"}
    | {"unless"}
)
_PERSONAL = frozenset(
    {"maintainer", "owner", "asked", "told", "rejected", "want", "wants", "prefer", "prefers"}
    | {"corrected", "i", "me", "my", "you", "your"}
)
_APOSTROPHES = "'’".encode()
_PUNCTUATION = string.punctuation.replace("_", "").encode()
_TO_WORDS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_NAMED = r"`[^`\n]{2,200}`|[\w./-]*\w(?: (?!or )[\w./:=-]*\w){0,4}"
_FORBIDDEN = re.compile(
    r"\b(?:never|not|don['’]?t|avoid|instead of|rather than) +"
    rf"(?:(?:ever|use|run|call|pass|using|running|with) +)*+({_NAMED})(?: or ({_NAMED}))?",
    re.IGNORECASE,
)
_CODE = re.compile(r"`([^`\n]{2,200})`")
_QUOTED = re.compile(r'["“]([^"”\n]{2,200})["”]')
_REST_OF_SENTENCE = re.compile(
    r" (?:again|and|anymore|as|at|because|directly|for|from|here|in|on|since|to|unless|when)\b.*"
)
_WORDS_PADDING = 10
_MIN_COMMANDING = 0.15
"""Below this, "instead of `ls`" is more likely a remark in a tutorial than a rule."""
_MIN_COMMAND_WORDS = 3
"""A shorter command, such as `git status`, is quoted in passing too often to mean much."""
_MIN_MESSAGE_CHARS, _MIN_PATH_CHARS = 12, 4


class Wording:
    """How a passage is worded, and what it quotes. Only English shows a rule."""

    def __init__(self, text: str) -> None:
        self._text = text
        # As bytes, since this runs for every candidate and a regular expression is far slower.
        plain = text.encode(errors="replace").lower().translate(_TO_WORDS, _APOSTROPHES)
        lowered = plain.decode(errors="replace")
        words, size = lowered.split(), len(text.split()) + _WORDS_PADDING
        self.commanding = math.sqrt(sum(map(_COMMANDING.__contains__, words)) / size)
        """How much it commands or warns, from 0 to about 1."""
        personal = sum(map(_PERSONAL.__contains__, words)) + lowered.count("the user")
        self.personal = math.sqrt(personal / size)
        """How much it tells what a person wants, from 0 to about 1."""

    def quotes_command(self, command: Command) -> bool:
        """Say whether it quotes, at some length, how a command begins."""
        return command[0] in self._text and any(begins_with(command, c) for c in self._commands)

    def forbids(self, command: Command) -> bool:
        """Say whether it is a rule against a command, as "use pnpm, never npm" is."""
        return self.commanding >= _MIN_COMMANDING and any(
            begins_with(command, (command[0], *words) if words[0].startswith("--") else words)
            for words in self._forbidden
        )

    def quotes_message(self, output: str) -> bool:
        """Say whether it quotes some words of a text, which is given in small letters."""
        return bool(output) and any(message in output for message in self._messages)

    def quotes_path(self, path: str) -> bool:
        """Say whether it quotes a path, or a part of it."""
        return any(
            len(quote) >= _MIN_PATH_CHARS and ("/" in quote or "." in quote) and quote in path
            for quote in self._code
        )

    @cached_property
    def _code(self) -> list[str]:
        return _CODE.findall(self._text)

    @cached_property
    def _commands(self) -> list[Command]:
        commands = (next(commands_in(each), ()) for each in self._code if " " in each)
        return [each for each in commands if len(each) >= _MIN_COMMAND_WORDS]

    @cached_property
    def _forbidden(self) -> list[Command]:
        """The commands, or long options, that follow each "never", "instead of" and the like."""
        named = (name for names in _FORBIDDEN.findall(self._text) for name in names if name)
        lines = (n.strip("`") if n[0] == "`" else _REST_OF_SENTENCE.sub("", n) for n in named)
        return [command for line in lines if (command := next(commands_in(line), None))]

    @cached_property
    def _messages(self) -> list[str]:
        quotes = self._code + _QUOTED.findall(self._text)
        return [q.casefold() for q in quotes if " " in q and len(q) >= _MIN_MESSAGE_CHARS]


wording_of = lru_cache(1024)(Wording)
