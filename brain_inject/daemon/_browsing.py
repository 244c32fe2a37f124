"""The operations that list, show and walk."""

from pathlib import Path

from brain_inject._browsing import Listed, Selection, Shown, Trail, Walk
from brain_inject._messages import Hit, Query
from brain_inject.daemon._operations import ready_bank, refresh
from brain_inject.daemon._service import Service
from brain_inject.walker import _walk


def listing(service: Service, project: Path, selection: Selection) -> list[Listed]:
    """List a bank's fragments as they are on disk now."""
    refresh(service, project, None)
    return service.bank(project).library.listing(selection)


def show(service: Service, project: Path, name: str) -> Shown:
    """Give one fragment."""
    refresh(service, project, None)
    return service.bank(project).library.show(name)


def walk(service: Service, project: Path, asked: Walk) -> Trail:
    """Walk from a fragment or a query."""
    refresh(service, project, None)
    return _walk.walk(ready_bank(service, project).library, asked)


def search(service: Service, project: Path, query: Query) -> list[Hit]:
    """Search as somebody types. A half-written query that finds nothing is no gap in memory."""
    library = ready_bank(service, project).library
    with service.model.embedder.precedence.urgent():
        return library.search(query)


OPERATIONS = {"list": listing, "search": search, "show": show, "walk": walk}
