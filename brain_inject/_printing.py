"""Make text fit to print."""

import json
import re

import msgspec

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Keep a note's text from steering the terminal."""
    return _CONTROL.sub("\ufffd", text)


def json_text(value: object) -> str:
    """Write a result for programs."""
    return json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)
