"""Loads the prompt files, and selects and formats data for a model."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from pydantic_core import to_json

from brain_inject.synthesis._records import Item


@cache
def load_prompt(name: str) -> str:
    """The text of `prompts/NAME.md`."""
    folder = files("brain_inject.synthesis") / "prompts"
    return (folder / f"{name}.md").read_text(encoding="utf-8").strip()


def as_json(value: object) -> str:
    """Return indented JSON, with `</` escaped so that it cannot close the tag around it."""
    return to_json(value, indent=2).decode().replace("</", "<\\/")


def tagged_json(**values: object) -> str:
    """Return each value as JSON, inside a tag named after its keyword."""
    return "\n\n".join(f"<{tag}>\n{as_json(value)}\n</{tag}>" for tag, value in values.items())


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens without a tokenizer, at four bytes of UTF-8 to a token."""
    return -(-len(text.encode()) // 4)


def item_for_prompt(item: Item) -> dict[str, object]:
    """An item as a model sees it."""
    return {
        "id": item.id,
        "data": item.data,
        "times_seen": item.touch_count,
        "last_updated": item.last_updated.isoformat(timespec="minutes"),
    } | ({"signals": item.signals} if item.signals else {})


def words(value: object) -> set[str]:
    """The words in some text, or in the values of some data."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return set().union(*map(words, value))
    return set(re.findall(r"\w+", str(value).casefold()))


def most_similar(items: Iterable[Item], text: str, budget: int) -> list[Item]:
    """The items that share most words with `text`, as many as fit in `budget` tokens."""
    wanted = words(text)
    chosen: list[Item] = []
    for item in sorted(items, key=lambda item: -len(wanted & words(item.data))):
        budget -= estimate_tokens(as_json(item_for_prompt(item)))
        if budget < 0 and chosen:
            break
        chosen.append(item)
    return chosen
