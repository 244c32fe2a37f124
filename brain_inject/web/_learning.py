"""The page's operations for neurons, their events and the review queue."""

from dataclasses import asdict

import msgspec

from brain_inject.bank.agent import OWN, Agent
from brain_inject.errors import UsageError
from brain_inject.learning import review
from brain_inject.learning.bucket import LessonChange
from brain_inject.learning.journal import brain_state, journal_events
from brain_inject.web._context import PageContext, Poll
from fragments_indexer import digest_of, parse_fragment

_MAX_EVENTS = 100


def learning(page: PageContext, poll: Poll) -> dict[str, object] | None:
    """Return the brain's saved state, its events (newest first) and the review queue.

    The queue also holds what has been decided here.
    """
    agent = page.agent
    cards = {
        change_id: _card(agent, each.change) | {"accepted": each.accepted}
        for change_id, each in page.decisions.copy().items()
    }
    cards |= {change.id: _card(agent, change) for change in review.waiting(agent)}
    state = {
        "brain": brain_state(agent),
        "events": journal_events(agent)[::-1][:_MAX_EVENTS],
        "changes": list(cards.values()),
    }
    version = digest_of(msgspec.json.encode(state))
    return None if version == poll.known else {**state, "version": version}


def decide(page: PageContext, answer: tuple[str, bool]) -> None:
    """Accept or reject a change that waits for review."""
    change_id, accepted = answer
    (page.decisions[change_id],) = review.decide(page.agent, [change_id], accepted=accepted)
    page.reindex()


def undecide(page: PageContext, change_id: str) -> None:
    """Take a decision back."""
    if not (decision := page.decisions.get(change_id)):
        raise UsageError("that has been undone already")
    review.undo(page.agent, decision)
    del page.decisions[change_id]
    page.reindex()


def _card(agent: Agent, change: LessonChange) -> dict[str, object]:
    collection, _ = agent.split_address(change.old_path)
    return {
        **asdict(change),
        "diff": change.diff,
        "old_title": change.old_text and parse_fragment(change.old_text.encode()).title,
        "mutes": collection != OWN,
    }


OPERATIONS = {"learning": learning, "decide": decide, "undecide": undecide}
