"""`tidy`, `split` and `move`."""

from typing import Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.audience import audience_meant
from brain_inject.bank.fragment_paths import checkout_for_writing
from brain_inject.cli.fragments import resolve_name
from brain_inject.cli.index import bring_up_to_date, request_reindex
from brain_inject.cli.terminal import (
    Everywhere,
    JsonFlag,
    Private,
    bank_client,
    echo,
    print_json,
    this_agent,
)
from brain_inject.errors import UsageError
from brain_inject.protocol import operations
from brain_inject.tending import changes
from brain_inject.text.printing import counted

_HEADINGS = {
    "broad": "Too broad",
    "duplicate": "Near-duplicates",
    "misplaced": "Wrong bucket?",
    "stale": "About files that are gone",
    "frequent": "Triggers that fire too often",
    "untriggered": "In need of triggers",
    "recurring": "Failures that recur, and that no note's `errors` names",
}
_GIT_KEEPS = "If it was ever committed, it stays in git's history."
_GIT_NEEDS = "Teammates get it once you commit it."

Fragment = Annotated[str | None, typer.Argument(help="Its path in the bank, its file or its name.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change; change nothing.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take the last one back.")]


def tidy(*, as_json: JsonFlag = False) -> None:
    """Find fragments that are too broad, doubled, misplaced or stale, and triggers to mend."""
    from brain_inject.learning.trigger_advice import trigger_suggestions

    client = bank_client()
    bring_up_to_date(client)
    suggestions = client.call(operations.TIDY, None) + trigger_suggestions(this_agent())
    if as_json:
        print_json(suggestions)
        return
    for kind, heading in _HEADINGS.items():
        if of_kind := [each for each in suggestions if each.kind == kind]:
            echo(heading, bold=True)
            for each in of_kind:
                echo(f"  {each.path}: {each.reason}" if each.path else f"  {each.reason}")
                echo(f"      {each.remedy}", dim=True)
            echo()
    count = counted(len(suggestions), "suggestion")
    echo(f"{count}. Nothing was changed." if suggestions else "There is nothing to tidy.")


def split(
    fragment: Fragment = None,
    *,
    at: Annotated[
        list[int] | None, typer.Option(help="Cut only before this line; may be repeated.")
    ] = None,
    dry_run: DryRun = False,
    undo: Undo = False,
    as_json: JsonFlag = False,
) -> None:
    """Make a fragment of each section, list item or paragraph, keeping links.

    brain-inject split notes/misc.md --dry-run
    """
    from brain_inject.tending.plans import plan_split

    if undo:
        _undo("split", alone=not (fragment or at or dry_run), as_json=as_json)
    elif fragment:
        plan = plan_split(_agent(), resolve_name(fragment), at or ())
        _apply(plan, dry_run=dry_run, as_json=as_json)
    else:
        raise UsageError("name the fragment to split; `brain-inject tidy` suggests some")


def move(
    fragment: Fragment = None,
    to: Annotated[
        str | None, typer.Argument(help="A bucket, `.` for none, or a new path that ends in .md.")
    ] = None,
    *,
    team: Annotated[bool, typer.Option("--team", help="Share it with the team, in git.")] = False,
    private: Private = False,
    everywhere: Everywhere = False,
    dry_run: DryRun = False,
    undo: Undo = False,
    as_json: JsonFlag = False,
) -> None:
    """Give a fragment another bucket, name or audience, keeping links.

    brain-inject move notes/locks.md pitfalls

    brain-inject move learned/use-pnpm.md --team
    """
    from brain_inject.tending.plans import plan_move

    audience = audience_meant(team=team, private=private, everywhere=everywhere)
    if undo:
        _undo("move", alone=not (fragment or dry_run or audience), as_json=as_json)
    elif fragment and (to or audience):
        plan = plan_move(_agent(), resolve_name(fragment), to or "", audience)
        _apply(plan, dry_run=dry_run, as_json=as_json)
    else:
        raise UsageError(
            "name the fragment and its new bucket or audience: brain-inject move FRAGMENT BUCKET"
        )


def _agent() -> Agent:
    return checkout_for_writing(this_agent())


def _apply(plan: changes.ChangePlan, *, dry_run: bool, as_json: bool) -> None:
    outcome = plan.outcome
    if not dry_run:
        changes.apply(_agent(), plan)
        request_reindex()
    if as_json:
        print_json(outcome)
        return
    if outcome.action == "move":
        was = next(edit.audience for edit in plan.edits if edit.after is None)
        whose = "" if was == outcome.audience == "team" else f" ({outcome.audience})"
        verb = "Would move" if dry_run else "Moved"
        echo(f"{verb} {outcome.fragment} to {outcome.into[0]}{whose}")
        if was != outcome.audience and "team" in (was, outcome.audience):
            echo(_GIT_KEEPS if was == "team" else _GIT_NEEDS, dim=True)
    else:
        echo(f"{'Would split' if dry_run else 'Split'} {outcome.fragment} into:")
        echo("\n".join(f"  {path}" for path in outcome.into))
    if outcome.relinked:
        echo(f"{'Would mend' if dry_run else 'Mended'} links in {', '.join(outcome.relinked)}")
    if not dry_run:
        echo(f"To take it back: brain-inject {outcome.action} --undo", dim=True)


def _undo(action: changes.Action, *, alone: bool, as_json: bool) -> None:
    if not alone:
        raise UsageError(f"--undo takes back the last {action}; give it nothing else but --json")
    outcome = changes.undo(_agent(), action)
    request_reindex()
    if as_json:
        print_json(outcome)
    else:
        echo(f"Restored {outcome.fragment}")
