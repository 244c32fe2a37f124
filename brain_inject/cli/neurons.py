"""`neurons` and `evolve`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer

from brain_inject.cli.learn import format_usage
from brain_inject.cli.terminal import JsonFlag, echo, print_json, this_agent, warn
from brain_inject.errors import ModelError
from brain_inject.learning.prerequisites import learning_settings, no_model_message
from brain_inject.system.home import Home

if TYPE_CHECKING:
    from brain_inject.learning.neurons import Action

app = typer.Typer()
Neuron = Annotated[str, typer.Argument(help="A neuron's id.")]
Guidance = Annotated[str, typer.Option(help="What you want of the result.")]


def evolve(
    *,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
) -> None:
    """Have a model reshape the neurons to fit what they are given and asked.

    brain-inject evolve --dry-run
    """
    agent, settings = this_agent(), learning_settings(Home.find())
    from brain_inject.learning import neurons

    evaluation = asyncio.run(neurons.evolve(agent, settings, dry_run=dry_run))
    echo(neurons.format_evaluation(evaluation, dry_run=dry_run))
    typer.secho(format_usage(evaluation.usage), dim=True, err=True)
    if evaluation.failures:
        raise ModelError("not every change could be made")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, *, as_json: JsonFlag = False) -> None:
    """List or change the neurons, each of which learns one subject.

    brain-inject neurons add "Track what each customer has asked for." --name customers
    """
    if not context.invoked_subcommand:
        list_(as_json=as_json)


@app.command("list")
def list_(*, as_json: JsonFlag = False) -> None:
    """Show the neurons."""
    agent, home = this_agent(), Home.find()
    settings = learning_settings(home, needs_model=False)
    from brain_inject.learning import neurons

    state = asyncio.run(neurons.state(agent, settings))
    if as_json:
        print_json(state.neurons)
    else:
        echo(str(state))
    if not settings.learn_model:
        warn(f"warning: {no_model_message(home)}")


@app.command()
def add(
    instructions: Annotated[str, typer.Argument(help="What it is to track.")],
    name: Annotated[str, typer.Option(help="Its id.", show_default="the first words")] = "",
) -> None:
    """Add a neuron. It learns from what is read from now on."""
    _change("add", [name] if name else [], instructions)


@app.command()
def adjust(
    neuron: Neuron, directive: Annotated[str, typer.Argument(help="What should change.")]
) -> None:
    """Steer a neuron in plain words."""
    _change("adjust", [neuron], directive)


@app.command()
def pause(neuron: Neuron) -> None:
    """Stop a neuron from learning. It still answers."""
    _change("pause", [neuron])


@app.command()
def resume(neuron: Neuron) -> None:
    """Let a paused neuron learn again."""
    _change("resume", [neuron])


@app.command()
def merge(
    ids: Annotated[list[str], typer.Argument(help="Two or more neurons.")], guidance: Guidance = ""
) -> None:
    """Replace neurons with one that knows all that they knew."""
    _change("merge", ids, guidance)


@app.command()
def split(neuron: Neuron, guidance: Guidance = "") -> None:
    """Replace a neuron with several that share out what it knew."""
    _change("split", [neuron], guidance)


@app.command()
def remove(neuron: Neuron) -> None:
    """Remove a neuron. Its fragments stay."""
    _change("remove", [neuron])


def _change(action: "Action", ids: list[str], instructions: str = "") -> None:
    agent, settings = this_agent(), learning_settings(Home.find())
    from brain_inject.learning import neurons

    echo(str(asyncio.run(neurons.change(agent, settings, action, ids, instructions))))
