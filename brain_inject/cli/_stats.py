"""`stats`."""

from typing import Annotated

import typer

from brain_inject._stats import Regular, Stats
from brain_inject.cli._terminal import JsonFlag, counted, say, say_json, this_bank, warn

_NAMED = 5


def stats(
    *,
    days: Annotated[float | None, typer.Option(min=0, help="Only the last so many days.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how often recall speaks, what it costs, and which fragments win or never surface."""
    found = this_bank().call("insight.stats", days, Stats)
    if as_json:
        say_json(found)
        return
    if found.since is None:
        warn("No such turn has been recorded. `brain-inject doctor` checks that prompts arrive.")
        return
    talks = counted(found.conversations, "conversation")
    say(f"Turns    {found.turns:,} in {talks} since {found.since.astimezone():%b %d %H:%M}")
    say(f"Spoke    {found.spoke:,} ({found.spoke / found.turns:.0%})")
    if found.silences:
        say(f"Silent   {', '.join(f'{n:,} {cause}' for cause, n in found.silences.items())}")
    say(f"Tokens   {found.tokens:,} added, {found.tokens / found.turns:,.0f} a turn")
    if found.median_ms is not None:
        say(f"Latency  median {found.median_ms:g} ms, 95% within {found.p95_ms:g}, in the daemon")
    _say_regulars("Most shown", found.most_shown[:_NAMED])
    _say_regulars("Winning everywhere (`brain-inject doctor` has remedies)", found.everywhere)
    if found.never:
        say(f"\nNever surfaced: {len(found.never):,} of {found.fragments:,}", bold=True)
        say("\n".join(f"  {address}" for address in found.never[:_NAMED]))
    if len(found.never) > _NAMED:
        say(f"  and {len(found.never) - _NAMED:,} more, which --json lists", dim=True)


def _say_regulars(heading: str, regulars: list[Regular]) -> None:
    if regulars:
        say(f"\n{heading}", bold=True)
    for each in regulars:
        talks = counted(each.conversations, "conversation")
        say(f"  {each.address}: {counted(each.turns, 'turn')} in {talks}")
