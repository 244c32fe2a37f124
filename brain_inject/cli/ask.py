"""`ask`, `consult` and `inspect`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer

from brain_inject.cli.learn import format_usage
from brain_inject.cli.terminal import JsonFlag, echo, print_json, this_agent
from brain_inject.learning.prerequisites import learning_settings
from brain_inject.system.home import Home
from brain_inject.text.printing import strip_control_codes

if TYPE_CHECKING:
    from brain_inject.learning.asking import AskMode

Question = Annotated[list[str], typer.Argument(help="A question in plain words.")]


def ask(
    question: Question,
    *,
    deep: Annotated[
        bool, typer.Option("--deep", help="Search again for what the answer lacks.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Have a model answer from the whole bank.

    brain-inject ask "why did we drop the queue"
    """
    _print_answer(question, "deep" if deep else "direct", as_json=as_json)


def consult(question: Question, *, as_json: JsonFlag = False) -> None:
    """Ask the brain about its own overview, and about what it has been missing.

    brain-inject consult "which questions went unanswered"
    """
    _print_answer(question, "consult", as_json=as_json)


def inspect(question: Question, *, as_json: JsonFlag = False) -> None:
    """Ask about the neurons themselves: their subjects, knowledge and health.

    brain-inject inspect "which neurons overlap"
    """
    _print_answer(question, "inspect", as_json=as_json)


def _print_answer(words: list[str], mode: "AskMode", *, as_json: bool) -> None:
    agent, settings = this_agent(), learning_settings(Home.find())
    from brain_inject.learning.asking import ask_brain

    def print_piece(piece: str) -> None:
        if not as_json:
            typer.echo(strip_control_codes(piece), nl=False)

    reply = asyncio.run(ask_brain(agent, settings, " ".join(words), mode, print_piece))
    if as_json:
        names = ("text", "fragments", "gaps", "failures")
        print_json({name: getattr(reply, name) for name in names})
    else:
        echo(reply.footnotes)
    typer.secho(format_usage(reply.usage), dim=True, err=True)
