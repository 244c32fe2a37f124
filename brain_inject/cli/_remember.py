"""`remember`."""

import sys
from types import NoneType
from typing import Annotated

import typer

from brain_inject import _remember
from brain_inject.cli._terminal import say, this_agent, this_bank, warn
from brain_inject.errors import DaemonError


def remember(
    text: Annotated[str, typer.Argument(help="The note, in Markdown. `-` reads it from stdin.")],
    bucket: Annotated[str, typer.Option(help="The subfolder to put it in.")] = "",
    tags: Annotated[list[str] | None, typer.Option("--tag", help="A tag; may be repeated.")] = None,
) -> None:
    """Write a fragment.

    brain-inject remember "Staging resets every Monday at 03:00." --bucket ops
    """
    agent = this_agent()
    if text == "-":
        text = sys.stdin.buffer.read(_remember.MAX_TEXT_BYTES + 1).decode(errors="surrogateescape")
    say(f"Remembered {_remember.remember(agent, text, bucket, tags or ())}")
    if warning := _remember.secret_warning(text):
        warn(f"warning: {warning}")
    try:
        this_bank().call("refresh", None, NoneType)
    except DaemonError as error:
        warn(f"It is saved, but not indexed yet: {error}")
