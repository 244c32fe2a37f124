"""The model cascade, spending, repair, and runtimes other than the default."""

import json

import pytest

from brain_inject.synthesis import (
    Brain,
    EmulatedTools,
    MemoryStore,
    ModelOutputError,
    Response,
    SpendingCapError,
    ToolsUnsupportedError,
    Usage,
    ask_again,
)
from tests.rigs.scripted_model import USUAL, design

pytestmark = pytest.mark.anyio
GOOD = '{"observations": [{"text": "Sencha", "importance": 0.9}]}'
BLUEPRINTS = {"decompose", "brief_observer", "brief_understand", "adjust", "create"}


@pytest.mark.parametrize(
    ("settings", "purposes"),
    [
        ({}, set()),
        ({"blueprint_model": "X"}, BLUEPRINTS),
        ({"init": {"model": "X"}}, {"decompose"}),
        ({"blueprint_model": "X", "init": {"model": "Y"}}, BLUEPRINTS - {"decompose"}),
        ({"query": {"model": "X"}}, {"select", "answer"}),
        ({"evolution": {"model": "X"}}, {"evaluate"}),
        ({"learning": {"observer": {"model": "X"}}}, {"observe"}),
        ({"learning": {"observer": {"blueprint_model": "X"}}}, {"brief_observer"}),
        ({"learning": {"understand": {"model": "X"}}}, {"understand_text"}),
        ({"learning": {"understand": {"blueprint_model": "X"}}}, {"brief_understand"}),
        ({"learning": {"query": {"model": "X"}}}, {"query"}),
    ],
)
async def test_each_slot_serves_its_steps_and_no_other(model, dependencies, settings, purposes):
    async with await Brain.create(prompt="p", model="main", **settings, **dependencies) as brain:
        await brain.inject("a", force_synthesis=True)
        await brain.ask("?")
        await brain.adjust_neuron("tea", "Closer.")
        await brain.create_neuron("Birds.")
        await brain.evaluate()
    assert {r.purpose for r in model.requests if r.model == "X"} == purposes
    assert not purposes & {r.purpose for r in model.requests if r.model != "X"}


async def test_an_override_lasts_one_call_and_spares_the_background(make_brain, model):
    async with await make_brain("tea", internal_neurons={}) as brain:
        await brain.inject("a", force_synthesis=True, model="X")
    assert [request.model for request in model.requests] == ["X", "X", "main", "main"]
    await brain.ask("?", model="Y")
    await brain.ask("?")
    assert [request.model for request in model.requests[4:]] == ["Y", "Y", "main", "main"]


async def test_model_objects_are_saved_by_name_and_matched_on_restore(
    make_brain, model, dependencies
):
    class Keyed:
        model_id = "acme:one"
        key = "made-up-key"

    store, again = MemoryStore(), Keyed()
    await make_brain(design("Tea", observer={"model": Keyed()}), model=Keyed(), store=store)
    assert "acme:one" in store.read()["brain/config"]
    assert Keyed.key not in str(store.read())
    await (await Brain.restore(store, model=again, **dependencies)).inject("a")
    assert model.requests[0].model is again


async def test_usage_is_counted_by_slot(make_brain):
    brain = await make_brain("tea")
    await brain.inject("a", force_synthesis=True)
    await brain.inject("b")
    one = Usage(1, 10, 5)
    assert brain.usage_by_slot == {
        "learning.observer.blueprint": one,
        "learning.understand.blueprint": one,
        "learning.observer": one + one,
        "learning.understand": one,
    }
    assert (brain.usage.calls, brain.usage.tokens) == (5, 75)


async def test_concurrency_is_limited(make_brain, model):
    brain = await make_brain(*"abcde", limits={"max_concurrency": 2})
    await brain.inject("x")
    assert (model.most_at_once, len(model.requests)) == (2, 5)


@pytest.mark.parametrize("cap", [{"max_calls": 3}, {"max_tokens": 30}])
async def test_work_stops_at_the_cap_and_resumes_without_repeats(
    make_brain, model, dependencies, cap
):
    store = MemoryStore()
    await make_brain("tea", "bikes", store=store, ingest={"batch_size": 1})
    capped = await Brain.restore(store, limits=cap, **dependencies)
    with pytest.raises(SpendingCapError, match=next(iter(cap))):
        await capped.inject(list("abc"), id="run")
    assert len(model.requests) == cap.get("max_calls", 2)
    brain = await Brain.restore(store, **dependencies)
    await brain.inject(list("abc"), id="run")
    assert len(model.requests) == 6
    assert [len(neuron.pending) for neuron in brain.get_neurons()] == [3, 3]


async def test_settings_given_to_restore_are_not_saved_by_a_later_update(make_brain, dependencies):
    store = MemoryStore()
    await make_brain("tea", store=store)
    brain = await Brain.restore(store, model="once", limits={"max_calls": 1}, **dependencies)
    await brain.update(ingest={"batch_size": 3})
    assert (brain.config.model, brain.config.limits.max_calls) == ("once", 1)
    saved = (await Brain.restore(store)).config
    assert (saved.model, saved.limits.max_calls, saved.ingest.batch_size) == ("main", None, 3)


@pytest.mark.parametrize(
    "text",
    [
        f"Here it is:\n```json\n{GOOD}\n```\nAnything else?",
        GOOD.replace("}]", "},]"),
        GOOD.replace('"', "'"),
        f"Sure! {GOOD}",
        f"From item [1]: {GOOD} See also [2].",
        f'The form is {{"a": 1}}, so:\n```json\n{GOOD}\n```',
        f"[{GOOD}]",
        GOOD.removesuffix("]}"),
    ],
)
async def test_output_is_repaired_without_a_call_or_the_hook(make_neuron, model, text):
    neuron = await make_neuron(repair_with_feedback=ask_again, skip_understand=True)
    model.script("observe", text)
    assert (await neuron.learn("a")).observations[0].text == "Sencha"
    assert len(model.requests) == 1


async def test_a_fence_inside_a_text_stays_there(make_neuron, model):
    neuron, text = await make_neuron(skip_understand=True), "Run\n```sh\nmake\n```\nfirst."
    model.script("observe", GOOD.replace("Sencha", text))
    assert (await neuron.learn("a")).observations[0].text == text


@pytest.mark.parametrize(
    "reply",
    [
        "I would rather not.",
        "",
        GOOD.replace("0.9", "9"),
        "[" * 5000,
        f"[{GOOD}, {GOOD.replace('Sencha', 'Matcha')}]",
        Response(GOOD, truncated=True),
    ],
    ids=["prose", "empty", "out of range", "deep", "two answers", "cut short"],
)
async def test_output_beyond_repair_is_an_error_and_can_be_retried(make_neuron, model, reply):
    neuron = await make_neuron()
    model.script("observe", reply)
    result = await neuron.learn("a", id="one")
    assert result.status == "observe:error"
    assert isinstance(result.error, ModelOutputError)
    assert (await neuron.learn("a", id="one")).status == "synthesized"


async def test_the_feedback_hook_shows_the_model_its_mistake(make_brain, model):
    brain = await make_brain("tea", repair_with_feedback=ask_again)
    model.script("observe", GOOD.replace("0.9", "9"), GOOD)
    assert (await brain.inject("a")).usage.calls == 2
    assert "observations.0.importance" in model.requests[1].messages[-1]
    assert brain.get_neuron("tea").pending[0].text == "Sencha"


async def test_a_system_error_passes_the_hook_by(make_brain, model):
    brain = await make_brain("tea", repair_with_feedback=ask_again)
    model.script("observe", PermissionError("bad key"))
    with pytest.raises(PermissionError):
        await brain.inject("a")
    assert len(model.requests) == 1


async def test_a_model_that_never_calls_tools_is_told_apart(make_brain, model):
    brain = await make_brain("tea", design("Shops", type="list"))
    model.usual |= dict.fromkeys(["understand_list", "ask_deep", "inspect", "evaluate"], "Sure!")
    (failure,) = (await brain.inject("Sencha", force_synthesis=True)).failures
    assert (failure.neuron_id, type(failure.error)) == ("shops", ToolsUnsupportedError)
    for attempt in (brain.ask("?", mode="deep"), brain.inspect("?"), brain.evaluate()):
        with pytest.raises(ToolsUnsupportedError, match="needs a model that can call tools"):
            await attempt
    assert (await brain.ask("?")).sources[0].insight == "Sencha"


async def test_tools_can_be_emulated_with_structured_output(make_brain, model):
    def turn(name, **arguments):
        return {"tool_calls": [{"name": name, "arguments": arguments}], "text": ""}

    brain = await make_brain(
        design("Shops", type="list"), llm=EmulatedTools(model), repair_with_feedback=ask_again
    )
    model.script("observe", "No JSON here.", USUAL["observe"])
    adding = turn("add_item", data={"name": "Corner"})
    model.script("understand_list", adding, turn("done", summary="Added."))
    model.script("inspect", turn("list_neurons"), {"text": "One list."})
    await brain.inject("Corner", force_synthesis=True)
    (item,) = brain.get_neuron("shops").items
    assert (await brain.inspect("?")).insight == "One list."
    assert {(len(r.messages), r.tools) for r in model.requests} == {(1, ())}
    second = model.asked("understand_list")[1]
    assert item.id in second.messages[0]
    assert "search_items" in json.dumps(second.schema)


async def test_an_emulated_answer_in_prose_may_quote_json(make_brain, model):
    brain, prose = await make_brain("tea", llm=EmulatedTools(model)), 'It holds {"name": "Sencha"}.'
    model.script("inspect", {"tool_calls": [{"name": "list_neurons"}]}, prose)
    assert (await brain.inspect("?")).insight == prose
