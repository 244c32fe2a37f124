"""`triggers`."""

import asyncio
import sys
from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from brain_inject.bank.agent import Agent
from brain_inject.bank.outbox import LEFT_FOR_DAEMON, leave_request
from brain_inject.cli import consent
from brain_inject.cli.fragments import resolve_name
from brain_inject.cli.index import request_reindex
from brain_inject.cli.learn import format_usage, model_progress
from brain_inject.cli.reading import read_notes
from brain_inject.cli.terminal import JsonFlag, echo, print_json, this_agent, warn
from brain_inject.cli.trigger_options import Commands, Errors, Paths, When
from brain_inject.errors import ModelError, UsageError
from brain_inject.learning.prerequisites import CLAUDE_CODE
from brain_inject.protocol import operations
from brain_inject.system.files import is_read_only
from brain_inject.system.home import Home
from brain_inject.text.printing import counted
from brain_inject.text.secrets import redact

if TYPE_CHECKING:
    from brain_inject.learning.trigger_history import PastFirings
    from brain_inject.learning.trigger_writing import TriggerReport
    from fragments_indexer import Triggers

_MAX_ANSWER_BYTES = 1024 * 1024
_EXAMPLES = 5
_HOW_TO_ANSWER = """\
Answer for each of them, even with empty lists. Then run `brain-inject triggers todo` again.

brain-inject triggers save <<'JSON'
{"ADDRESS": {"kind": "rule", "when": [], "commands": [], "paths": [], "errors": []}}
JSON"""

app = typer.Typer()


@app.callback(invoke_without_command=True)
def _write_missing(
    context: typer.Context,
    *,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show where they would have fired, and keep nothing."),
    ] = False,
) -> None:
    """Have a model give triggers to the notes that have none. Your files are not changed.

    brain-inject triggers

    brain-inject triggers check rules/pnpm.md
    """
    if context.invoked_subcommand:
        if dry_run:
            raise UsageError("--dry-run goes with `brain-inject triggers` alone")
        return
    agent = this_agent()
    if not (report := _run_model(agent, dry_run=dry_run)):
        echo("Every note has its triggers.")
        return
    if dry_run:
        _print_firings(_past_firings(agent, report.written), examples=1)
    elif report.written:
        request_reindex()
    outcome = "Wrote, and did not keep," if dry_run else "Wrote"
    notes = counted(len(report.written), "note")
    echo(f"{outcome} triggers for {notes} ({format_usage(report.usage)}).")
    if report.written and not dry_run:
        echo("See where they would have fired: brain-inject triggers check")
    if report.capped:
        warn("Stopped at the cap. Run it again to go on.")
    if report.failure:
        raise ModelError(f"{report.failure.rstrip('.')}. The next run takes up what is left.")


@app.command()
def check(
    fragment: Annotated[
        str | None, typer.Argument(help="Its address or its name.", show_default="every note")
    ] = None,
    *,
    when: When = None,
    commands: Commands = None,
    paths: Paths = None,
    errors: Errors = None,
    as_json: JsonFlag = False,
) -> None:
    """Show where triggers would have fired in this project's past conversations.

    brain-inject triggers check --command "git push" --path "db/**"
    """
    from brain_inject.bank.remember import checked_fields
    from brain_inject.learning.kept_triggers import TriggerBook

    agent = this_agent()
    tried = checked_fields(when=when, commands=commands, paths=paths, errors=errors)
    if tried.say_when and fragment:
        raise UsageError("name a fragment or give triggers to try, not both")
    triggers = {"": tried} if tried.say_when else (book := TriggerBook(agent)).in_force()
    if fragment:
        address = read_notes(operations.SHOW, resolve_name(fragment)).address
        triggers = {name: each for name, each in triggers.items() if name == address}
    past = _past_firings(agent, triggers)
    if as_json:
        print_json(past)
        return
    _print_firings(past, examples=_EXAMPLES if len(triggers) == 1 else 0)
    if fragment and (count := book.times_broken().get(address)):
        echo(
            f"{counted(count, 'conversation')} had to teach it again, so it surfaces more readily."
        )


@app.command()
def write() -> None:
    """Move the kept triggers into the front matter of the bank's own files, where git sees them."""
    from brain_inject.learning.kept_triggers import TriggerBook

    count = 0
    for address in TriggerBook(this_agent()).write_into_files():
        echo(address)
        count += 1
    echo(f"Changed {counted(count, 'file')}.")
    request_reindex()


@app.command()
def todo() -> None:
    """Print the next notes that lack triggers, for an agent to write them with no second model."""
    from brain_inject.learning.kept_triggers import TriggerBook, task_for_agent

    echo(task_for_agent(TriggerBook(this_agent()).lacking(), _HOW_TO_ANSWER))


@app.command()
def save() -> None:
    """Keep triggers beside their notes. It reads them from stdin, as JSON by address."""
    from brain_inject.learning.kept_triggers import TriggerBook, WrittenTriggers
    from fragments_indexer import TRIGGER_LISTS, read_triggers

    if len(content := sys.stdin.buffer.read(_MAX_ANSWER_BYTES + 1)) > _MAX_ANSWER_BYTES:
        raise UsageError("the triggers are over 1 MB; save fewer at a time")
    try:
        written = msgspec.json.decode(content.decode("utf-8-sig"), type=dict[str, WrittenTriggers])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f'give JSON such as {{"a.md": {{"when": ["deploy"]}}}}: {error}') from None
    book, given = TriggerBook(agent := this_agent()), msgspec.to_builtins(written)
    if is_read_only(agent.paths.private):
        book.checked(given)
        leave_request(agent, "triggers", given)
        warn(LEFT_FOR_DAEMON)
        return
    kept = book.keep(given)
    for address, triggers in kept.items():
        wanted, _ = read_triggers(given[address])
        for key in TRIGGER_LISTS:
            if lost := [t for t in getattr(wanted, key) if t not in getattr(triggers, key)]:
                warn(f"{address}: too loose, long or many for `{key}`: {redact(', '.join(lost))}")
    echo(f"Kept triggers for {counted(len(kept), 'note')}; {len(book.lacking()):,} to go.")
    request_reindex()


def _run_model(agent: Agent, *, dry_run: bool) -> "TriggerReport | None":
    from brain_inject.learning.kept_triggers import TriggerBook
    from brain_inject.learning.trigger_writing import tokens_for, write_triggers

    home, book = Home.find(), TriggerBook(agent)
    if not (notes := book.lacking()):
        return None
    if not (settings := consent.settings_to_offer(home)).learn_model:
        what = f"the first 2,500 characters of {counted(len(notes), 'note')}."
        consent.say_what_is_sent(settings, what, tokens_for(notes))
        consent.confirm_or_stop()
        # It is not saved, since `learn` would take that for leave to send conversations.
        settings = msgspec.structs.replace(settings, learn_model=CLAUDE_CODE)
    else:
        consent.warn_if_key_is_billed(settings)
    with model_progress("Writing triggers") as show:
        run = write_triggers(
            notes,
            settings,
            keep=None if dry_run else book.keep,
            on_progress=lambda report: show(len(report.written), len(notes), report.usage),
        )
        return asyncio.run(run)


def _past_firings(agent: Agent, triggers: Mapping[str, "Triggers"]) -> "PastFirings":
    from brain_inject.learning.trigger_history import past_firings

    return past_firings(agent, triggers)


def _print_firings(past: "PastFirings", *, examples: int) -> None:
    from brain_inject.learning.trigger_advice import fires_too_often

    for address, histories in groupby(past.triggers, key=lambda each: each.address):
        if address:
            echo(address, bold=True)
        for each in histories:
            turns = len(each.firings)
            where = f"{counted(turns, 'turn')} in {counted(each.conversations, 'conversation')}"
            warning = ", which is too often" if fires_too_often(turns, past.turns) else ""
            echo(f"  {each.key}: {each.value}  ({where if turns else 'never'}{warning})")
            for firing in each.firings[:examples]:
                echo(f"      {firing.date or ''}  {firing.at}", dim=True)
    history = f"{counted(past.turns, 'turn')} of {counted(past.conversations, 'past conversation')}"
    echo(f"Checked against {history}." if past.triggers else "There are no triggers to check.")
