"""`Brain.inject`: sends batches to the neurons, then updates the global understanding."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from brain_inject.synthesis._context import INTERNAL_PREFIX, BrainContext
from brain_inject.synthesis._errors import SpendingCapError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._llm import gather_all, track_usage
from brain_inject.synthesis._neuron_engine import NeuronEngine
from brain_inject.synthesis._observing import BatchReader
from brain_inject.synthesis._prompts import as_json, load_prompt
from brain_inject.synthesis._records import LearnResult, QueryResult, unique
from brain_inject.synthesis._runtime import Usage
from brain_inject.synthesis._signals import DismissedBatch
from brain_inject.synthesis._validation import Batch

EXCERPT_CHARS = 2000


@dataclass(frozen=True)
class InjectResult:
    """The result of `inject`: one `LearnResult` for each batch and neuron, in order."""

    id: str
    results: tuple[LearnResult, ...]
    usage: Usage

    @property
    def failures(self) -> tuple[LearnResult, ...]:
        """The results with an error. Injecting the same ids again retries only those."""
        return tuple(result for result in self.results if result.error)


async def inject(
    context: BrainContext, inject_id: str, items: Batch, *, force: bool, by_id: bool, model: object
) -> InjectResult:
    """Give every batch to every active neuron. `force` synthesizes after the last one."""
    size, pairs = context.config.ingest.batch_size, list(items.items())
    batches = [dict(pairs[start : start + size]) for start in range(0, len(pairs), size)]
    if force and not batches:
        batches = [{}]
    results: list[LearnResult] = []
    counts = {"item_count": len(items), "batch_count": len(batches)}
    with (
        context.events.operation("brain:inject", inject_id=inject_id, **counts),
        track_usage(model) as meter,
    ):
        for index, batch in enumerate(batches):
            last = index == len(batches) - 1
            results += await _inject_batch(
                context, inject_id, index, batch, force=force and last, by_id=by_id
            )
    context.events.emit("brain:inject:completed", inject_id=inject_id, results=tuple(results))
    return InjectResult(inject_id, tuple(results), meter.usage)


async def _inject_batch(
    context: BrainContext, inject_id: str, index: int, batch: Batch, *, force: bool, by_id: bool
) -> list[LearnResult]:
    payload = {"inject_id": inject_id, "batch_index": index, "internal": False}
    async with context.structure_lock:
        context.events.emit("brain:inject:batch:started", **payload, item_count=len(batch))
        engines = context.registry.active()
        readers = _shared_readers(context, engines, batch, by_id=by_id)
        results = await gather_all(
            engine.learn(batch, force=force, by_id=by_id, reader=readers.get(engine.id))
            for engine in engines
        )
    _track_coverage(context, batch, results)
    changed = [n for n, r in zip(engines, results, strict=True) if r.status == "synthesized"]
    if changed:
        context.spawn(
            partial(_update_global_understanding, context, changed, payload | {"internal": True})
        )
    errors = [result.error for result in results if result.error]
    for error in errors:
        if isinstance(error, SpendingCapError) or len(errors) == len(results):
            raise error
    context.events.emit("brain:inject:batch:completed", **payload, results=tuple(results))
    return results


def _shared_readers(
    context: BrainContext, engines: Sequence[NeuronEngine], batch: Batch, *, by_id: bool
) -> dict[str, BatchReader]:
    """Give the neurons that observe one reader, if the brain's settings ask for that."""
    if not context.config.ingest.shared_observer:
        return {}
    new = {
        e: e.state.unseen(batch, by_id=by_id) for e in engines if not e.settings.skip_observation
    }
    observing = [engine for engine, items in new.items() if items]
    unseen = {k: v for k, v in batch.items() if any(k in items for items in new.values())}
    neurons = {engine.id: (engine.state.config, engine.settings) for engine in observing}
    return dict.fromkeys(neurons, BatchReader(context.llm, neurons, unseen, context.events.now()))


def _track_coverage(context: BrainContext, batch: Batch, results: Sequence[LearnResult]) -> None:
    if any(result.observations for result in results):
        context.record_coverage("batches", None)
        return
    all_dismissed = results and all(result.dismissed for result in results)
    already_recorded = any(kept.items == batch for kept in context.signal_tracker.dismissed)
    if batch and not already_recorded and (all_dismissed or not context.registry.engines):
        gaps = unique(gap for result in results for gap in result.gaps)
        context.signal_tracker.record_dismissed(DismissedBatch(batch, gaps, context.events.now()))
        context.record_coverage("batches", "; ".join(gaps) or excerpt(batch))
        context.notify_internal(
            "injection_gaps", {"subjects": gaps, "dismissed_data": excerpt(batch)}
        )


def excerpt(batch: Batch) -> str:
    """Return the start of a batch as JSON, enough to tell what it is about."""
    return as_json(list(batch.values()))[:EXCERPT_CHARS]


async def update_overview(context: BrainContext) -> None:
    """Pass what every neuron knows to the global understanding. Raise the first failure."""
    if engines := [each for each in context.registry.engines.values() if each.has_knowledge]:
        payload = {"inject_id": new_id(), "batch_index": 0, "internal": True}
        for error in await _update_global_understanding(context, engines, payload):
            raise error


async def _update_global_understanding(
    context: BrainContext, changed: Sequence[NeuronEngine], payload: dict[str, object]
) -> list[BaseException]:
    """Pass what the changed neurons know to the global understanding, and return any failures."""
    global_neuron = context.internal.get(INTERNAL_PREFIX + "global_understanding")
    if global_neuron is None:
        return []
    context.events.emit("brain:inject:batch:started", **payload, item_count=len(changed))
    queries = (engine.query(load_prompt("cascade"), record_health=False) for engine in changed)
    answers = await asyncio.gather(*queries, return_exceptions=True)  # each emits its own failure
    note = {a.neuron_id: a.insight for a in answers if isinstance(a, QueryResult)}
    result = await global_neuron.learn({new_id(): note} if note else {})
    context.events.emit("brain:inject:batch:completed", **payload, results=(result,))
    return [each for each in (*answers, result.error) if isinstance(each, BaseException)]
