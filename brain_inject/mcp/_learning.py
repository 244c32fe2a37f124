"""The tools for the brain, which is loaded on first use. The agent reads the docstrings."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from brain_inject.learning.prerequisites import learning_settings, no_model_message
from brain_inject.mcp._tool import McpTool, Project

if TYPE_CHECKING:
    from brain_inject.learning.asking import AskMode

Question = Annotated[str, Field(description="A complete question in plain words.")]


def ask(
    project: Project,
    question: Question,
    *,
    deep: Annotated[bool, Field(description="Slower; for a question with several parts.")] = False,
) -> str:
    """Have a language model answer from all your notes, as they are now.

    Use it when search gives pieces but the answer must combine many. It calls a model, which the
    user pays for, and it names the notes that it used.
    """
    return _answer(project, question, "deep" if deep else "direct")


def consult(project: Project, question: Question) -> str:
    """Ask the learning brain for its overview, or which questions and subjects it has missed.

    Use it when the user wants to know what your memory covers or lacks. It calls a model.
    """
    return _answer(project, question, "consult")


def inspect(project: Project, question: Question) -> str:
    """Ask about the learning brain's neurons: their subjects, overlap and health.

    Use it before changing them. It calls a model.
    """
    return _answer(project, question, "inspect")


def neurons(
    project: Project,
    action: Literal[
        "list", "add", "adjust", "pause", "resume", "merge", "split", "remove"
    ] = "list",
    ids: Annotated[
        tuple[str, ...], Field(description="One neuron, several to merge, or a new one's name.")
    ] = (),
    instructions: Annotated[
        str, Field(description="What a new neuron tracks, or how to adjust, merge or split.")
    ] = "",
) -> str:
    """List or change the neurons, each of which learns one subject from past conversations.

    Use it to change them only when the user asks for other things to be learned.
    """
    home = project.client.home
    settings = learning_settings(home, needs_model=action != "list")
    from brain_inject.learning import neurons as neuron_api

    if action != "list":
        state = asyncio.run(neuron_api.change(project.agent, settings, action, ids, instructions))
        return str(state)
    hint = "" if settings.learn_model else f"\nWarning: {no_model_message(home)}."
    return f"{asyncio.run(neuron_api.state(project.agent, settings))}{hint}"


def evolve(
    project: Project,
    *,
    dry_run: Annotated[bool, Field(description="Only say what would change.")] = True,
) -> str:
    """Have a model reshape the neurons to fit what they are given and asked.

    Use it when the user finds that the wrong things are learned, and show them a dry run first.
    """
    settings = learning_settings(project.client.home)
    from brain_inject.learning import neurons as neuron_api

    evaluation = asyncio.run(neuron_api.evolve(project.agent, settings, dry_run=dry_run))
    return neuron_api.format_evaluation(evaluation, dry_run=dry_run)


def _answer(project: Project, text: str, mode: "AskMode") -> str:
    settings = learning_settings(project.client.home)
    from brain_inject.learning.asking import ask_brain

    reply = asyncio.run(ask_brain(project.agent, settings, text, mode))
    return reply.text + reply.footnotes


TOOLS = [
    *(McpTool(run, "reads") for run in (ask, consult, inspect)),
    *(McpTool(run, "changes") for run in (neurons, evolve)),
]
