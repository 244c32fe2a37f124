"""The options that `search` and `list` share."""

import datetime as dt
from collections.abc import Iterable
from typing import Annotated

import typer

from brain_inject._agent import BRAIN, Agent
from brain_inject._browsing import Listed
from brain_inject._messages import Hit
from brain_inject.errors import UsageError


def _day(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a date; write it as YYYY-MM-DD") from None


Tiers = Annotated[
    list[str] | None,
    typer.Option(
        "--tier", metavar="NAME", help="A tier, or `all`; may be repeated.", show_default=BRAIN
    ),
]
Collections = Annotated[
    list[str] | None,
    typer.Option("--collection", "-c", metavar="NAME", help="A collection; may be repeated."),
]
Buckets = Annotated[
    list[str] | None,
    typer.Option("--bucket", metavar="FOLDER", help="A subfolder; repeat it for any of several."),
]
Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help="A tag; repeat it to need them all."),
]
Since = Annotated[
    dt.date | None, typer.Option(parser=_day, metavar="YYYY-MM-DD", help="Dated this day or later.")
]
Until = Annotated[
    dt.date | None, typer.Option(parser=_day, metavar="YYYY-MM-DD", help="Dated up to this day.")
]
FilesFlag = Annotated[bool, typer.Option("--files", help="Print only each file's absolute path.")]


def tiers_meant(tiers: list[str] | None, collections: list[str] | None) -> tuple[str, ...]:
    """A collection that is named is found in whichever tier it is."""
    return tuple(tiers or (() if collections else [BRAIN]))


def files_of(fragments: Iterable[Hit | Listed], agent: Agent) -> list[str]:
    """Give each fragment's file, once."""
    folders = {BRAIN: str(agent.fragments)} | {each.name: each.path for each in agent.collections}
    return list(dict.fromkeys(f"{folders[each.collection]}/{each.path}" for each in fragments))
