"""`learn`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import UserSettings, save_user_settings, user_settings
from brain_inject.cli import consent
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.terminal import bank_client, echo, progress_bar, this_agent, warn
from brain_inject.errors import ModelError, UsageError
from brain_inject.learning.prerequisites import CLAUDE_CODE, COMMANDS_NOTICE, sends_commands
from brain_inject.system.daemon_lock import daemon_pid
from brain_inject.system.home import Home
from brain_inject.text.printing import command_line, counted

if TYPE_CHECKING:
    from brain_inject.learning.backlog import Material
    from brain_inject.learning.bucket import LessonChange
    from brain_inject.learning.learn import LearnReport
    from brain_inject.synthesis import Usage

_EXAMPLES = 3
_WORDS = (
    "what you and the agent said, with your answers to it and your reasons for refusing a call",
    "the notes of this bank that are nearest to what is learned",
)
_COMMANDS = (
    "commands that you refused or that failed, what worked instead, and 3 lines of each error",
)
_COMMANDS_SENT = (
    "This project's conversations in Claude Code, Codex, Gemini CLI and Letta are read. Refused and"
    " failed commands are sent too, with a few lines of each error."
    " `learn_commands` in your settings turns off the commands, or just this notice."
)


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
    in_background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
) -> None:
    """Have a language model turn this project's conversations into fragments.

    brain-inject learn --dry-run

    brain-inject learn meeting.md --review
    """
    agent, home = this_agent(), Home.find()
    if undo and (files or dry_run or hold or purpose or max_calls or max_tokens):
        raise UsageError("--undo takes no file and no other option")
    settings = user_settings(home) if undo else consent.settings_to_offer(home)
    from brain_inject.learning import learn as learning

    if undo:
        _undo(agent, settings)
        return
    material = replace(_material(agent, home, files or ()), in_background=in_background)
    settings = _settle_what_is_sent(agent, home, settings, material)
    material = replace(material, with_commands=sends_commands(settings))
    settings = msgspec.structs.replace(
        settings,
        learn_review=hold or settings.learn_review,
        learn_max_calls=max_calls or settings.learn_max_calls,
        learn_max_tokens=max_tokens or settings.learn_max_tokens,
    )
    with model_progress("Learning") as show:
        run = learning.learn(
            agent,
            settings,
            material,
            purpose=purpose,
            dry_run=dry_run,
            on_progress=lambda report: show(report.done, report.total, report.usage),
        )
        report = asyncio.run(run)
    _print_report(agent, report, dry_run=dry_run)


def _undo(agent: Agent, settings: UserSettings) -> None:
    from brain_inject.learning.learn import undo
    from brain_inject.learning.review import given_way

    before = given_way(agent)
    for change in asyncio.run(undo(agent, settings)):
        outcome = "restored" if change.path else "withdrawn"
        echo(f"{outcome:13} {change.path or change.old_path}")
    for address in sorted(before - given_way(agent)):
        command = command_line("forget --undo", address)
        warn(f"{address} gave way to one of these, and stays forgotten. To put it back: {command}")
    index_if_running()
    echo("The last run is undone. `learn` reads its conversations again, and its files if named.")


def _material(agent: Agent, home: Home, files: Sequence[Path]) -> "Material":
    from brain_inject.harnesses.conversations import find_conversations
    from brain_inject.harnesses.instructions import Instructions
    from brain_inject.learning.backlog import Material

    for file in files:
        if file.absolute() in Instructions(agent):
            raise UsageError(f"the harness loads {file} by itself, so recall would only repeat it")
    return (
        Material.of_files(files) if files else Material(find_conversations(agent, Registry(home)))
    )


def _settle_what_is_sent(
    agent: Agent, home: Home, settings: UserSettings, material: "Material"
) -> UserSettings:
    """Ask a person at the terminal what they have not been asked yet, and keep the answer."""
    from brain_inject.learning.learn import estimate

    is_settled = settings.learn_model and settings.learn_commands is not None
    if is_settled or not consent.can_ask():
        if settings.learn_commands is None and material.transcripts:
            warn(_COMMANDS_SENT if sends_commands(settings) else COMMANDS_NOTICE)
        if not material.in_background:
            consent.warn_if_key_is_billed(settings)
        return settings
    with_commands = settings.learn_commands is not False
    backlog = asyncio.run(estimate(agent, settings, replace(material, with_commands=with_commands)))
    if not (backlog.items or settings.learn_model):
        echo("There is no conversation to learn from yet.")
        raise typer.Exit
    what = [f"what is new in {counted(backlog.conversations, 'conversation')}:", *_WORDS]
    what += _COMMANDS if with_commands else ()
    consent.say_what_is_sent(settings, "\n  - ".join(what), backlog.tokens)
    if settings.learn_model:
        with_commands = typer.confirm(
            "Send the commands and errors too, from now on?", default=True
        )
    else:
        consent.confirm_or_stop()
    model = settings.learn_model or CLAUDE_CODE
    save_user_settings(home, learn_model=model, learn_commands=with_commands)
    echo(f"Your answer is kept in {home.settings}.")
    return user_settings(home)


def report_changes(changes: Sequence["LessonChange"]) -> None:
    """Print the changes made to the bank, and have a running daemon index them."""
    for change in changes:
        remarks = {
            "repeated": " (it says so already)",
            "contradiction": f" (over {change.old_path})",
        }
        remark = remarks.get(change.kind, "")
        echo(f"{change.kind:13} {change.path or change.old_path}{remark}")
        if change.kept:
            warn(f"warning: you have edited {change.kept}, so it stays beside {change.path}")
    if any(change.kind in ("superseded", "withdrawn") and change.old_path for change in changes):
        echo("`brain-inject list --forgotten` shows what gave way.")
    if changes:
        index_if_running()


def format_usage(usage: "Usage") -> str:
    """Describe the model's usage as calls and tokens."""
    return f"{counted(usage.calls, 'call')}, {counted(usage.tokens, 'token')}"


def index_if_running() -> None:
    """Have a running daemon catch up. A background run must not revive one."""
    if daemon_pid(Home.find()):
        bring_up_to_date(bank_client())


@contextmanager
def model_progress(title: str) -> Iterator[Callable[[int, int, "Usage"], None]]:
    """Show a bar on a terminal. Yields a function of what is done, the total and the usage."""
    from rich.progress import BarColumn, MofNCompleteColumn

    with progress_bar(title, BarColumn(), MofNCompleteColumn(), "{task.description}") as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, usage: bar.update(
            task, total=total, completed=done, description=format_usage(usage)
        )


def _print_report(agent: Agent, report: "LearnReport", *, dry_run: bool) -> None:
    from brain_inject.learning.review import QUESTIONS, waiting

    if dry_run:
        for change in report.changes:
            echo(f"{change.diff or f'{change.path} says so already: {change.title}'}\n")
    else:
        report_changes(report.changes)
    for address in report.retriggered:
        echo(f"{'retriggered':13} {address}")
    if report.retriggered:
        index_if_running()
    queue, counts = waiting(agent), Counter(change.kind for change in report.changes)
    outcomes = [f"{count:,} {kind}" for kind, count in sorted(counts.items())]
    if queue and not dry_run:
        outcomes.append(f"{counted(len(queue), 'change')} to review: brain-inject review")
    read = f"Read {report.done:,} of {counted(report.total, 'new passage')}"
    echo(f"{read if report.total else 'Nothing new to read'} ({format_usage(report.usage)}).")
    echo(f"Fragments: {', '.join(outcomes) or 'no change'}.{' This was a dry run.' * dry_run}")
    for question in (each for each in queue if each.kind in QUESTIONS):
        echo(f"  {question.id}  {question.why}")
    _print_remarks(report, dry_run=dry_run)
    if report.failure:
        raise ModelError(f"{report.failure.rstrip('.')}. The next run takes up what is left.")


def _print_remarks(report: "LearnReport", *, dry_run: bool) -> None:
    for failure in report.recurring[:_EXAMPLES]:
        echo(str(failure))
    if report.minor:
        echo(f"Left out {counted(len(report.minor), 'observation')} rated under 0.5 in importance:")
        echo("\n".join(f"  {shorten(text, 96)}" for text in report.minor[:_EXAMPLES]), dim=True)
    if report.signals and not dry_run:
        echo("The neurons may not fit what they are given: brain-inject evolve --dry-run")
    if report.capped:
        warn("Stopped at the cap. Run it again to go on, or raise --max-calls or --max-tokens.")
