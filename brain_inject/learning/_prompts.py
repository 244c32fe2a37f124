"""Load the prompts of learning, and wrap data for them."""

import json
from pathlib import Path

_FOLDER = Path(__file__).with_name("prompts")


def prompt(*names: str) -> str:
    """Join the texts of some files in `prompts`."""
    return "\n\n".join((_FOLDER / f"{name}.md").read_text("utf-8").strip() for name in names)


def tagged(name: str, value: object) -> str:
    """Give a value as JSON inside a tag, which nothing in the value can close."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return "<{0}>\n{1}\n</{0}>".format(name, text.replace("</", "<\\/"))
