"""`stats`."""

import datetime as dt
from typing import Annotated

import typer

from brain_inject.cli.log import NO_SUCH_TURN
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, warn
from brain_inject.history.stats import ShownCount, Stats
from brain_inject.protocol import operations
from brain_inject.text.printing import counted

_MAX_LISTED = 5
_MOMENTS = {"tools": "Batches", "task": "Tasks", "hold": "Holds", "start": "Starts"}


def stats(
    *,
    days: Annotated[float | None, typer.Option(min=0, help="Only the last so many days.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how often recall speaks, what it costs, and which fragments win or never surface."""
    found = bank_client().call(operations.STATS, days)
    if as_json:
        print_json(found)
        return
    if found.since is None:
        warn(NO_SUCH_TURN)
        return
    _print_totals(found, found.since)
    _print_counts("Most shown", found.most_shown[:_MAX_LISTED])
    if found.triggers:
        echo("\nTriggers that fired", bold=True)
    for trigger, times in list(found.triggers.items())[:_MAX_LISTED]:
        echo(f"  {trigger}: {counted(times, 'time')}")
    _print_counts("Winning everywhere (`brain-inject doctor` has remedies)", found.everywhere)
    if found.never:
        echo(f"\nNever surfaced: {len(found.never):,} of {found.fragments:,}", bold=True)
        echo("\n".join(f"  {address}" for address in found.never[:_MAX_LISTED]))
    if len(found.never) > _MAX_LISTED:
        echo(f"  and {len(found.never) - _MAX_LISTED:,} more, which --json lists", dim=True)


def _print_totals(found: Stats, start: dt.datetime) -> None:
    since = f"{start.astimezone():%b %d %H:%M}"
    conversations = counted(found.conversations, "conversation")
    echo(f"Turns    {found.turns:,} in {conversations} since {since}")
    turns = found.turns or 1
    echo(f"Spoke    {found.spoke:,} ({found.spoke / turns:.0%})")
    if found.silences:
        echo(f"Silent   {', '.join(f'{n:,} {cause}' for cause, n in found.silences.items())}")
    for moment, label in _MOMENTS.items():
        if each := found.moments.get(moment):
            echo(f"{label:9}{each.count:,}, and recall spoke at {each.spoke:,}")
    echo(f"Tokens   {found.tokens:,} added, {found.tokens / turns:,.0f} a turn")
    if found.median_ms is not None:
        echo(f"Latency  median {found.median_ms:g} ms, 95% within {found.p95_ms:g}, in the daemon")


def _print_counts(heading: str, counts: list[ShownCount]) -> None:
    if counts:
        echo(f"\n{heading}", bold=True)
    for each in counts:
        conversations = counted(each.conversations, "conversation")
        echo(f"  {each.address}: {counted(each.turns, 'turn')} in {conversations}")
