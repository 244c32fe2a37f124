"""Changes to which neurons a brain has, by hand or by evolution. None of them loses a fragment."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Literal

from brain_inject._agent import Agent
from brain_inject._remember import stem_for
from brain_inject._secrets import redact
from brain_inject._settings import UserSettings
from brain_inject.errors import UsageError
from brain_inject.learning import _design
from brain_inject.learning._journal import BrainState
from brain_inject.learning._mind import Mind, open_mind
from brain_inject.synthesis import Evaluation

Action = Literal["add", "adjust", "pause", "resume", "merge", "split", "remove"]


async def state(agent: Agent, settings: UserSettings) -> BrainState:
    """Describe the brain, or the one that the first run would make."""
    async with open_mind(agent, settings, "scratch") as mind:
        return mind.state()


async def change(
    agent: Agent, settings: UserSettings, action: Action, ids: Sequence[str], words: str = ""
) -> BrainState:
    """Act on the neurons named. `words` are a new neuron's instructions, or guidance."""
    if action != "merge" and len(ids) != 1 and (ids or action != "add"):
        raise UsageError(f"to {action}, name one neuron")
    words = redact(words)
    async with _reshaping(agent, settings) as mind:
        brain = mind.brain
        match action:
            case "add":
                named = {"id": ids[0]} if ids else {}
                name = ids[0] if ids else stem_for(words)
                await brain.add_neuron(_design.neuron(name, words, **named))
            case "adjust":
                await brain.adjust_neuron(ids[0], words)
                mind.progress.close_history()
            case "pause":
                await brain.pause_neuron(ids[0])
            case "resume":
                await brain.resume_neuron(ids[0])
            case "merge":
                await brain.merge_neurons(ids, words or "Cover all that they covered.")
            case "split":
                await brain.split_neuron(ids[0], words or "Divide it by subject.")
            case "remove":
                await brain.remove_neuron(ids[0])
    return mind.state()


async def evolve(agent: Agent, settings: UserSettings, *, dry_run: bool) -> Evaluation:
    """Have the evaluator weigh the signals and the gaps, and act unless this is a dry run."""
    opened = open_mind(agent, settings, "scratch") if dry_run else _reshaping(agent, settings)
    async with opened as mind:
        await mind.hear_gaps()
        evaluation = await mind.brain.evaluate(dry_run=dry_run)
        if evaluation.decisions:
            mind.progress.close_history()
    return evaluation


def told(evaluation: Evaluation, *, dry_run: bool) -> str:
    """Write an evaluation for a reader."""
    lines = [evaluation.reasoning]
    for decision in evaluation.decisions:
        failure = evaluation.failures.get(decision)
        outcome = "Would" if dry_run else f"Failed ({failure}) to" if failure else "Did"
        what = " ".join([outcome, decision.action, *decision.targets])
        lines.append(f"{what}: {decision.guidance or decision.reasoning}")
    return "\n".join(lines if evaluation.decisions else [*lines, "No change is needed."])


@asynccontextmanager
async def _reshaping(agent: Agent, settings: UserSettings) -> AsyncIterator[Mind]:
    """Once a neuron is gone, so is the history through which the last run could be undone."""
    async with open_mind(agent, settings) as mind:
        before = mind.versions.keys()
        try:
            yield mind
        finally:
            await _design.conform(mind.brain)
            if before - mind.versions.keys():
                mind.progress.close_history()
            mind.publish(review=settings.learn_review)
