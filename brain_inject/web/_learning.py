"""Neurons, their events and the review queue."""

from dataclasses import asdict

from brain_inject.learning import _review
from brain_inject.learning._journal import brain_state, happenings
from brain_inject.web._desk import Desk

_MOST_EVENTS = 100


def learning(desk: Desk, _nothing: None) -> dict[str, object]:
    """Give the brain as it was last left, with its events, the newest first."""
    agent = desk.agent
    return {
        "brain": brain_state(agent),
        "events": happenings(agent)[::-1][:_MOST_EVENTS],
        "waiting": [{**asdict(change), "diff": change.diff} for change in _review.waiting(agent)],
    }


def accept(desk: Desk, change: str) -> None:
    """Make a change that waits for review."""
    _review.accept(desk.agent, [change])
    desk.reindex()


def reject(desk: Desk, change: str) -> None:
    """Drop a change that waits for review."""
    _review.reject(desk.agent, [change])


OPERATIONS = {"learning": learning, "accept": accept, "reject": reject}
