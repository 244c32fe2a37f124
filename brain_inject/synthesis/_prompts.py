"""The prompt files, and the one way in which data is shown to a model."""

from functools import cache
from importlib.resources import files

from pydantic_core import to_json


@cache
def prompt(name: str) -> str:
    """The text of `prompts/NAME.md`."""
    folder = files("brain_inject.synthesis") / "prompts"
    return (folder / f"{name}.md").read_text(encoding="utf-8").strip()


def as_json(value: object) -> str:
    """Indented JSON that cannot close the tag around it."""
    return to_json(value, indent=2).decode().replace("</", "<\\/")


def blocks(**values: object) -> str:
    """Each value as JSON, in a tag of its name."""
    return "\n\n".join(f"<{tag}>\n{as_json(value)}\n</{tag}>" for tag, value in values.items())


def tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four bytes of UTF-8 to a token."""
    return -(-len(text.encode()) // 4)
