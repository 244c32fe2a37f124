"""`feedback`."""

from typing import Annotated, Literal

import typer

from brain_inject.bank.marks import FeedbackRequest
from brain_inject.bank.outbox import LEFT_FOR_DAEMON, leave_request
from brain_inject.cli.fragments import resolve_name
from brain_inject.cli.reading import read_notes
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.protocol import operations
from brain_inject.protocol.client import SandboxError


def feedback(
    verdict: Annotated[
        Literal["useful", "noise", "mute", "clear"] | None,
        typer.Argument(help="Without one, list the feedback so far.", show_default=False),
    ] = None,
    fragment: Annotated[
        str | None, typer.Argument(help="Its address or just its name.", show_default=False)
    ] = None,
    *,
    turn: Annotated[
        int | None,
        typer.Option(
            min=1, help="A turn's number in `log`.", show_default="where it last surfaced"
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Mark a fragment as useful or noise in conversations like one turn's, or mute it in all.

    brain-inject feedback noise decisions/old-queue.md
    """
    if turn and verdict not in ("useful", "noise"):
        raise UsageError("--turn goes only with `useful` and `noise`")
    if verdict and not fragment:
        raise UsageError("name the fragment; `brain-inject log` shows which have surfaced")
    client = bank_client()
    if verdict and fragment:
        request = FeedbackRequest(resolve_name(fragment), verdict, turn)
        try:
            effect = client.call(operations.GIVE_FEEDBACK, request)
        except SandboxError:
            read_notes(operations.SHOW, request.fragment)  # which refuses a wrong name
            leave_request(this_agent(), "feedback", request)
            warn(LEFT_FOR_DAEMON)
            return
        if not as_json:
            echo(effect)
            return
    marks = client.call(operations.LIST_FEEDBACK, None)
    if as_json:
        print_json(marks)
        return
    if not marks:
        warn("No feedback has been given.")
    for mark in marks:
        turn_info = f"  (turn {mark.turn}: {mark.prompt:.50})" if mark.turn else ""
        echo(f"{mark.time.astimezone():%Y-%m-%d}  {mark.verdict:6}  {mark.address}{turn_info}")
