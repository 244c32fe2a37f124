"""`log` and `why`."""

from types import NoneType
from typing import Annotated

import msgspec
import typer

from brain_inject._decisions import Decision, Explanation, Question, Span
from brain_inject.cli._fragments import from_here
from brain_inject.cli._terminal import JsonFlag, counted, say, say_json, this_bank, warn
from brain_inject.errors import UsageError

TurnOption = Annotated[
    int | None, typer.Option(min=1, help="A turn's number in `log`.", show_default="the last")
]

_WIDTH = 100


def log(
    *,
    limit: Annotated[int, typer.Option("-n", min=1, help="The most turns.")] = 20,
    session: Annotated[str, typer.Option(metavar="ID", help="Only this conversation.")] = "",
    clear: Annotated[bool, typer.Option("--clear", help="Empty the log.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the latest turns, each with what surfaced or why nothing did."""
    if clear:
        if session or as_json:
            raise UsageError("--clear empties the whole log, and takes no other option")
        this_bank().call("log.clear", None, NoneType)
        say("The log is empty.")
        return
    decisions = this_bank().call("log.read", Span(limit, session=session), list[Decision])
    if as_json:
        say_json([with_reasons(each) for each in decisions])
    elif not decisions:
        warn("No such turn has been recorded. `brain-inject doctor` checks that prompts arrive.")
    else:
        for each in decisions:
            say_turn(each, f"{each.id:>4}  {each.time.astimezone():%b %d %H:%M}  {each.session:.8}")


def why(
    fragment: Annotated[
        str | None, typer.Argument(help="Ask about this fragment alone.", show_default=False)
    ] = None,
    *,
    turn: TurnOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Explain the last turn: its cues, its candidates and what became of each.

    brain-inject why pitfalls/migrations-hang.md --turn 41
    """
    if fragment is None:
        decision = this_bank().call("log.get", turn, Decision)
        if as_json:
            say_json(with_reasons(decision))
        else:
            _say_decision(decision)
        return
    asked = Question(from_here(fragment), turn)
    explanation = this_bank().call("insight.explain", asked, Explanation)
    if as_json:
        say_json(explanation)
    else:
        _say_explanation(explanation)


def with_reasons(decision: Decision) -> dict[str, object]:
    """Give a decision for programs, with what they would otherwise have to work out."""
    candidates = [
        msgspec.to_builtins(each) | {"reason": decision.reason(each)}
        for each in decision.candidates
    ]
    return {**msgspec.to_builtins(decision), "candidates": candidates, "shown": decision.shown}


def say_turn(decision: Decision, label: str) -> None:
    """Print a turn's prompt, and below it what came of it."""
    say(_cut(f"{label}  {decision.prompt}"))
    spoke = decision.outcome == "spoke"
    say(f"{'':6}{decision.summary()}", bold=spoke, dim=not spoke)


def say_candidates(decision: Decision, indent: str = "  ") -> None:
    """Print a turn's candidates as a table."""
    say(f"{indent}score  similarity  outcome     fragment", dim=True)
    for each in decision.candidates:
        similarity = "-" if each.similarity is None else f"{each.similarity:.2f}"
        row = f"{indent}{each.score:5.2f}  {similarity:>10}  {each.outcome:10}  {each.address}"
        say(row, bold=each.outcome == "shown")


def _say_decision(decision: Decision) -> None:
    when = f"{decision.time.astimezone():%b %d %H:%M:%S}"
    cost = f"{counted(decision.tokens, 'token')} added, {decision.milliseconds:.0f} ms"
    say(f"Turn {decision.id}: {decision.summary()}", bold=True)
    say(f"{when}, {decision.harness}, conversation {decision.session:.8}; {cost}", dim=True)
    say("\nCues")
    for cue in decision.cues:
        say(_cut(f"  {f'{cue.age} back' if cue.age else 'prompt':8}{' '.join(cue.text.split())}"))
    if not decision.cues:
        say("  none")
    if decision.candidates:
        say("\nCandidates")
        say_candidates(decision)
        say()
    held_back = {c.outcome: decision.reason(c) for c in decision.candidates if c.outcome != "shown"}
    for outcome, reason in held_back.items():
        say(f"  {outcome}: {reason}", dim=True)


def _say_explanation(explanation: Explanation) -> None:
    did = "surfaced" if explanation.outcome == "shown" else "did not surface"
    say(_cut(f"Turn {explanation.turn}: {explanation.prompt}"), dim=True)
    say(f"{explanation.address} {did}: {explanation.reason}.")
    figures = {"score": explanation.score, "similarity": explanation.similarity}
    if known := [f"{name} {value:.2f}" for name, value in figures.items() if value is not None]:
        say(", ".join(known), dim=True)


def _cut(line: str) -> str:
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 1]}…"
