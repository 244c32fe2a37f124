"""`log` and `why`."""

from typing import Annotated

import msgspec
import typer

from brain_inject.cli.fragments import resolve_name
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, warn
from brain_inject.errors import UsageError
from brain_inject.history.decisions import RecallDecision
from brain_inject.history.recall_log import MAX_SILENT_CALLS, LogQuery
from brain_inject.protocol import operations
from brain_inject.protocol.why import Explanation, WhyRequest
from brain_inject.text.printing import counted

NO_SUCH_TURN = "No such turn has been recorded. `brain-inject doctor` checks that prompts arrive."
_WIDTH = 100


def log(
    *,
    limit: Annotated[int, typer.Option("-n", min=1, help="The most moments.")] = 20,
    session: Annotated[str, typer.Option(metavar="ID", help="Only this conversation.")] = "",
    clear: Annotated[bool, typer.Option("--clear", help="Empty the log.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the latest prompts and tool calls, each with what surfaced or why nothing did."""
    if clear:
        if session or as_json:
            raise UsageError("--clear empties the whole log, and takes no other option")
        bank_client().call(operations.CLEAR_LOG, None)
        echo("The log is empty.")
        return
    decisions = bank_client().call(operations.READ_LOG, LogQuery(limit, session=session))
    if as_json:
        print_json([_logged_json(each) for each in decisions])
    elif not decisions:
        warn(NO_SUCH_TURN)
    else:
        for each in decisions:
            when = f"{each.time.astimezone():%b %d %H:%M}"
            print_turn(each, f"{each.id:>4}  {when}  {each.session:.8}")


def why(
    fragment: Annotated[
        str | None, typer.Argument(help="Ask about this fragment alone.", show_default=False)
    ] = None,
    *,
    turn: Annotated[
        int | None, typer.Option(min=1, help="A turn's number in `log`.", show_default="the last")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Explain the last prompt or tool call: its cues, its candidates and what became of each.

    brain-inject why pitfalls/migrations-hang.md --turn 41
    """
    if fragment is None:
        decision = bank_client().call(operations.GET_DECISION, turn)
        if as_json:
            print_json(_logged_json(decision))
        else:
            _print_decision(decision)
            if turn is None and decision.moment != "prompt":
                _print_earlier_moments(decision)
        return
    request = WhyRequest(resolve_name(fragment), turn)
    explanation = bank_client().call(operations.EXPLAIN, request)
    if as_json:
        print_json(explanation)
    else:
        _print_explanation(explanation)


def decision_json(decision: RecallDecision) -> dict[str, object]:
    """Return a decision for `--json`, adding each candidate's reason and what was shown."""
    candidates = [
        msgspec.to_builtins(each) | {"reason": decision.reason(each)}
        for each in decision.candidates
    ]
    return {**msgspec.to_builtins(decision), "candidates": candidates, "shown": decision.shown}


def _logged_json(decision: RecallDecision) -> dict[str, object]:
    """Return a decision of the log for `--json`. Its `turn` is the number that `--turn` takes."""
    return decision_json(decision) | {"turn": decision.id, "conversation_turn": decision.turn}


def print_turn(decision: RecallDecision, label: str) -> None:
    """Print what a moment answered, and its outcome below it."""
    echo(_truncate(f"{label}  {decision.occasion}"))
    spoke = decision.outcome == "spoke"
    echo(f"{'':6}{decision.summary()}", bold=spoke, dim=not spoke)


def print_candidates(decision: RecallDecision, indent: str = "  ") -> None:
    """Print a turn's candidates as a table."""
    echo(f"{indent}score  similarity  outcome     fragment", dim=True)
    for each in decision.candidates:
        similarity = "-" if each.similarity is None else f"{each.similarity:.2f}"
        row = f"{indent}{each.score:5.2f}  {similarity:>10}  {each.outcome:10}  {each.address}"
        row += f" ({each.trigger})" if each.trigger else ""
        row += f"  [{each.audience}]" if each.audience else ""
        echo(row, bold=each.outcome == "shown")


def _print_decision(decision: RecallDecision) -> None:
    when = f"{decision.time.astimezone():%b %d %H:%M:%S}"
    cost = f"{counted(decision.tokens, 'token')} added, {decision.milliseconds:.0f} ms"
    echo(f"Turn {decision.id}: {decision.summary()}", bold=True)
    echo(f"{when}, {decision.harness}, conversation {decision.session:.8}; {cost}", dim=True)
    if decision.moment != "prompt":
        echo(_truncate(decision.occasion))
    echo("\nCues")
    for cue in decision.cues:
        echo(_truncate(f"  {decision.label(cue):8}{' '.join(cue.text.split())}"))
    if not decision.cues:
        echo("  none")
    if decision.candidates:
        echo("\nCandidates")
        print_candidates(decision)
        echo()
    held_back = {c.outcome: decision.reason(c) for c in decision.candidates if c.outcome != "shown"}
    for outcome, reason in held_back.items():
        echo(f"  {outcome}: {reason}", dim=True)


def _print_earlier_moments(last: RecallDecision) -> None:
    """Name the turn's prompt, and its other moments at which recall spoke."""
    query = LogQuery(MAX_SILENT_CALLS, session=last.session)
    earlier = [
        each
        for each in bank_client().call(operations.READ_LOG, query)
        if each.turn == last.turn and each.id < last.id
        if each.moment == "prompt" or each.outcome == "spoke"
    ]
    if earlier:
        echo("\nEarlier in this turn (`--turn` explains one)")
        for each in earlier:
            print_turn(each, f"{each.id:>4}")


def _print_explanation(explanation: Explanation) -> None:
    verb = "surfaced" if explanation.outcome == "shown" else "did not surface"
    echo(_truncate(f"Turn {explanation.turn}: {explanation.prompt}"), dim=True)
    echo(f"{explanation.address} {verb}: {explanation.reason}.")
    figures = {"score": explanation.score, "similarity": explanation.similarity}
    known = [f"{name} {value:.2f}" for name, value in figures.items() if value is not None]
    if explanation.audience:
        known.append(f"audience {explanation.audience}")
    if known:
        echo(", ".join(known), dim=True)


def _truncate(line: str) -> str:
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 1]}…"
