"""Tasks and the graph."""

from typing import TYPE_CHECKING

from brain_inject._settings import Scope, user_settings
from brain_inject.daemon._store import store_file
from brain_inject.web._desk import Desk

if TYPE_CHECKING:
    from brain_inject.store import Entry

MOST_ENTRIES = 2000
_TEXT_CHARS = 400


def tasks(desk: Desk, _nothing: None) -> dict[str, object]:
    """Give the tasks, the latest changed first."""
    entries = _entries(desk, "tasks")
    latest = sorted(entries[:MOST_ENTRIES], key=lambda entry: entry.updated_at, reverse=True)
    return {"tasks": list(map(_task, latest)), "complete": len(entries) <= MOST_ENTRIES}


def graph(desk: Desk, _nothing: None) -> dict[str, object]:
    """Give the relationships, with each entity under one spelling, and what is said of entities."""
    from brain_inject.store._names import name_of
    from brain_inject.store._text import text_of

    entries = _entries(desk, "graph")
    spellings: dict[str, str] = {}
    links, notes = [], []

    def spelt(name: str) -> str:
        return spellings.setdefault(name_of(name), name)

    for entry in entries[:MOST_ENTRIES]:
        if link := entry.relationship:
            links.append((spelt(link.source), link.type, spelt(link.target)))
        else:
            notes.append((spelt(entry.key), text_of(entry)[:_TEXT_CHARS]))
    return {"links": links, "notes": notes, "complete": len(entries) <= MOST_ENTRIES}


def _entries(desk: Desk, scope: Scope) -> "list[Entry]":
    """Looking must not make a store where there is none."""
    if not (user_settings(desk.client.home).store_url or store_file(desk.agent).exists()):
        return []
    from brain_inject.store import Store

    with Store(desk.client.project) as store:
        return store.list(scope, limit=MOST_ENTRIES + 1)


def _task(entry: "Entry") -> dict[str, object]:
    fields = dict(entry.value) if isinstance(entry.value, dict) else {"title": entry.value}
    fields.pop("status", None)
    return {
        "key": entry.key,
        "status": entry.status,
        "title": str(fields.pop("title", entry.key))[:_TEXT_CHARS],
        "details": [(name, str(value)[:_TEXT_CHARS]) for name, value in fields.items()],
        "tags": entry.tags,
        "time": entry.updated_at,
    }


OPERATIONS = {"tasks": tasks, "graph": graph}
