"""Completes a new neuron's config: its id, its name, its two briefs and its item schema."""

import re
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._llm import LLMClient, build_request, gather_all
from brain_inject.synthesis._outputs import ItemField, ListBrief, StageBrief
from brain_inject.synthesis._settings import overlay


def with_id_and_name(config: NeuronConfig, taken: Collection[str]) -> NeuronConfig:
    """Return the config with an id and a name filled in. A generated id is not in `taken`."""
    stem = "-".join(re.findall(r"[^\W_]+", config.name.lower()))[:60] or "neuron"
    candidates = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    neuron_id = config.id or next(c for c in candidates if c not in taken)
    return overlay(config, {"id": neuron_id, "name": config.name or neuron_id})


async def complete_config(
    llm: LLMClient, config: NeuronConfig, inherited: Learning
) -> NeuronConfig:
    """Return the config with any missing briefs and item schema written by a model."""
    settings = overlay(inherited, config.learning())
    fallback = settings.blueprint_model or settings.model
    neuron = {"name": config.name, "type": config.type, "instructions": config.instructions}

    async def observer_stage() -> dict[str, Any]:
        if config.observe_prompt or settings.skip_observation:
            return {}
        model = settings.observer.blueprint_model or fallback
        request = build_request(
            "brief_observer", "learning.observer.blueprint", model, neuron=neuron
        )
        return {"observe_prompt": (await llm.structured(request, StageBrief)).brief}

    async def understand_stage() -> dict[str, Any]:
        needs_schema = config.type == "list" and config.item_schema is None
        if (config.understand_prompt or settings.skip_understand) and not needs_schema:
            return {}
        model = settings.understand.blueprint_model or fallback
        request = build_request(
            "brief_understand", "learning.understand.blueprint", model, neuron=neuron
        )
        if not needs_schema:
            return {"understand_prompt": (await llm.structured(request, StageBrief)).brief}
        output = await llm.structured(request, ListBrief)
        return {
            "understand_prompt": config.understand_prompt or output.brief,
            "item_schema": _item_schema(output.fields),
        }

    observing, understanding = await gather_all([observer_stage(), understand_stage()])
    return overlay(config, observing | understanding)


def _item_schema(fields: Sequence[ItemField]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            field.name: {"type": field.type, "description": field.description}
            | ({"items": {"type": "string"}} if field.type == "array" else {})
            for field in fields
        },
        "required": sorted({field.name for field in fields if field.required}),
        "additionalProperties": False,
    }
