"""Injected data: checking it, naming its items, and having a neuron observe them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic_core import from_json, to_json

from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._llm import LLM, compose
from brain_inject.synthesis._outputs import Noticed, Noticing
from brain_inject.synthesis._prompts import as_json
from brain_inject.synthesis._records import Observation, cited

MAX_BYTES = 400_000  # of one item, question or directive: about 100,000 tokens
Batch = dict[str, Any]


def checked(what: str, value: object) -> Any:
    """A copy of `value` as JSON data, or an error that says why a model cannot be shown it."""
    try:
        encoded = to_json(value, inf_nan_mode="strings")
    except ValueError as error:
        raise UsageError(f"{what} cannot be written as JSON: {error}") from None
    if len(encoded) > MAX_BYTES:
        raise UsageError(f"{what} has {len(encoded):,} bytes, and the limit is {MAX_BYTES:,}.")
    return from_json(encoded)


def check_text(what: str, text: object) -> None:
    """Refuse an empty or oversized question, directive or id."""
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"{what} must be text, and not empty.")
    checked(what, text)


def label(data: object, inject_id: str, item_ids: Sequence[str] | None) -> Batch:
    """Items by id. One item takes `inject_id`, and those of a list `inject_id#0` and so on."""
    check_text("An id", inject_id)
    if isinstance(data, list | tuple):
        items, ids = list(data), [f"{inject_id}#{n}" for n in range(len(data))]
    else:
        items, ids = [data], [inject_id]
    if item_ids is not None:
        ids = [item_ids] if isinstance(item_ids, str) else list(item_ids)
        for item_id in ids:
            check_text("An id", item_id)
        if not len(items) == len(ids) == len(set(ids)):
            raise UsageError(f"item_ids must hold {len(items)} different ids, one for each item.")
    return {key: checked(f"Item {key!r}", item) for key, item in zip(ids, items, strict=True)}


@dataclass(frozen=True)
class Sighting:
    """What an observer made of a batch."""

    observations: tuple[Observation, ...]
    gaps: tuple[str, ...]
    reasoning: str


async def observe(
    llm: LLM, config: NeuronConfig, settings: Learning, batch: Batch, now: datetime
) -> Sighting:
    """Pick out what matters. The observer is given the neuron's brief, never its knowledge."""
    if settings.skip_observation:
        texts = (item if isinstance(item, str) else as_json(item) for item in batch.values())
        noticed = [
            Noticed(text=text, importance=1, items=[number])
            for number, text in enumerate(texts, 1)
            if text.strip()
        ]
        answer = Noticing(observations=noticed)
    else:
        request = compose(
            "observe",
            "learning.observer",
            settings.observer.model or settings.model,
            f"{config.instructions}\n\n{config.observe_prompt}",
            items=[{"number": n, "data": item} for n, item in enumerate(batch.values(), 1)],
        )
        answer = await llm.structured(request, Noticing)
    sources = [[item_id] for item_id in batch]
    observations = tuple(
        Observation(new_id(), o.text, o.importance, cited(o.items, sources), now)
        for o in answer.observations
        if o.importance >= settings.understand.thresholds.min_importance
    )
    return Sighting(observations, tuple(answer.gaps), answer.reasoning)
