"""Feedback on what has surfaced. The docstring is what the agent reads."""

from typing import Annotated, Literal

from pydantic import Field

from brain_inject._decisions import Marking
from brain_inject.mcp._tool import Project, Tool


def feedback(
    project: Project,
    path: Annotated[str, Field(description="The note's path in the recalled block.")],
    verdict: Literal["useful", "noise", "mute", "clear"],
) -> str:
    """Tell recall whether a note that surfaced by itself belonged in this conversation.

    Use it when a recalled note had nothing to do with the work (`noise`: it is held back in
    conversations like this one, and nowhere else), or when one really helped (`useful`).
    Only if the user asks, `mute` keeps a note from ever surfacing. `clear` takes all of that back.
    If a note is wrong or out of date, edit it instead.
    """
    return project.client.call("feedback.give", Marking(path, verdict), str)


TOOLS = [Tool(feedback, "changes")]
