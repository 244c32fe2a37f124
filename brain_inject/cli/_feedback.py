"""`feedback`."""

from typing import Annotated, Literal

import typer

from brain_inject._decisions import Mark, Marking
from brain_inject.cli._fragments import from_here
from brain_inject.cli._terminal import JsonFlag, say, say_json, this_bank, warn
from brain_inject.errors import UsageError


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
    client = this_bank()
    if verdict and fragment:
        effect = client.call("feedback.give", Marking(from_here(fragment), verdict, turn), str)
        if not as_json:
            say(effect)
            return
    marks = client.call("feedback.list", None, list[Mark])
    if as_json:
        say_json(marks)
        return
    if not marks:
        warn("No feedback has been given.")
    for mark in marks:
        about = f"  (turn {mark.turn}: {mark.prompt:.50})" if mark.turn else ""
        say(f"{mark.time.astimezone():%Y-%m-%d}  {mark.verdict:6}  {mark.address}{about}")
