"""`learn`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.terminal import bank_client, echo, progress_bar, this_agent, warn
from brain_inject.errors import ModelError, UsageError
from brain_inject.learning.prerequisites import learning_settings
from brain_inject.protocol.daemon_lock import daemon_pid
from brain_inject.system.home import Home
from brain_inject.text.printing import counted

if TYPE_CHECKING:
    from brain_inject.learning.bucket import LessonChange
    from brain_inject.learning.learn import LearnReport
    from brain_inject.synthesis import Usage


def learn(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Transcripts, Markdown or text.", show_default="new conversations"),
    ] = None,
    *,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a diff and keep nothing. The model still runs.")
    ] = False,
    hold: Annotated[bool, typer.Option("--review", help="Hold the changes for review.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last run.")] = False,
    purpose: Annotated[str, typer.Option(help="What to look for, from now on.")] = "",
    max_calls: Annotated[int | None, typer.Option(min=1, help="The most model calls.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The most tokens.")] = None,
) -> None:
    """Have a language model turn this project's conversations into fragments.

    brain-inject learn --dry-run

    brain-inject learn meeting.md --review
    """
    agent, home = this_agent(), Home.find()
    if undo and (files or dry_run or hold or purpose or max_calls or max_tokens):
        raise UsageError("--undo takes no file and no other option")
    settings = learning_settings(home, needs_model=not undo)
    from brain_inject.harnesses.claude_code.past import find_transcripts
    from brain_inject.harnesses.instructions import Instructions
    from brain_inject.learning import learn as learning

    if undo:
        for change in asyncio.run(learning.undo(agent, settings)):
            outcome = "restored" if change.path else "withdrawn"
            echo(f"{outcome:13} {change.path or change.old_path}")
        _index_if_running()
        echo("The last run is undone.")
        return
    settings = msgspec.structs.replace(
        settings,
        learn_review=hold or settings.learn_review,
        learn_max_calls=max_calls or settings.learn_max_calls,
        learn_max_tokens=max_tokens or settings.learn_max_tokens,
    )
    for file in files or ():
        if file.absolute() in Instructions(agent):
            raise UsageError(f"the harness loads {file} by itself, so recall would only repeat it")
    transcripts = () if files else find_transcripts(agent, Registry(home))
    with _learning_progress() as show_progress:
        report = asyncio.run(
            learning.learn(
                agent,
                settings,
                transcripts=transcripts,
                files=files or (),
                purpose=purpose,
                dry_run=dry_run,
                on_progress=show_progress,
            )
        )
    _print_report(agent, report, dry_run=dry_run)


def report_changes(changes: Sequence["LessonChange"]) -> None:
    """Print the changes made to the bank, and have a running daemon index them."""
    for change in changes:
        echo(f"{change.kind:13} {change.path or change.old_path}")
        if change.kept:
            warn(f"warning: you have edited {change.kept}, so it stays beside {change.path}")
    if any(change.kind in ("superseded", "withdrawn") and change.old_path for change in changes):
        echo("`brain-inject list --forgotten` shows what gave way.")
    if changes:
        _index_if_running()


def format_usage(usage: "Usage") -> str:
    """Describe the model's usage as calls and tokens."""
    return f"{counted(usage.calls, 'call')}, {counted(usage.tokens, 'token')}"


def _index_if_running() -> None:
    # A daemon that starts later catches up by itself, and a background run must not revive one.
    if daemon_pid(Home.find()):
        bring_up_to_date(bank_client())


@contextmanager
def _learning_progress() -> Iterator[Callable[["LearnReport"], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn

    with progress_bar("Learning", BarColumn(), MofNCompleteColumn(), "{task.description}") as bar:
        task = bar.add_task("", total=None)
        yield lambda report: bar.update(
            task, total=report.total, completed=report.done, description=format_usage(report.usage)
        )


def _print_report(agent: Agent, report: "LearnReport", *, dry_run: bool) -> None:
    from brain_inject.learning.review import waiting

    if dry_run:
        for change in report.changes:
            echo(f"{change.diff}\n")
    else:
        report_changes(report.changes)
    counts = Counter(change.kind for change in report.changes)
    outcome = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    read = f"Read {report.done:,} of {counted(report.total, 'new passage')}"
    echo(f"{read if report.total else 'Nothing new to read'} ({format_usage(report.usage)}).")
    echo(f"Fragments: {outcome or 'no change'}.{' This was a dry run.' if dry_run else ''}")
    if queue := waiting(agent):
        echo(f"{counted(len(queue), 'change')} to review: brain-inject review")
    if report.signals and not dry_run:
        echo("The neurons may not fit what they are given: brain-inject evolve --dry-run")
    if report.capped:
        warn("Stopped at the cap. Run it again to go on, or raise --max-calls or --max-tokens.")
    if report.failure:
        raise ModelError(f"{report.failure.rstrip('.')}. The next run takes up what is left.")
