"""`review`."""

from typing import Annotated

import typer

from brain_inject.bank.agent import Agent
from brain_inject.cli.learn import index_if_running, report_changes
from brain_inject.cli.terminal import JsonFlag, echo, print_json, this_agent
from brain_inject.errors import UsageError
from brain_inject.text.printing import counted

app = typer.Typer()
Ids = Annotated[list[str] | None, typer.Argument(help="As `brain-inject review` gives them.")]
All = Annotated[bool, typer.Option("--all", help="Every change that waits, but no question.")]


@app.callback(invoke_without_command=True)
def _list_waiting(context: typer.Context, *, as_json: JsonFlag = False) -> None:
    """Show the learned changes that wait for you, to accept or reject them.

    brain-inject review accept 3fa91c07
    """
    if context.invoked_subcommand:
        return
    from brain_inject.learning.review import waiting

    changes = waiting(this_agent())
    if as_json:
        print_json(changes)
        return
    for change in changes:
        echo(f"{change.id}  {change.kind}: {change.title}", bold=True)
        if change.why:
            echo(change.why)
        echo(f"{change.diff}\n")
    echo(f"{counted(len(changes), 'change')} to review.")


@app.command()
def accept(ids: Ids = None, *, every: All = False) -> None:
    """Make changes that wait."""
    from brain_inject.learning import review as queue

    agent = this_agent()
    accepted = queue.accept(agent, _selected_ids(agent, ids, every=every))
    report_changes(accepted)
    _say_what_is_left(agent)


@app.command()
def reject(ids: Ids = None, *, every: All = False) -> None:
    """Drop changes that wait, for good."""
    from brain_inject.learning import review as queue

    agent = this_agent()
    rejected = queue.reject(agent, _selected_ids(agent, ids, every=every))
    echo(f"Rejected {counted(len(rejected), 'change')}.")
    if any(each.kind == "contradiction" for each in rejected):
        index_if_running()
    _say_what_is_left(agent)


def _say_what_is_left(agent: Agent) -> None:
    from brain_inject.learning.review import QUESTIONS, waiting

    for question in (each for each in waiting(agent) if each.kind in QUESTIONS):
        echo(f"Still to answer, by its id: {question.id}  {question.why}")


def _selected_ids(agent: Agent, ids: list[str] | None, *, every: bool) -> list[str]:
    from brain_inject.learning.review import QUESTIONS, waiting

    if every == bool(ids):
        raise UsageError("give either some ids or --all")
    return ids or [change.id for change in waiting(agent) if change.kind not in QUESTIONS]
