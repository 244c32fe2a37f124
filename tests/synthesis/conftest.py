from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from brain_inject.synthesis import Brain, ListNeuron, TextNeuron
from tests.rigs.scripted_model import ScriptedModel

INTERNAL = ["global_understanding", "global_query_understanding", "injection_gaps", "query_gaps"]


class RecordedEvents(list):
    """The events so far."""

    def types(self, *prefixes):
        return [event.type for event in self if event.type.startswith(prefixes or "")]

    def payloads(self, name):
        return [event.payload for event in self if event.type == name]


@pytest.fixture(autouse=True)
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def events():
    return RecordedEvents()


@pytest.fixture
def dependencies(model, events):
    """The scripted model, a listener, and a clock that gains a minute each time it is read."""
    minutes = count()
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return {
        "llm": model,
        "on_event": events.append,
        "clock": lambda: start + timedelta(minutes=next(minutes)),
    }


@pytest.fixture
async def make_brain(model, events, dependencies):
    """Makes a brain with text neurons of these ids, and forgets the calls and events so far.

    The internal neurons are off unless `internal_neurons` is given.
    """
    brains = []

    async def make_brain(*neurons, **settings):
        usual = {
            "prompt": "Track my hobbies.",
            "model": "main",
            "auto_setup": False,
            "neurons": [
                {"id": n, "instructions": f"Track {n}."} if isinstance(n, str) else n
                for n in neurons
            ],
            "internal_neurons": dict.fromkeys(INTERNAL, False),
        }
        brains.append(await Brain.create(**usual | dependencies | settings))
        model.requests.clear()
        model.most_at_once = 0
        events.clear()
        return brains[-1]

    yield make_brain
    for brain in brains:
        await brain.close()


@pytest.fixture
def make_neuron(model, events, dependencies):
    """Makes a standalone neuron that synthesizes after every batch."""

    async def make_neuron(kind="text", **settings):
        usual = {
            "instructions": "Track tea.",
            "model": "main",
            "understand": {"thresholds": {"max_observations": 1}},
        }
        kind = {"text": TextNeuron, "list": ListNeuron}[kind]
        neuron = await kind.create(**usual | dependencies | settings)
        model.requests.clear()
        events.clear()
        return neuron

    return make_neuron
