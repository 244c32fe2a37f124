"""The page's operations for neurons, their events and the review queue."""

from dataclasses import asdict

from brain_inject.learning import review
from brain_inject.learning.journal import brain_state, journal_events
from brain_inject.web._context import PageContext

_MAX_EVENTS = 100


def learning(page: PageContext, _body: None) -> dict[str, object]:
    """Return the brain's saved state, its events (newest first) and the review queue."""
    agent = page.agent
    return {
        "brain": brain_state(agent),
        "events": journal_events(agent)[::-1][:_MAX_EVENTS],
        "waiting": [{**asdict(change), "diff": change.diff} for change in review.waiting(agent)],
    }


def accept(page: PageContext, change_id: str) -> None:
    """Apply a change that waits for review."""
    review.accept(page.agent, [change_id])
    page.reindex()


def reject(page: PageContext, change_id: str) -> None:
    """Drop a change that waits for review."""
    review.reject(page.agent, [change_id])
    page.reindex()


OPERATIONS = {"learning": learning, "accept": accept, "reject": reject}
