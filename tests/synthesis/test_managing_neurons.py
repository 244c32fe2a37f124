"""Adding, removing and pausing neurons, and updating a brain."""

import pytest

from brain_inject.synthesis import Brain, MemoryStore, NeuronConfig, UsageError
from tests.rigs.scripted_model import call, shown

pytestmark = pytest.mark.anyio


async def test_add_and_get(make_brain, model, events):
    brain = await make_brain("tea", evolution={"enabled": False})
    await brain.add_neuron(id="ui", name="UI", description="Screens", instructions="Track UI.")
    assert model.purposes == ["brief_observer", "brief_understand"]
    assert events[-1].type == "brain:neuron:added"
    assert events[-1].payload == {"neuron_id": "ui", "name": "UI", "instructions": "Track UI."}
    await brain.add_neuron(NeuronConfig(name="Shops", type="list", instructions="Track shops."))
    assert [neuron.id for neuron in brain.get_neurons()] == ["tea", "ui", "shops"]
    assert brain.get_neuron("ui").config.description == "Screens"
    with pytest.raises(UsageError, match="already a neuron 'ui'"):
        await brain.add_neuron(id="ui", instructions="Again.")
    with pytest.raises(UsageError, match="The neurons are: tea, ui, shops"):
        brain.get_neuron("nope")


async def test_a_removed_neuron_comes_back_even_after_its_id_was_reused(make_brain, model, events):
    brain = await make_brain("tea")
    old = brain.get_neuron("tea")
    await old.set_understanding("Sencha")
    await brain.remove_neuron("tea")
    assert (brain.get_neurons(), model.requests) == ([], [])
    assert events[-1].type == "brain:neuron:removed"
    with pytest.raises(UsageError, match="no longer part"):
        await old.learn("x")
    assert (await brain.add_neuron(id="tea", instructions="Anew.")).understanding == ""
    assert await brain.undo() == []
    assert [neuron.understanding for neuron in await brain.undo()] == ["Sencha"]
    with pytest.raises(UsageError, match="no change"):
        await brain.undo()


async def test_adjust_neuron(make_brain, model):
    brain = await make_brain("tea")
    await brain.inject("Sencha")
    assert await brain.adjust_neuron("tea", "Be stricter.") == ("instructions",)
    await brain.inject("Assam")
    assert "Track it closely." in model.requests[-1].system
    assert len(brain.get_neuron("tea").pending) == 2


async def test_a_paused_neuron_answers_but_does_not_learn(make_brain, events, dependencies):
    store = MemoryStore()
    brain = await make_brain("tea", "bikes", store=store)
    await brain.get_neuron("tea").set_understanding("Sencha")
    await brain.pause_neuron("tea")
    await brain.pause_neuron("tea")
    brain = await Brain.restore(store, **dependencies)
    assert brain.get_neuron_status("tea") == "inactive"
    assert [r.neuron_id for r in (await brain.inject("a", id="a")).results] == ["bikes"]
    assert (await brain.ask("?")).sources[0].insight == "Sencha"
    await brain.resume_neuron("tea")
    assert [r.status for r in (await brain.inject("a", id="a")).results] == [
        "observed",
        "duplicate",
    ]
    assert events.payloads("brain:neuron:status:changed") == [
        {"neuron_id": "tea", "previous_status": "active", "new_status": "inactive"},
        {"neuron_id": "tea", "previous_status": "inactive", "new_status": "active"},
    ]


async def test_a_mechanical_update_reaches_every_neuron_without_a_call(make_brain, model, events):
    store = MemoryStore()
    thresholds = {"min_importance": 0.1}
    brain = await make_brain(
        "a", "b", store=store, learning={"understand": {"thresholds": thresholds}}
    )
    result = await brain.update(
        model="new", learning={"understand": {"thresholds": {"max_observations": 1}}}
    )
    assert result.changed_fields == ("model", "learning.understand.thresholds.max_observations")
    assert (result.evaluation, model.requests) == (None, [])
    assert events.types() == ["brain:config:updated"]
    assert {r.status for r in (await brain.inject("x")).results} == {"synthesized"}
    assert {request.model for request in model.requests} == {"new"}
    saved = (await Brain.restore(store)).config.learning.understand.thresholds
    assert (saved.max_observations, saved.min_importance) == (1, 0.1)


async def test_a_new_prompt_is_evaluated(make_brain, model):
    brain = await make_brain("tea")
    decisions = [
        {"action": "delete", "targets": ["tea"]},
        {"action": "create", "guidance": "Birds"},
    ]
    model.script("evaluate", [call("decide", reasoning="New purpose.", decisions=decisions)])
    result = await brain.update(prompt="Track birds.")
    data = shown(model.requests[0])
    assert data["purpose"] == "Track birds."
    assert "Track my hobbies." in data["signals"][0]["description"]
    assert result.evaluation.reasoning == "New purpose."
    assert [neuron.id for neuron in brain.get_neurons()] == ["birds"]


async def test_a_new_prompt_restructures_nothing_with_evolution_off(make_brain, model):
    brain = await make_brain("tea", evolution={"enabled": False})
    await brain.update(prompt="Track birds.")
    assert (brain.config.prompt, model.requests) == ("Track birds.", [])


async def test_a_bad_update_changes_nothing(make_brain):
    brain = await make_brain("tea")
    with pytest.raises(UsageError, match="batch_size"):
        await brain.update(model="new", ingest={"batch_size": -1})
    assert brain.config.model == "main"
