"""The default brain: its purpose, its first neurons, and the schema of a lesson."""

from contextlib import suppress
from typing import Any

from brain_inject.learning._items import BATCH_ITEMS
from brain_inject.learning._model_triggers import TRIGGER_PROPERTIES
from brain_inject.synthesis import Brain, UsageError

PURPOSE = (
    "Remember what an AI agent should know when it next works on this project: decisions and"
    " their reasons, corrections from the user, preferences, and pitfalls with their fixes."
)
SETTINGS: dict[str, Any] = {
    "model": "chosen-by-the-user",  # the runtime knows which, so a stored brain cannot choose
    "ingest": {"batch_size": BATCH_ITEMS, "shared_observer": True},
    "learning": {
        "governance": {"pruning": "none", "strategy": "continuous"},
        "understand": {"thresholds": {"max_observations": 20}},
    },
    "evolution": {"auto_evaluate": False},
}


def _object(required: list[str], **properties: object) -> dict[str, Any]:
    closed = {"additionalProperties": False}
    return {"type": "object", "properties": properties, "required": required, **closed}


_FIELDS = {
    "title": {"type": "string", "minLength": 1, "maxLength": 120},
    "text": {"type": "string", "minLength": 1, "maxLength": 2000},
    "triggers": _object([], **TRIGGER_PROPERTIES),
    "repeats": {"type": "string"},
    "contradicts": {"type": "string"},
    "proposes": {"type": "string", "enum": ["", "hold", "always"]},
}
LESSON_TO_WRITE = _object(["title", "text", "triggers"], **_FIELDS)
"""What a model is asked for."""
_LESSON_SCHEMA = _object(["title", "text"], when={"type": "string"}, **_FIELDS)
"""What is stored. A lesson of release 0.1 has `when`, a sentence, in place of triggers."""
_FIRST_FIELDS = {"title", "when", "text"}


def neuron_config(name: str, instructions: str, **overrides: object) -> dict[str, Any]:
    """Return the config of a neuron that keeps lessons. Creating it needs no model call."""
    return {
        "name": name,
        "instructions": instructions,
        "observe_prompt": "Leave every other subject to the other neurons.",
        "understand_prompt": "Keep one item for each thing that is worth remembering.",
        **overrides,
        "type": "list",
        "item_schema": _LESSON_SCHEMA,
    }


# A correction can overturn a decision or a preference, and only within one list is that noticed.
NEURONS = (
    neuron_config(
        "decisions",
        "Track how things are to be done here: decisions and their reasons, corrections from the"
        " user, and the user's preferences. Faults and their fixes belong to another neuron.",
    ),
    neuron_config(
        "pitfalls",
        "Track what went wrong in a way that could happen again: the symptom, the cause, and the"
        " fix that worked. Choices, rules and preferences belong to another neuron.",
    ),
)


async def normalise_neurons(brain: Brain) -> None:
    """Make each neuron a list of lessons, and give each lesson to one neuron.

    A model may design a neuron of any shape, and may put an item in both halves of a split.
    """
    seen: set[str] = set()
    for each in brain.get_neurons():
        if (each.config.item_schema or {}).get("properties", {}).keys() == _FIRST_FIELDS:
            with suppress(UsageError):  # a model has designed the same names for other things
                await each.update(item_schema=_LESSON_SCHEMA)
        if each.config.item_schema != _LESSON_SCHEMA:
            await brain.remove_neuron(each.id)
            await brain.add_neuron(neuron_config(**each.config.saved()))
            continue
        if shared := seen & {item.id for item in each.items}:
            await each.remove_items(*shared)
        seen |= {item.id for item in each.items}
