"""`remember`."""

import sys
from typing import Annotated

import typer

from brain_inject.bank.remember import MAX_TEXT_BYTES, secret_warning
from brain_inject.bank.remember import remember as save_fragment
from brain_inject.cli.index import request_reindex
from brain_inject.cli.terminal import echo, this_agent, warn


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
        text = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1).decode(errors="surrogateescape")
    echo(f"Remembered {save_fragment(agent, text, bucket, tags or ())}")
    if warning := secret_warning(text):
        warn(f"warning: {warning}")
    request_reindex()
