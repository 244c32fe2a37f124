"""The page's timeline. It reads the log's file, so an open page does not keep the daemon awake."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain

from brain_inject.bank.agent import Agent
from brain_inject.bank.marks import FeedbackFile, FeedbackRequest
from brain_inject.history.decisions import LoggedCandidate, RecallDecision
from brain_inject.history.recall_log import LogQuery, RecallLog
from brain_inject.learning.failures import error_lines
from brain_inject.learning.logged_moments import by_turn, calls_of, offered_triggers, what_fired
from brain_inject.protocol import operations
from brain_inject.web._context import PageContext, Poll
from brain_inject.web._markup import opening_of
from fragments_indexer import UnreadableFragmentError, digest_of, parse_fragment

_MAX_TURNS, _MAX_PLOTTED, _EXCERPT_CHARS = 200, 4, 400


def turns(page: PageContext, poll: Poll) -> dict[str, object] | None:
    """Summarise the moments of the latest turns, by conversation. The newest turn comes first."""
    log = RecallLog(page.client.home, page.agent)
    if (version := str([each.id for each in log.read(LogQuery(limit=1))])) == poll.known:
        return None
    conversations: dict[str, list[Sequence[RecallDecision]]] = {}
    for turn in sorted(by_turn(log.all()), key=lambda each: -each[-1].id)[:_MAX_TURNS]:
        conversations.setdefault(turn[0].session, []).append(turn)
    return {
        "version": version,
        "conversations": [
            {
                "session": session,
                "harness": own[0][0].harness,
                "turns": [list(map(_summary, turn)) for turn in own],
            }
            for session, own in conversations.items()
        ],
    }


def moment(page: PageContext, number: int) -> dict[str, object]:
    """Return one moment: its calls, each candidate's reason and marks, and triggers that fit."""
    agent = page.agent
    decision = RecallLog(page.client.home, agent).get(number)
    marks = [each.mark for each in FeedbackFile(agent).read()]
    candidates = [
        {
            **asdict(each),
            "shown": each.address in decision.shown and each.outcome == "shown",
            "opening": _excerpt(agent, each) if each.outcome == "shown" else None,
            "reason": decision.reason(each),
            "fired_on": each.trigger and what_fired(decision, each.trigger),
            "verdicts": [
                mark.verdict
                for mark in marks
                if mark.address == each.address and mark.turn in (number, None)
            ],
        }
        for each in decision.candidates
    ]
    return asdict(decision) | {
        "summary": decision.summary(),
        "calls": calls_of(decision),
        "candidates": candidates,
        "cues": [{"label": decision.label(each), "text": each.text} for each in decision.cues],
        "offers": offered_triggers(decision),
    }


def mark(page: PageContext, request: FeedbackRequest) -> str:
    """Give feedback, and return a description of its effect."""
    return page.client.call(operations.GIVE_FEEDBACK, request)


def unmark(page: PageContext, which: tuple[str, int | None]) -> None:
    """Take back a fragment's mark on one moment, or else its mute."""
    FeedbackFile(page.agent).remove(*which)


def _excerpt(agent: Agent, candidate: LoggedCandidate) -> str | None:
    """Return a fragment's first words, unless the file has changed. The log keeps no text."""
    name, path = agent.split_address(candidate.address)
    with suppress(UnreadableFragmentError):
        content = agent.all_collections[name].read(path)
        if digest_of(content).startswith(candidate.revision):
            return opening_of(parse_fragment(content).body, _EXCERPT_CHARS)
    return None


def _summary(decision: RecallDecision) -> dict[str, object]:
    shown = [each for each in decision.candidates if each.outcome == "shown" and decision.shown]
    held_back = [each for each in decision.candidates if each not in shown]
    return {
        "id": decision.id,
        "time": decision.time,
        "moment": decision.moment,
        "prompt": decision.prompt,
        "calls": decision.calls,
        "error": _error_of(decision, shown),
        "outcome": decision.outcome,
        "muted": any(each.outcome == "muted" for each in held_back),
        "gate": decision.gate,
        "names": [*decision.entries, *(each.title for each in shown)],
        "shown": [each.score for each in shown],
        "held": [each.score for each in held_back[:_MAX_PLOTTED]],
    }


def _error_of(decision: RecallDecision, shown: Sequence[LoggedCandidate]) -> str | None:
    """Give the line of an error that brought a note, or else the first one of a failed command."""
    triggers = (each.trigger or "" for each in shown)
    fired = (what_fired(decision, each) for each in triggers if each.startswith("errors: "))
    failed = (c for c in calls_of(decision) if c.failed and (shown or c.kind == "command"))
    lines = (line for call in failed for line in error_lines(call))
    return next(filter(None, chain(fired, lines)), None)


OPERATIONS = {"turns": turns, "moment": moment, "mark": mark, "unmark": unmark}
