"""Render an entry as plain text, for the index and for a prompt."""

import json
from collections.abc import Iterator
from typing import Any

from brain_inject.store.entries import Entry, link_details


def text_of(entry: Entry) -> str:
    """Render a value without JSON's quotes and escapes, which cost tokens and hide words."""
    value = entry.value
    if link := entry.relationship:
        rest = link_details(value)
        sentence = f"{link.source} {link.type} {link.target}"
        return f"{sentence} ({_render(rest)})" if rest else sentence
    if entry.status:
        task = value if isinstance(value, dict) else {"description": value}
        return _render({"status": entry.status, **task})
    return _render(value)


def names_of_texts(entry: Entry) -> Iterator[str]:
    """Give the names in `text_of` that only label what follows them.

    The name of a number or a flag is left out, since `port: 5432` says nothing without it.
    """
    pending = [entry.value]
    yield from ("status", "description") if entry.status else ()
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield from (name for name, part in value.items() if not isinstance(part, int | float))
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def _render(value: Any, *, nested: bool = False) -> str:
    if isinstance(value, str):
        return value
    if value and isinstance(value, dict):
        text = "; ".join(f"{name}: {_render(part, nested=True)}" for name, part in value.items())
    elif value and isinstance(value, list):
        text = ", ".join(_render(part, nested=True) for part in value)
    else:
        return json.dumps(value)
    return f"({text})" if nested else text
