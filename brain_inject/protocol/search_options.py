"""The options that `search` and `list` share."""

import datetime as dt
from collections.abc import Iterable
from typing import Annotated

import typer

from brain_inject.bank.agent import OWN, Agent
from brain_inject.errors import UsageError
from brain_inject.protocol.browsing import Listed
from brain_inject.protocol.search import Hit


def _day(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a date; write it as YYYY-MM-DD") from None


Tiers = Annotated[
    list[str] | None,
    typer.Option(
        "--tier", metavar="NAME", help="A tier, or `all`; may be repeated.", show_default=OWN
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
    """Give the tiers to search. The default is the bank's own, or any if collections are named."""
    return tuple(tiers or (() if collections else [OWN]))


def files_of(fragments: Iterable[Hit | Listed], agent: Agent) -> list[str]:
    """Give each fragment's file, once."""
    files = (agent.all_collections[each.collection].file_of(each.path) for each in fragments)
    return list(dict.fromkeys(map(str, files)))
