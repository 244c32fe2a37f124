"""The page's operations for the store's tasks and graph."""

from brain_inject.bank.settings import Scope, user_settings
from brain_inject.store import Entry, Store
from brain_inject.store.entity_names import name_of
from brain_inject.store.entry_text import text_of
from brain_inject.web._context import PageContext

MAX_ENTRIES = 2000
_TEXT_CHARS = 400


def tasks(page: PageContext, _body: None) -> dict[str, object]:
    """Return the tasks, the latest changed first."""
    entries = _entries(page, "tasks")
    latest = sorted(entries[:MAX_ENTRIES], key=lambda entry: entry.updated_at, reverse=True)
    return {"tasks": list(map(_task, latest)), "complete": len(entries) <= MAX_ENTRIES}


def graph(page: PageContext, _body: None) -> dict[str, object]:
    """Return the relationships, with one spelling for each entity, and the notes on entities."""
    entries = _entries(page, "graph")
    spellings: dict[str, str] = {}
    links, notes = [], []

    def first_spelling(name: str) -> str:
        return spellings.setdefault(name_of(name), name)

    for entry in entries[:MAX_ENTRIES]:
        if link := entry.relationship:
            links.append((first_spelling(link.source), link.type, first_spelling(link.target)))
        else:
            notes.append((first_spelling(entry.key), text_of(entry)[:_TEXT_CHARS]))
    return {"links": links, "notes": notes, "complete": len(entries) <= MAX_ENTRIES}


def _entries(page: PageContext, scope: Scope) -> list[Entry]:
    """List a scope's entries, without creating a store where there is none."""
    if not (user_settings(page.client.home).store_url or page.agent.paths.store.exists()):
        return []
    with Store(page.client.project) as store:
        return store.list(scope, limit=MAX_ENTRIES + 1)


def _task(entry: Entry) -> dict[str, object]:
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
