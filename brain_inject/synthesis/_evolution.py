"""The evaluator, which decides how a brain should change, and the code that applies decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from brain_inject.synthesis import _structure
from brain_inject.synthesis._agent import make_tool, run_agent
from brain_inject.synthesis._asking import NeuronQuerier
from brain_inject.synthesis._context import BrainContext
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._events import log
from brain_inject.synthesis._llm import track_usage
from brain_inject.synthesis._neuron_engine import NeuronEngine
from brain_inject.synthesis._runtime import Usage
from brain_inject.synthesis._stream import Sink
from brain_inject.synthesis._validation import check_text


# The model reads this class's name, docstring and fields in the schema of the `decide` tool.
@dataclass(frozen=True)
class Decision:
    """One change to a brain. `targets` are neuron ids, and `guidance` says what is wanted."""

    action: Literal["create", "merge", "split", "update", "delete"]
    targets: tuple[str, ...] = ()
    guidance: str = ""
    reasoning: str = ""


@dataclass(frozen=True)
class Evaluation:
    """The result of an evaluation.

    Unless it was a dry run, every decision that is not in `failures` has been applied.
    """

    reasoning: str
    decisions: tuple[Decision, ...]
    failures: dict[Decision, Exception]
    usage: Usage


async def apply_decision(context: BrainContext, decision: Decision) -> list[NeuronEngine]:
    """Apply one decision. Returns the neurons that it created or changed."""
    _check_enabled(context)
    _check_decision(context, decision)
    targets, guidance = decision.targets, decision.guidance
    payload = {"action": decision.action, "targets": targets, "reasoning": decision.reasoning}
    result: list[NeuronEngine] = []
    with context.events.operation("evolution:action", **payload):
        match decision.action:
            case "create":
                result = await _structure.create(context, guidance)
            case "merge":
                result = await _structure.merge(context, targets, guidance)
            case "split":
                result = await _structure.split(context, targets[0], guidance)
            case "update":
                result = [context.registry.get(targets[0])]
                await result[0].adjust(guidance)
            case "delete":
                await _structure.remove(context, targets)
    context.events.emit("evolution:action:executed", **payload, result=[n.id for n in result])
    return result


async def evaluate(
    context: BrainContext, model: Any, sink: Sink | None, *, dry_run: bool
) -> Evaluation:
    """Run the evaluator and apply its decisions. A dry run applies none, and keeps the signals."""
    _check_enabled(context)
    async with context.evaluation_lock:
        return await _evaluate(context, model, sink, dry_run=dry_run)


def evaluate_if_due(context: BrainContext) -> None:
    """Start the evaluator in the background when enough signals have gathered."""
    if context.signal_tracker.evaluation_due:
        context.spawn(partial(_evaluate_if_still_due, context))


async def _evaluate_if_still_due(context: BrainContext) -> None:
    async with context.evaluation_lock:
        if context.signal_tracker.evaluation_due:
            await _evaluate(context, model=None, sink=None, dry_run=False)


async def _evaluate(
    context: BrainContext, model: Any, sink: Sink | None, *, dry_run: bool
) -> Evaluation:
    signals = context.signal_tracker.signals
    failures: dict[Decision, Exception] = {}
    with track_usage(model) as meter:
        with context.events.operation("evaluator:evaluation", signal_count=len(signals)):
            reasoning, decisions = await _run_evaluator(context, sink)
        context.events.emit(
            "evaluator:evaluation:completed", decisions=decisions, reasoning=reasoning
        )
        if not dry_run:
            for decision in decisions:
                try:
                    await apply_decision(context, decision)
                except Exception as error:  # noqa: BLE001  the other decisions stand
                    log.warning("Could not %s %s: %s", decision.action, decision.targets, error)
                    failures[decision] = error
            if not decisions or len(failures) < len(decisions):
                context.signal_tracker.remove_signals(signals)
    return Evaluation(reasoning, decisions, failures, meter.usage)


async def _run_evaluator(
    context: BrainContext, sink: Sink | None
) -> tuple[str, tuple[Decision, ...]]:
    decide_calls = []

    def decide(reasoning: str, decisions: Sequence[Decision]) -> str:
        """Give your verdict, once. An empty list leaves the brain as it is."""
        for decision in decisions:
            _check_decision(context, decision)
        targets = [target for decision in decisions for target in decision.targets]
        if len(set(targets)) < len(targets):
            raise UsageError("A neuron may be the target of one decision only.")
        decide_calls.append((reasoning, tuple(decisions)))
        return "Noted."

    querier = NeuronQuerier(context)
    request = context.request(
        "evaluate",
        "evolution",
        neurons=querier.list_neurons(),
        internal_neurons=list(context.internal),
        signals=[
            {"source": s.source, "description": s.description}
            for s in context.signal_tracker.signals
        ],
    )
    tools = [*querier.read_only_tools(), make_tool(querier.query_neuron), make_tool(decide)]
    await run_agent(context.llm, request, tools, finish="decide", sink=sink)
    return decide_calls[-1]


def _check_enabled(context: BrainContext) -> None:
    if not context.config.evolution.enabled:
        raise UsageError("This needs evolution, and evolution.enabled is off.")


def _check_decision(context: BrainContext, decision: Decision) -> None:
    count = len({context.registry.get(target).id for target in decision.targets})
    wanted, fits = {
        "create": ("no neuron", count == 0),
        "merge": ("two or more different neurons", count >= 2),
    }.get(decision.action, ("one neuron", count == 1))
    if not fits or count != len(decision.targets):
        raise UsageError(f"To {decision.action}, name {wanted}.")
    if decision.action != "delete":
        check_text("The guidance", decision.guidance)
