"""Find the notes whose text a shell line puts before the model. Naming one is not enough."""

import re
from collections.abc import Iterator

from brain_inject.text.shell import Command, commands_in

_VIEWERS = frozenset({"cat", "bat", "head", "tail", "less", "more", "nl"})
_FEW_LINES = re.compile(r"(?:-n?)?\d|-c\d*")
_BANK_PATH = re.compile(r"(?:^|/)(?:\.brain|agents/[0-9a-f]{32}|everywhere)/fragments/(.+)")
_STATEMENT = re.compile(r"""(?:'[^']*+'|"[^"]*+"|\|(?!\|)|>&|&>|[^;&|\n])++""")
_HERE_DOCUMENT = re.compile(
    r"(?<!<)<<-?[ \t]*\\?['\"]?(\w+)['\"]?([^\n]*).*?(?:^[ \t]*\1[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_DIVERTED = re.compile(r"(?<!2)>|\$\(|`")
_WRITES_OWN_WORDS = re.compile(r"\s*(?:echo|printf)\b|\s*(?:cat|tee)\b.*<<")
_OVERWRITTEN = re.compile(r"""(?:(?<!>)>|\btee\s)\s*(?:'([^']+)'|"([^"]+)"|([^\s<>|]+))""")


def notes_shown_by(line: str) -> Iterator[str]:
    """Give the bank path of each note that a line prints, or writes from words of its own."""
    if "brain" not in line and "/fragments/" not in line:
        return
    for statement in _STATEMENT.findall(_HERE_DOCUMENT.sub(r"<<\1\2", line)):
        if _WRITES_OWN_WORDS.match(statement):
            for spellings in _OVERWRITTEN.findall(statement):
                yield from bank_path_in("".join(spellings))
        elif not _DIVERTED.search(statement):
            first, *filters = (_last_command(stage) for stage in statement.split("|"))
            if all(map(_is_viewer, filters)):
                yield from _notes_printed_by(first)


def bank_path_in(path: str) -> list[str]:
    """Give a file's path within a bank, as a list that is empty if it lies in none."""
    return _BANK_PATH.findall(path)


def _last_command(stage: str) -> Command:
    """Give a stage's command without such wrappers as `sudo`."""
    return [("",), *commands_in(stage)][-1]


def _is_viewer(command: Command) -> bool:
    if command[0] in ("head", "tail") and any(map(_FEW_LINES.fullmatch, command[1:])):
        return False
    return command[0] in _VIEWERS or command[:2] == ("sed", "-n")


def _notes_printed_by(command: Command) -> list[str]:
    if _is_viewer(command):
        return [note for argument in command[1:] for note in bank_path_in(argument)]
    for at, word in enumerate(command):  # it may follow a runner, as in `uv run brain-inject`
        if word.endswith("brain-inject") and command[at + 1 : at + 2] == ("show",):
            return [path for path in command[at + 2 :] if not path.startswith("-")][:1]
    return []
