"""The timeline. It reads the log's file, so an open page does not keep the daemon awake."""

from contextlib import suppress
from dataclasses import asdict

from brain_inject._agent import BRAIN
from brain_inject._decisions import Contender, Decision, Marking, Span
from brain_inject._feedback import FeedbackFile
from brain_inject._recall_log import RecallLog
from brain_inject.web._desk import Desk
from fragments_indexer import Collection, UnreadableFragmentError, digest_of, parse_fragment, plain

_MOST_TURNS, _PLOTTED, _OPENING_CHARS = 200, 4, 400


def turns(desk: Desk, latest_known: int | None) -> list[dict[str, object]] | None:
    """Give the latest turns in brief, the newest first, or None if the page has them already."""
    log = RecallLog(desk.client.home, desk.agent)
    if max((each.id for each in log.read(Span(1))), default=0) == latest_known:
        return None
    return [_brief(each) for each in reversed(log.read(Span(_MOST_TURNS)))]


def turn(desk: Desk, number: int) -> dict[str, object]:
    """Give one turn, with each candidate's reason and the feedback that it has."""
    agent = desk.agent
    decision = RecallLog(desk.client.home, agent).get(number)
    marks = [kept.mark for kept in FeedbackFile(agent).read()]
    candidates = [
        {
            **asdict(each),
            "shown": each.address in decision.shown and each.outcome == "shown",
            "opening": _opening(desk, each) if each.outcome == "shown" else None,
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
    return {**asdict(decision), "summary": decision.summary(), "candidates": candidates}


def mark(desk: Desk, marking: Marking) -> str:
    """Give feedback, and say what follows from it."""
    return desk.client.call("feedback.give", marking, str)


def _opening(desk: Desk, contender: Contender) -> str | None:
    """The log keeps no fragment's text, so give its first words only while the file is the same."""
    folders, (name, _, path) = desk.folders(), contender.address.partition(":")
    if name not in folders:
        name, path = BRAIN, contender.address
    with suppress(UnreadableFragmentError):
        content = Collection(name, folders[name]).read(path)
        if digest_of(content).startswith(contender.revision):
            return plain(parse_fragment(content).body[: 2 * _OPENING_CHARS])[:_OPENING_CHARS]
    return None


def _brief(decision: Decision) -> dict[str, object]:
    shown = [each for each in decision.candidates if each.outcome == "shown" and decision.shown]
    held = [each for each in decision.candidates if each not in shown]
    return {
        "id": decision.id,
        "time": decision.time,
        "prompt": decision.prompt,
        "outcome": decision.outcome,
        "gate": decision.gate,
        "names": [*decision.entries, *(each.title for each in shown)],
        "shown": [each.score for each in shown],
        "held": [each.score for each in held[:_PLOTTED]],
    }


OPERATIONS = {"turns": turns, "turn": turn, "mark": mark}
