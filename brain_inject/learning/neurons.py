"""List and change a brain's neurons, by hand or by evolution. No change loses a fragment."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Literal

from brain_inject.bank.agent import Agent
from brain_inject.bank.settings import UserSettings
from brain_inject.errors import UsageError
from brain_inject.learning import _default_brain
from brain_inject.learning._open_brain import OpenBrain, open_brain
from brain_inject.learning.journal import BrainState
from brain_inject.synthesis import Evaluation
from brain_inject.text.names import stem_for
from brain_inject.text.secrets import redact

Action = Literal["add", "adjust", "pause", "resume", "merge", "split", "remove"]


async def state(agent: Agent, settings: UserSettings) -> BrainState:
    """Describe the brain, or the one that the first run would make."""
    async with open_brain(agent, settings, "scratch") as opened:
        return opened.state()


async def change(
    agent: Agent, settings: UserSettings, action: Action, ids: Sequence[str], instructions: str = ""
) -> BrainState:
    """Act on the named neurons. `instructions` are a new neuron's, or guidance for the action."""
    if action != "merge" and len(ids) != 1 and (ids or action != "add"):
        raise UsageError(f"to {action}, name one neuron")
    instructions = redact(instructions)
    async with _editing(agent, settings) as opened:
        brain = opened.brain
        match action:
            case "add":
                id_option = {"id": ids[0]} if ids else {}
                name = ids[0] if ids else stem_for(instructions)
                config = _default_brain.neuron_config(name, instructions, **id_option)
                await brain.add_neuron(config)
            case "adjust":
                await brain.adjust_neuron(ids[0], instructions)
                opened.progress.clear_undo()
            case "pause":
                await brain.pause_neuron(ids[0])
            case "resume":
                await brain.resume_neuron(ids[0])
            case "merge":
                await brain.merge_neurons(ids, instructions or "Cover all that they covered.")
            case "split":
                await brain.split_neuron(ids[0], instructions or "Divide it by subject.")
            case "remove":
                await brain.remove_neuron(ids[0])
    return opened.state()


async def evolve(agent: Agent, settings: UserSettings, *, dry_run: bool) -> Evaluation:
    """Have the evaluator weigh the signals and the gaps, and act unless this is a dry run."""
    context = open_brain(agent, settings, "scratch") if dry_run else _editing(agent, settings)
    async with context as opened:
        await opened.record_gaps()
        evaluation = await opened.brain.evaluate(dry_run=dry_run)
        if evaluation.decisions:
            opened.progress.clear_undo()
    return evaluation


def format_evaluation(evaluation: Evaluation, *, dry_run: bool) -> str:
    """Format an evaluation's reasoning and decisions for printing."""
    lines = [evaluation.reasoning]
    for decision in evaluation.decisions:
        failure = evaluation.failures.get(decision)
        outcome = "Would" if dry_run else f"Failed ({failure}) to" if failure else "Did"
        change_text = " ".join([outcome, decision.action, *decision.targets])
        lines.append(f"{change_text}: {decision.guidance or decision.reasoning}")
    return "\n".join(lines if evaluation.decisions else [*lines, "No change is needed."])


@asynccontextmanager
async def _editing(agent: Agent, settings: UserSettings) -> AsyncIterator[OpenBrain]:
    """Open the brain to change its neurons, and publish afterwards.

    Once a neuron is gone, so is the history through which the last run could be undone.
    """
    async with open_brain(agent, settings) as opened:
        before = opened.versions.keys()
        try:
            yield opened
        finally:
            await _default_brain.normalise_neurons(opened.brain)
            if before - opened.versions.keys():
                opened.progress.clear_undo()
            opened.publish(review=settings.learn_review)
