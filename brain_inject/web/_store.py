"""The page's operations for the store's tasks and graph."""

from typing import Literal

import msgspec

from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import user_settings
from brain_inject.protocol import operations
from brain_inject.protocol.survey import StoreView, StoreViewRequest
from brain_inject.store import Entry
from brain_inject.store.entity_names import name_of
from brain_inject.store.entries import link_details
from brain_inject.web._context import PageContext, Poll

_NO_STORE = StoreView("no store", [], 0)


def tasks(page: PageContext, poll: Poll) -> dict[str, object] | None:
    """Return the tasks of each status, the latest changed first."""
    if not (view := _view(page, "tasks", poll)):
        return None
    names = {each.id: each.name for each in Registry(page.client.home).agents().values()}
    cards = [_task(entry, names) for entry in msgspec.convert(view.entries, list[Entry])]
    return {"version": view.version, "tasks": cards, "total": view.total}


def graph(page: PageContext, poll: Poll) -> dict[str, object] | None:
    """Return the relationships, with one spelling for each entity, and the notes on entities."""
    if not (view := _view(page, "graph", poll)):
        return None
    spellings: dict[str, str] = {}
    links, notes = [], []

    def first_spelling(name: str) -> str:
        return spellings.setdefault(name_of(name), name)

    for entry in msgspec.convert(view.entries, list[Entry]):
        if link := entry.relationship:
            source, target = first_spelling(link.source), first_spelling(link.target)
            links.append((source, link.type, target, link_details(entry.value)))
        else:
            notes.append((first_spelling(entry.key), entry.value))
    complete = len(view.entries) >= view.total
    return {"version": view.version, "links": links, "notes": notes, "complete": complete}


def _view(page: PageContext, scope: Literal["tasks", "graph"], poll: Poll) -> StoreView | None:
    """Ask for a scope's entries, without creating a store where there is none."""
    if not (user_settings(page.client.home).store_url or page.agent.paths.store.exists()):
        return None if poll.known == _NO_STORE.version else _NO_STORE
    request = StoreViewRequest(scope, poll.known)
    return page.client.call(operations.VIEW_STORE, request, start=poll.start)


def _task(entry: Entry, agent_names: dict[str, str]) -> dict[str, object]:
    fields = dict(entry.value) if isinstance(entry.value, dict) else {"title": entry.value}
    fields.pop("status", None)
    if isinstance(assignee := fields.get("assignee"), str):
        fields["assignee"] = agent_names.get(assignee, assignee)
    return {
        "key": entry.key,
        "status": entry.status,
        "title": fields.pop("title", None) or entry.key,
        "details": fields,
        "tags": entry.tags,
        "time": entry.updated_at,
    }


OPERATIONS = {"tasks": tasks, "graph": graph}
