"""Format text for the terminal and for `--json`."""

import json
import re
import shlex

import msgspec

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def strip_control_codes(text: str) -> str:
    """Replace control characters, so that a note's text cannot control the terminal."""
    return _CONTROL.sub("\ufffd", text)


def json_text(value: object) -> str:
    """Format a value as indented JSON."""
    return json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)


def counted(number: int, noun: str) -> str:
    """Format a number with its noun, as in `1 file` or `2 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def on_one_line(text: str) -> str:
    """Replace whatever is not printable, line breaks included."""
    return "".join(c if c.isprintable() else "\ufffd" for c in text)


def command_line(words: str, *arguments: str) -> str:
    """Word one of our commands for the shell, so that no argument is taken for an option."""
    separator = ["--"] if any(argument.startswith("-") for argument in arguments) else []
    return shlex.join(["brain-inject", *words.split(), *separator, *arguments])
