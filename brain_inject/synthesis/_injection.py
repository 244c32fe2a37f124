"""Fanning batches out to the neurons, and the internal cascade that follows."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from brain_inject.synthesis._core import INTERNAL, Core
from brain_inject.synthesis._errors import SpendingCapError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._intake import Batch
from brain_inject.synthesis._learner import Learner
from brain_inject.synthesis._llm import metered, together
from brain_inject.synthesis._prompts import as_json, prompt
from brain_inject.synthesis._records import LearnResult, QueryResult, unique
from brain_inject.synthesis._runtime import Usage
from brain_inject.synthesis._signals import DismissedBatch

EXCERPT_CHARS = 2000


@dataclass(frozen=True)
class InjectResult:
    """What each neuron made of each batch, in order."""

    id: str
    results: tuple[LearnResult, ...]
    usage: Usage

    @property
    def failures(self) -> tuple[LearnResult, ...]:
        """The results with an error. Injecting the same ids again retries only those."""
        return tuple(result for result in self.results if result.error)


async def inject(
    core: Core, inject_id: str, items: Batch, *, force: bool, model: object
) -> InjectResult:
    """Give every batch to every active neuron. `force` synthesizes after the last one."""
    size, pairs = core.config.ingest.batch_size, list(items.items())
    batches = [dict(pairs[start : start + size]) for start in range(0, len(pairs), size)]
    if force and not batches:
        batches = [{}]
    results: list[LearnResult] = []
    counts = {"item_count": len(items), "batch_count": len(batches)}
    with (
        core.events.attempt("brain:inject", inject_id=inject_id, **counts),
        metered(model) as meter,
    ):
        for index, batch in enumerate(batches):
            last = index == len(batches) - 1
            results += await _fan_out(core, inject_id, index, batch, force=force and last)
    core.events.emit("brain:inject:completed", inject_id=inject_id, results=tuple(results))
    return InjectResult(inject_id, tuple(results), meter.usage)


async def _fan_out(
    core: Core, inject_id: str, index: int, batch: Batch, *, force: bool
) -> list[LearnResult]:
    where = {"inject_id": inject_id, "batch_index": index, "internal": False}
    async with core.structure:
        core.events.emit("brain:inject:batch:started", **where, item_count=len(batch))
        learners = core.roster.active()
        results = await together(learner.learn(batch, force=force) for learner in learners)
    _track_coverage(core, batch, results)
    changed = [n for n, r in zip(learners, results, strict=True) if r.status == "synthesized"]
    if changed:
        core.spawn(partial(_cascade, core, changed, where | {"internal": True}))
    errors = [result.error for result in results if result.error]
    for error in errors:
        if isinstance(error, SpendingCapError) or len(errors) == len(results):
            raise error
    core.events.emit("brain:inject:batch:completed", **where, results=tuple(results))
    return results


def _track_coverage(core: Core, batch: Batch, results: Sequence[LearnResult]) -> None:
    if any(result.observations for result in results):
        core.cover("batches", None)
        return
    unwanted = results and all(result.dismissed for result in results)
    known = any(kept.items.keys() == batch.keys() for kept in core.evidence.dismissed)
    if batch and not known and (unwanted or not core.roster.learners):
        gaps = unique(gap for result in results for gap in result.gaps)
        core.evidence.dismiss(DismissedBatch(batch, gaps, core.events.now()))
        core.cover("batches", "; ".join(gaps) or excerpt(batch))
        core.reflect("injection_gaps", {"subjects": gaps, "dismissed_data": excerpt(batch)})


def excerpt(batch: Batch) -> str:
    """Enough of a batch to tell what it is about."""
    return as_json(list(batch.values()))[:EXCERPT_CHARS]


async def _cascade(core: Core, changed: Sequence[Learner], where: dict[str, object]) -> None:
    """Ask the neurons that have learned something what it is, for the global understanding."""
    overview = core.internal.get(INTERNAL + "global_understanding")
    if overview is None:
        return
    core.events.emit("brain:inject:batch:started", **where, item_count=len(changed))
    queries = (learner.query(prompt("cascade"), counted=False) for learner in changed)
    answers = await asyncio.gather(*queries, return_exceptions=True)  # each emits its own failure
    note = {a.neuron_id: a.insight for a in answers if isinstance(a, QueryResult)}
    result = await overview.learn({new_id(): note} if note else {})
    core.events.emit("brain:inject:batch:completed", **where, results=(result,))
