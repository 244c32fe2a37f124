"""The brain that fills a bank: its purpose, its first neurons, and what every neuron must keep."""

from typing import Any

from brain_inject.synthesis import Brain

PURPOSE = (
    "Remember what an AI agent should know when it next works on this project: decisions and"
    " their reasons, corrections from the user, preferences, and pitfalls with their fixes."
)
SETTINGS: dict[str, Any] = {
    "model": "chosen-by-the-user",  # the runtime knows which, so a stored brain cannot choose
    "learning": {
        "governance": {"pruning": "none", "strategy": "continuous"},
        "understand": {"thresholds": {"max_observations": 20}},
    },
    "evolution": {"auto_evaluate": False},
}


def _field(longest: int, description: str) -> dict[str, object]:
    return {"type": "string", "minLength": 1, "maxLength": longest, "description": description}


_LESSON = {
    "type": "object",
    "properties": {
        "title": _field(120, "The point, in one short line."),
        "when": _field(400, "The situation in which it matters, in that situation's own words."),
        "text": _field(2000, "What holds and why, in a few sentences that stand alone."),
    },
    "required": ["title", "when", "text"],
    "additionalProperties": False,
}


def neuron(name: str, instructions: str, **more: object) -> dict[str, Any]:
    """Describe a neuron that keeps lessons. It costs no model call to make."""
    return {
        "name": name,
        "instructions": instructions,
        "observe_prompt": "Leave every other subject to the other neurons.",
        "understand_prompt": "Keep one item for each thing that is worth remembering.",
        **more,
        "type": "list",
        "item_schema": _LESSON,
    }


# A correction can overturn a decision or a preference, and only within one list is that noticed.
NEURONS = (
    neuron(
        "decisions",
        "Track how things are to be done here: decisions and their reasons, corrections from the"
        " user, and the user's preferences. Faults and their fixes belong to another neuron.",
    ),
    neuron(
        "pitfalls",
        "Track what went wrong in a way that could happen again: the symptom, the cause, and the"
        " fix that worked. Choices, rules and preferences belong to another neuron.",
    ),
)


async def conform(brain: Brain) -> None:
    """Make each neuron a list of lessons, and give each lesson to one neuron.

    A model may design a neuron of any shape, and may put an item in both halves of a split.
    """
    known: set[str] = set()
    for each in brain.get_neurons():
        if each.config.item_schema != _LESSON:
            await brain.remove_neuron(each.id)
            await brain.add_neuron(neuron(**each.config.saved()))
            continue
        if shared := known & {item.id for item in each.items}:
            await each.remove_items(*shared)
        known |= {item.id for item in each.items}
