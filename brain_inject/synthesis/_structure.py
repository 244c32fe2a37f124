"""Creates a brain's first neurons, and adds, removes, merges and splits neurons atomically."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from brain_inject.synthesis._blueprint import complete_config, with_id_and_name
from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._context import BrainContext
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._llm import gather_all, track_usage
from brain_inject.synthesis._neuron_engine import QUERY_TOKENS, NeuronEngine
from brain_inject.synthesis._outputs import (
    NeuronDesign,
    NeuronDesigns,
    ReplacementDesign,
    SplitDesigns,
)
from brain_inject.synthesis._prompts import as_json, item_for_prompt, most_similar
from brain_inject.synthesis._records import Item
from brain_inject.synthesis._registry import NeuronStatus, NewNeuron
from brain_inject.synthesis._runtime import Usage
from brain_inject.synthesis._settings import SettingsInput, explicit_values, overlay, parse


async def initialize(
    context: BrainContext, configs: Sequence[NeuronConfig], *, decompose: bool
) -> None:
    """Design and prepare the first neurons. The store stays empty unless all of that succeeds."""
    config, emit = context.config, context.events.emit
    with context.events.operation("brain:init"):
        if decompose:
            emit("brain:init:config:generating")
            request = context.request("decompose", "init")
            designs = (await context.llm.structured(request, NeuronDesigns)).neurons
            configs = [parse(NeuronConfig, design.model_dump()) for design in designs]
            emit("brain:init:config:generated", configs=configs, usage=context.llm.usage)
        new_neurons = await _prepare_neurons(context, configs, partial(_emit_ready, context))
        _emit_changes(context, context.registry.save_new_brain(new_neurons, config.saved()))
        for engine in context.internal.values():
            _emit_init(engine)
    emit("brain:init:completed", neuron_ids=list(context.registry.engines), usage=context.llm.usage)


async def add(context: BrainContext, settings: SettingsInput) -> list[NeuronEngine]:
    """Add a neuron from its settings."""
    config = parse(NeuronConfig, settings)
    async with context.structure_lock:
        with track_usage() as meter:
            new_neurons = await _prepare_neurons(context, [config], on_ready=lambda *_: None)
        (engine,) = context.registry.replace_neurons((), new_neurons)
        _emit_ready(context, engine.state.config, meter.usage)  # a listener can now look it up
        return _emit_changes(context, [engine])


async def create(context: BrainContext, guidance: str) -> list[NeuronEngine]:
    """Add the neuron that a model designs from guidance."""
    existing = [neuron_for_prompt(engine) for engine in context.registry.engines.values()]
    request = context.request("create", "blueprint", existing_neurons=existing, guidance=guidance)
    design = await context.llm.structured(request, NeuronDesign)
    return await add(context, design.model_dump())


async def remove(context: BrainContext, neuron_ids: Sequence[str]) -> None:
    """Remove neurons from the brain."""
    async with context.structure_lock, _lock_all(context, neuron_ids) as removed:
        context.registry.replace_neurons(neuron_ids, ())
        _emit_changes(context, [], removed=removed)


async def merge(
    context: BrainContext, neuron_ids: Sequence[str], guidance: str
) -> list[NeuronEngine]:
    """Replace neurons with one. A model writes its instructions, and it takes over every item."""
    async with context.structure_lock, _lock_all(context, neuron_ids) as originals:
        request = context.request(
            "merge", "blueprint", neurons=list(map(neuron_for_prompt, originals)), guidance=guidance
        )
        design = await context.llm.structured(request, ReplacementDesign)
        mixed = len({original.state.config.type for original in originals}) > 1
        items = {
            item.id: replace(item, data={"text": as_json(item.data)})
            if mixed and original.state.config.type == "list"
            else item
            for original in originals
            for item in original.state.items
        }
        return _replace_neurons(context, originals, [(design, list(items.values()))])


async def split(context: BrainContext, neuron_id: str, guidance: str) -> list[NeuronEngine]:
    """Replace a neuron with several. Items that the model assigns to no part go to the first."""
    async with context.structure_lock, _lock_all(context, [neuron_id]) as (original,):
        items = original.state.items
        knowledge = [item_for_prompt(item) for item in most_similar(items, guidance, QUERY_TOKENS)]
        request = context.request(
            "split",
            "blueprint",
            neuron=neuron_for_prompt(original),
            knowledge=knowledge,
            guidance=guidance,
        )
        designs = (await context.llm.structured(request, SplitDesigns)).neurons
        assigned = {item_id for design in designs for item_id in design.item_ids}
        designs[0].item_ids += [item.id for item in items if item.id not in assigned]
        parts = [(d, [item for item in items if item.id in d.item_ids]) for d in designs]
        return _replace_neurons(context, [original], parts)


async def undo(context: BrainContext) -> list[NeuronEngine]:
    """Reverse the last add, removal, merge or split."""
    async with context.structure_lock, _lock_all(context, context.registry.last_added()) as removed:
        restored = context.registry.undo()
        _emit_changes(context, restored, removed=removed)
        return restored


def neuron_for_prompt(engine: NeuronEngine) -> dict[str, Any]:
    """Describe a neuron for a model's prompt, without its items."""
    fields = engine.state.config.model_dump(include={"name", "description", "type", "instructions"})
    return {"id": engine.id, **fields, "pieces_of_knowledge": len(engine.state.items)}


def _assign_ids(context: BrainContext, configs: Sequence[NeuronConfig]) -> list[NeuronConfig]:
    taken = set(context.registry.engines)
    for neuron_id in (config.id for config in configs if config.id):
        if neuron_id in taken:
            raise UsageError(f"There is already a neuron {neuron_id!r}.")
        taken.add(neuron_id)
    done: list[NeuronConfig] = []
    for config in configs:
        done.append(with_id_and_name(config, taken | {c.id or "" for c in done}))
    return done


async def _prepare_neurons(
    context: BrainContext,
    configs: Sequence[NeuronConfig],
    on_ready: Callable[[NeuronConfig, Usage], None],
) -> list[NewNeuron]:
    async def prepare_one(config: NeuronConfig) -> NeuronConfig:
        with context.events.operation("neuron:init", neuron_id=config.id), track_usage() as meter:
            complete = await complete_config(context.llm, config, context.config.inherited())
        on_ready(complete, meter.usage)
        return complete

    prepared = await gather_all(map(prepare_one, _assign_ids(context, configs)))
    new_neurons = [context.registry.allocate(config) for config in prepared]
    for _, state in new_neurons:
        state.save_new()
    return new_neurons


def _replace_neurons(
    context: BrainContext,
    originals: Sequence[NeuronEngine],
    replacements: Sequence[tuple[ReplacementDesign, Sequence[Item]]],
) -> list[NeuronEngine]:
    states = [original.state for original in originals]
    inherited = explicit_values(
        reduce(overlay, (s.config.learning() for s in reversed(states)), Learning())
    )
    if all(state.config.type == "list" for state in states):
        inherited |= {
            "type": "list",
            "item_schema": _union_schema([s.config.item_schema for s in states]),
        }
    configs = [
        parse(NeuronConfig, design.model_dump(exclude={"type", "item_ids"}) | inherited)
        for design, _ in replacements
    ]
    status: NeuronStatus = (
        "active" if set(originals) & set(context.registry.active()) else "inactive"
    )
    new_neurons = [
        context.registry.allocate(config, status) for config in _assign_ids(context, configs)
    ]
    pending = list({o.id: o for state in states for o in state.pending}.values())
    seen = {item_id: digest for state in states for item_id, digest in state.seen.items()}
    for (_, state), (_, items) in zip(new_neurons, replacements, strict=True):
        state.save_new(items)
        state.add_observations(pending, seen, state.health)
    added = context.registry.replace_neurons([original.id for original in originals], new_neurons)
    for engine in added:
        _emit_init(engine)
    return _emit_changes(context, added, removed=originals)


def _union_schema(schemas: Sequence[dict[str, Any] | None]) -> dict[str, Any] | None:
    """A schema that the items of all the lists fit."""
    if all(schema == schemas[0] for schema in schemas):
        return schemas[0]
    variants: dict[str, list[Any]] = {}
    definitions: dict[str, Any] = {}
    for schema in filter(None, schemas):
        definitions |= schema.get("$defs", {})
        for name, variant in schema.get("properties", {}).items():
            if variant not in variants.setdefault(name, []):
                variants[name].append(variant)
    required = [set(schema.get("required", ())) for schema in filter(None, schemas)]
    return {
        "type": "object",
        "properties": {name: v[0] if len(v) == 1 else {"anyOf": v} for name, v in variants.items()},
        "required": sorted(set.intersection(*required)),
    } | ({"$defs": definitions} if definitions else {})


@asynccontextmanager
async def _lock_all(context: BrainContext, ids: Sequence[str]) -> AsyncIterator[list[NeuronEngine]]:
    engines = [context.registry.get(neuron_id) for neuron_id in ids]
    async with AsyncExitStack() as stack:
        for engine in engines:
            await stack.enter_async_context(engine.locked())
        yield engines


def _emit_changes(
    context: BrainContext,
    added: list[NeuronEngine],
    removed: Sequence[NeuronEngine] = (),
) -> list[NeuronEngine]:
    """Emit the events of added and removed neurons, one neuron after another. Returns `added`."""
    for engine in added:
        fields = engine.state.config.model_dump(include={"name", "instructions"})
        context.events.emit("brain:neuron:added", neuron_id=engine.id, **fields)
    for engine in removed:
        context.events.emit("brain:neuron:removed", neuron_id=engine.id)
    return added


def _emit_ready(context: BrainContext, config: NeuronConfig, usage: Usage) -> None:
    context.events.emit("neuron:init:completed", neuron_id=config.id, **_birth(config, usage))


def _emit_init(engine: NeuronEngine) -> None:
    """Emit the birth of a neuron that needed no model."""
    engine.emit("init:started")
    engine.emit("init:completed", **_birth(engine.state.config, Usage()))


def _birth(config: NeuronConfig, usage: Usage) -> dict[str, object]:
    return {"system_prompt": config.observe_prompt or config.instructions, "usage": usage}
