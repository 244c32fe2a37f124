"""`ask`, `consult`, `inspect`, `neurons` and `evolve`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer

from brain_inject._home import Home
from brain_inject._printing import harmless
from brain_inject.cli._learn import spent
from brain_inject.cli._terminal import JsonFlag, say, say_json, this_agent, warn
from brain_inject.errors import ModelError
from brain_inject.learning._ready import how_to_choose_a_model, ready_settings

if TYPE_CHECKING:
    from brain_inject.learning.asking import Way
    from brain_inject.learning.neurons import Action

neurons = typer.Typer()
Question = Annotated[list[str], typer.Argument(help="A question in plain words.")]
Neuron = Annotated[str, typer.Argument(help="A neuron's id.")]
Guidance = Annotated[str, typer.Option(help="What you want of the result.")]


def ask(
    question: Question,
    *,
    deep: Annotated[
        bool, typer.Option("--deep", help="Let the model question the neurons in turn.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Have a model answer from what `learn` has understood.

    brain-inject ask "why did we drop the queue"
    """
    _answer(question, "deep" if deep else "direct", as_json=as_json)


def consult(question: Question, *, as_json: JsonFlag = False) -> None:
    """Ask the brain about its own overview, and about what it has been missing.

    brain-inject consult "which questions went unanswered"
    """
    _answer(question, "consult", as_json=as_json)


def inspect(question: Question, *, as_json: JsonFlag = False) -> None:
    """Ask about the neurons themselves: their subjects, knowledge and health.

    brain-inject inspect "which neurons overlap"
    """
    _answer(question, "inspect", as_json=as_json)


def evolve(
    *,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
) -> None:
    """Have a model reshape the neurons to fit what they are given and asked.

    brain-inject evolve --dry-run
    """
    agent, settings = this_agent(), ready_settings(Home.find())
    from brain_inject.learning import neurons as shaping

    evaluation = asyncio.run(shaping.evolve(agent, settings, dry_run=dry_run))
    say(shaping.told(evaluation, dry_run=dry_run))
    typer.secho(spent(evaluation.usage), dim=True, err=True)
    if evaluation.failures:
        raise ModelError("not every change could be made")


@neurons.callback(invoke_without_command=True)
def _neurons(context: typer.Context, *, as_json: JsonFlag = False) -> None:
    """List or change the neurons, each of which learns one subject.

    brain-inject neurons add "Track what each customer has asked for." --name customers
    """
    if not context.invoked_subcommand:
        list_(as_json=as_json)


@neurons.command("list")
def list_(*, as_json: JsonFlag = False) -> None:
    """Show the neurons."""
    agent, home = this_agent(), Home.find()
    settings = ready_settings(home, needs_model=False)
    from brain_inject.learning import neurons as shaping

    state = asyncio.run(shaping.state(agent, settings))
    if as_json:
        say_json(state.neurons)
    else:
        say(str(state))
    if not settings.learn_model:
        warn(f"warning: {how_to_choose_a_model(home)}")


@neurons.command()
def add(
    instructions: Annotated[str, typer.Argument(help="What it is to track.")],
    name: Annotated[str, typer.Option(help="Its id.", show_default="the first words")] = "",
) -> None:
    """Add a neuron. It learns from what is read from now on."""
    _change("add", [name] if name else [], instructions)


@neurons.command()
def adjust(
    neuron: Neuron, directive: Annotated[str, typer.Argument(help="What should change.")]
) -> None:
    """Steer a neuron in plain words."""
    _change("adjust", [neuron], directive)


@neurons.command()
def pause(neuron: Neuron) -> None:
    """Stop a neuron from learning. It still answers."""
    _change("pause", [neuron])


@neurons.command()
def resume(neuron: Neuron) -> None:
    """Let a paused neuron learn again."""
    _change("resume", [neuron])


@neurons.command()
def merge(
    ids: Annotated[list[str], typer.Argument(help="Two or more neurons.")], guidance: Guidance = ""
) -> None:
    """Replace neurons with one that knows all that they knew."""
    _change("merge", ids, guidance)


@neurons.command()
def split(neuron: Neuron, guidance: Guidance = "") -> None:
    """Replace a neuron with several that share out what it knew."""
    _change("split", [neuron], guidance)


@neurons.command()
def remove(neuron: Neuron) -> None:
    """Remove a neuron. Its fragments stay."""
    _change("remove", [neuron])


def _change(action: "Action", ids: list[str], words: str = "") -> None:
    agent, settings = this_agent(), ready_settings(Home.find())
    from brain_inject.learning import neurons as shaping

    say(str(asyncio.run(shaping.change(agent, settings, action, ids, words))))


def _answer(words: list[str], way: "Way", *, as_json: bool) -> None:
    agent, settings = this_agent(), ready_settings(Home.find())
    from brain_inject.learning.asking import question

    def show(piece: str) -> None:
        if not as_json:
            typer.echo(harmless(piece), nl=False)

    reply = asyncio.run(question(agent, settings, " ".join(words), way, show))
    if as_json:
        names = ("text", "fragments", "gaps", "failures")
        say_json({name: getattr(reply, name) for name in names})
    else:
        say(reply.footnotes)
    typer.secho(spent(reply.usage), dim=True, err=True)
