"""The operations on the store, apart from its public routes."""

from pathlib import Path

from brain_inject.daemon.service import Service
from brain_inject.protocol.status import StoreStatus
from brain_inject.protocol.survey import StoreView, StoreViewRequest


def status(service: Service, project: Path, _nothing: None) -> StoreStatus:
    """Report on a project's store."""
    service.model.start_loading()
    return service.store.status(service.registry.find(project))


def find_conversation(service: Service, project: Path, harness_pid: int) -> str:
    """Name the conversation that a harness has open in a project, or give "" if in doubt."""
    prefix = f"{service.registry.find(project).id} "
    return service.conversations.find_open(harness_pid, prefix).removeprefix(prefix)


def view(service: Service, project: Path, request: StoreViewRequest) -> StoreView | None:
    """Give the entries that the page shows."""
    return service.store.run(service.registry.find(project), lambda store: store.view(request))
