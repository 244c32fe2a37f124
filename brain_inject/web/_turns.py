"""The page's timeline. It reads the log's file, so an open page does not keep the daemon awake."""

from contextlib import suppress
from dataclasses import asdict

from brain_inject.bank.agent import OWN
from brain_inject.bank.marks import FeedbackFile, FeedbackRequest
from brain_inject.history.decisions import LoggedCandidate, RecallDecision
from brain_inject.history.recall_log import MAX_SILENT_CALLS, LogQuery, RecallLog
from brain_inject.protocol import operations
from brain_inject.web._context import PageContext
from fragments_indexer import UnreadableFragmentError, digest_of, parse_fragment, plain

_MAX_TURNS, _MAX_PLOTTED, _EXCERPT_CHARS = 200, 4, 400


def turns(page: PageContext, latest_known: int | None) -> list[dict[str, object]] | None:
    """Summarise the latest turns, the newest first. Return None if the page has them already.

    Silent tool calls are left out, except the latest, by which the page knows what it has.
    """
    log = RecallLog(page.client.home, page.agent)
    if max((each.id for each in log.read(LogQuery(limit=1))), default=0) == latest_known:
        return None
    moments = log.read(LogQuery(limit=_MAX_TURNS + MAX_SILENT_CALLS))[::-1]
    notable = [each for each in moments[1:] if (each.moment, each.outcome) != ("tools", "silent")]
    return [_turn_summary(each) for each in [*moments[:1], *notable][:_MAX_TURNS]]


def turn(page: PageContext, number: int) -> dict[str, object]:
    """Return one turn, with each candidate's reason and marks."""
    agent = page.agent
    decision = RecallLog(page.client.home, agent).get(number)
    marks = [each.mark for each in FeedbackFile(agent).read()]
    candidates = [
        {
            **asdict(each),
            "shown": each.address in decision.shown and each.outcome == "shown",
            "opening": _excerpt(page, each) if each.outcome == "shown" else None,
            "reason": decision.reason(each),
            "marked": any(mark.address == each.address for mark in marks),
            "verdicts": [
                mark.verdict
                for mark in marks
                if mark.address == each.address and mark.turn in (number, None)
            ],
        }
        for each in decision.candidates
    ]
    return asdict(decision) | {
        "prompt": decision.occasion,
        "summary": decision.summary(),
        "candidates": candidates,
        "cues": [{"label": decision.label(each), "text": each.text} for each in decision.cues],
    }


def mark(page: PageContext, request: FeedbackRequest) -> str:
    """Give feedback, and return a description of its effect."""
    return page.client.call(operations.GIVE_FEEDBACK, request)


def _excerpt(page: PageContext, candidate: LoggedCandidate) -> str | None:
    """Return a fragment's first words, unless the file has changed. The log keeps no text."""
    collections, (name, _, path) = page.agent.all_collections, candidate.address.partition(":")
    if name not in collections:
        name, path = OWN, candidate.address
    with suppress(UnreadableFragmentError):
        content = collections[name].read(path)
        if digest_of(content).startswith(candidate.revision):
            return plain(parse_fragment(content).body[: 2 * _EXCERPT_CHARS])[:_EXCERPT_CHARS]
    return None


def _turn_summary(decision: RecallDecision) -> dict[str, object]:
    shown = [each for each in decision.candidates if each.outcome == "shown" and decision.shown]
    held_back = [each for each in decision.candidates if each not in shown]
    return {
        "id": decision.id,
        "time": decision.time,
        "prompt": decision.occasion,
        "outcome": decision.outcome,
        "gate": decision.gate,
        "names": [*decision.entries, *(each.title for each in shown)],
        "shown": [each.score for each in shown],
        "held": [each.score for each in held_back[:_MAX_PLOTTED]],
    }


OPERATIONS = {"turns": turns, "turn": turn, "mark": mark}
