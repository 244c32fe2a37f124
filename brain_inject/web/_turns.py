"""The timeline. It reads the log's file, so an open page does not keep the daemon awake."""

from dataclasses import asdict

from brain_inject._decisions import Decision, Marking, Span
from brain_inject._feedback import FeedbackFile
from brain_inject._recall_log import RecallLog
from brain_inject.web._desk import Desk

_MOST_TURNS, _PLOTTED = 200, 4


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
