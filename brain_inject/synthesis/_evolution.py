"""The evaluator, which decides how a brain should change, and the carrying out of decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from brain_inject.synthesis import _structure
from brain_inject.synthesis._agent import run_agent, tool
from brain_inject.synthesis._asking import Inquiry
from brain_inject.synthesis._core import Core
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._events import log
from brain_inject.synthesis._intake import check_text
from brain_inject.synthesis._learner import Learner
from brain_inject.synthesis._llm import compose, metered
from brain_inject.synthesis._runtime import Usage
from brain_inject.synthesis._stream import Sink


@dataclass(frozen=True)
class Decision:
    """One change to a brain. `targets` are neuron ids, and `guidance` says what is wanted."""

    action: Literal["create", "merge", "split", "update", "delete"]
    targets: tuple[str, ...] = ()
    guidance: str = ""
    reasoning: str = ""


@dataclass(frozen=True)
class Evaluation:
    """What the evaluator decided. Unless it was a dry run, all but `failures` has been done."""

    reasoning: str
    decisions: tuple[Decision, ...]
    failures: dict[Decision, Exception]
    usage: Usage


async def carry_out(core: Core, decision: Decision) -> list[Learner]:
    """Make one change. Returns the neurons that it made or changed."""
    _check_enabled(core)
    _check(core, decision)
    targets, guidance = decision.targets, decision.guidance
    about = {"action": decision.action, "targets": targets, "reasoning": decision.reasoning}
    result: list[Learner] = []
    with core.events.attempt("evolution:action", **about):
        match decision.action:
            case "create":
                result = await _structure.create(core, guidance)
            case "merge":
                result = await _structure.merge(core, targets, guidance)
            case "split":
                result = await _structure.split(core, targets[0], guidance)
            case "update":
                result = [core.roster.get(targets[0])]
                await result[0].adjust(guidance)
            case "delete":
                await _structure.remove(core, targets)
    core.events.emit("evolution:action:executed", **about, result=[n.id for n in result])
    return result


async def evaluate(
    core: Core, *, dry_run: bool = False, model: Any = None, sink: Sink | None = None
) -> Evaluation:
    """Weigh the signals and act. A dry run changes nothing, and keeps the signals."""
    _check_enabled(core)
    async with core.evaluating:
        return await _evaluate(core, model, sink, dry_run=dry_run)


def evaluate_if_due(core: Core) -> None:
    """Start the evaluator in the background when enough signals have gathered."""
    if core.evidence.due:
        core.spawn(partial(_evaluate_if_still_due, core))


async def _evaluate_if_still_due(core: Core) -> None:
    async with core.evaluating:
        if core.evidence.due:
            await _evaluate(core, None, None, dry_run=False)


async def _evaluate(core: Core, model: Any, sink: Sink | None, *, dry_run: bool) -> Evaluation:
    signals = core.evidence.signals
    failures: dict[Decision, Exception] = {}
    with metered(model) as meter:
        with core.events.attempt("evaluator:evaluation", signal_count=len(signals)):
            reasoning, decisions = await _deliberate(core, sink)
        core.events.emit("evaluator:evaluation:completed", decisions=decisions, reasoning=reasoning)
        if not dry_run:
            for decision in decisions:
                try:
                    await carry_out(core, decision)
                except Exception as error:  # noqa: BLE001  the other decisions stand
                    log.warning("Could not %s %s: %s", decision.action, decision.targets, error)
                    failures[decision] = error
            if not decisions or len(failures) < len(decisions):
                core.evidence.weighed(signals)
    return Evaluation(reasoning, decisions, failures, meter.usage)


async def _deliberate(core: Core, sink: Sink | None) -> tuple[str, tuple[Decision, ...]]:
    verdicts = []

    def decide(reasoning: str, decisions: Sequence[Decision]) -> str:
        """Give your verdict, once. An empty list leaves the brain as it is."""
        for decision in decisions:
            _check(core, decision)
        targets = [target for decision in decisions for target in decision.targets]
        if len(set(targets)) < len(targets):
            raise UsageError("A neuron may be the target of one decision only.")
        verdicts.append((reasoning, tuple(decisions)))
        return "Noted."

    config, inquiry = core.config, Inquiry(core)
    request = compose(
        "evaluate",
        "evolution",
        config.evolution.model or config.model,
        purpose=config.prompt,
        neurons=inquiry.list_neurons(),
        internal_neurons=list(core.internal),
        signals=[{"source": s.source, "description": s.description} for s in core.evidence.signals],
    )
    tools = [*inquiry.introspection(), tool(inquiry.query_neuron), tool(decide)]
    await run_agent(core.llm, request, tools, finish="decide", sink=sink)
    return verdicts[-1]


def _check_enabled(core: Core) -> None:
    if not core.config.evolution.enabled:
        raise UsageError("This needs evolution, and evolution.enabled is off.")


def _check(core: Core, decision: Decision) -> None:
    count = len({core.roster.get(target).id for target in decision.targets})
    wanted, fits = {
        "create": ("no neuron", count == 0),
        "merge": ("two or more different neurons", count >= 2),
    }.get(decision.action, ("one neuron", count == 1))
    if not fits or count != len(decision.targets):
        raise UsageError(f"To {decision.action}, name {wanted}.")
    if decision.action != "delete":
        check_text("The guidance", decision.guidance)
