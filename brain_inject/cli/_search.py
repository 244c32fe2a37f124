"""`search`."""

import textwrap
from typing import Annotated

import typer

from brain_inject._agent import BRAIN
from brain_inject._messages import Hit, Query
from brain_inject.cli._terminal import JsonFlag, say, say_json, this_bank, warn

_SNIPPET_CHARS = 280
_INDENT = " " * 6


def search(
    query: Annotated[str, typer.Argument(help="A question, some words or an error message.")],
    *,
    tiers: Annotated[
        list[str] | None,
        typer.Option("--tier", help="A tier; may be repeated.", show_default=BRAIN),
    ] = None,
    limit: Annotated[int, typer.Option("-n", help="The most results.")] = 5,
    min_score: Annotated[float, typer.Option(help="The least score, from 0 to 1.")] = 0.0,
    as_json: JsonFlag = False,
) -> None:
    """Search this project's fragments by meaning and by keyword.

    brain-inject search "why do deploys hang" -n 3
    """
    asked = Query(query, tuple(tiers or [BRAIN]), limit, min_score)
    hits = this_bank().call("search", asked, list[Hit])
    if as_json:
        say_json(hits)
    elif not hits:
        warn("Nothing matches.")
    else:
        for hit in hits:
            _show(hit)


def _show(hit: Hit) -> None:
    snippet = textwrap.shorten(hit.text, _SNIPPET_CHARS, placeholder=" …")
    say(f"{hit.score:.2f}  {hit.title}", bold=True)
    say(f"{_INDENT}{hit.path}", dim=True)
    say(textwrap.fill(snippet, 96, initial_indent=_INDENT, subsequent_indent=_INDENT) + "\n")
