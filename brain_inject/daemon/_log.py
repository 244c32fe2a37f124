"""The operations that read the recall log."""

from pathlib import Path

from brain_inject._decisions import Decision, Span
from brain_inject._recall_log import RecallLog
from brain_inject.daemon._recorder import catch_up
from brain_inject.daemon._service import Service


def log_of(service: Service, project: Path) -> RecallLog:
    """Give a project's log, with every answered prompt in it."""
    catch_up(service)
    return RecallLog(service.home, service.registry.find(project))


def read(service: Service, project: Path, span: Span) -> list[Decision]:
    """Give some decisions, the oldest first."""
    return log_of(service, project).read(span)


def get(service: Service, project: Path, number: int | None) -> Decision:
    """Give one decision by its id, or else the latest."""
    return log_of(service, project).get(number)


def clear(service: Service, project: Path, _nothing: None) -> None:
    """Empty the log."""
    log_of(service, project).clear()


OPERATIONS = {"read": read, "get": get, "clear": clear}
