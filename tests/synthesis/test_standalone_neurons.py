"""Text and list neurons, standing alone."""

import pytest

from brain_inject.synthesis import (
    ListNeuron,
    MemoryStore,
    StoreError,
    TextNeuron,
    ToolCall,
    UsageError,
)
from tests.rigs.scripted_model import call, shown, tool_results

pytestmark = pytest.mark.anyio
DONE = call("done", summary="Done.")
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "price": {"type": "number"}},
    "required": ["name"],
}


def names(neuron):
    return [item.data["name"] for item in neuron.items]


async def test_a_neuron_learns_answers_and_is_restored(make_neuron, model, dependencies):
    store = MemoryStore()
    neuron = await make_neuron(store=store)
    assert (await neuron.query("Anything?")).relevance == 0
    assert model.requests == []
    assert (await neuron.learn("Sencha", id="cup")).status == "synthesized"
    restored = await TextNeuron.restore(store, model="other", **dependencies)
    answer = await restored.query("Which tea?")
    assert (answer.insight, answer.relevance, answer.confidence) == ("Sencha", 0.9, 0.7)
    assert answer.items[0].sources == ("cup",)
    assert (restored.usage.calls, model.requests[-1].model) == (1, "other")
    with pytest.raises(StoreError, match="holds a text neuron"):
        await ListNeuron.restore(store)
    with pytest.raises(StoreError, match="already holds"):
        await make_neuron(store=store)


async def test_a_neurons_answer_streams_as_prose(make_neuron):
    neuron = await make_neuron()
    await neuron.set_understanding('Sencha, "the green one", likes 70 °C. 🍵')
    stream = await neuron.query_stream("Which tea?")
    pieces = [piece async for piece in stream.text_stream]
    assert len(pieces) > 1
    assert "".join(pieces) == await stream.text == neuron.understanding


async def test_passages_are_confirmed_extended_contradicted_and_retracted(make_neuron, model):
    neuron = await make_neuron()
    await neuron.learn(["A", "B", "C", "D"], id="old")
    a, b, c, d = (item.id for item in neuron.items)
    edits = [
        {"relation": "confirms", "passage_id": a, "text": "", "observations": [1]},
        {"relation": "extends", "passage_id": b, "text": "B and more", "observations": [2]},
        {"relation": "contradicts", "passage_id": c, "text": "Not C", "observations": [1, 2]},
        {"relation": "retracts", "passage_id": d, "text": ""},
        {"relation": "extends", "passage_id": "made up", "text": "E", "observations": [2]},
    ]
    model.script("understand_text", {"edits": edits, "significance": "critical"})
    await neuron.learn(["x", "y"], id="new")
    assert [p["data"]["text"] for p in shown(model.requests[-1])["passages"]] == list("ABCD")
    assert [(i.data["text"], i.sources, i.signals) for i in neuron.items] == [
        ("A", ("old#0", "new#0"), ()),
        ("B and more", ("old#1", "new#1"), ()),
        ("Not C", ("old#2", "new#0", "new#1"), ("contradicted",)),
        ("E", ("new#1",), ()),
    ]
    assert [item.id for item in neuron.items[:3]] == [a, b, c]
    assert neuron.history()[-1].significance == "critical"


@pytest.mark.parametrize(("raw", "most"), [(False, 3), (True, None)])
async def test_the_schema_keeps_a_small_model_from_editing_for_ever(make_neuron, model, raw, most):
    neuron = await make_neuron(skip_observation=raw)
    await neuron.set_understanding("Sencha")
    await neuron.learn("Assam")
    assert model.requests[-1].schema["properties"]["edits"].get("maxItems") == most


async def test_continuous_governance_never_compresses(make_neuron, model):
    neuron = await make_neuron(governance={"strategy": "continuous", "max_tokens": 5})
    await neuron.learn("x" * 400)
    assert (neuron.understanding, model.asked("compress")) == ("x" * 400, [])


async def test_cumulative_governance_compresses_to_a_seed(make_neuron, model):
    neuron = await make_neuron(governance={"max_tokens": 2000})
    await neuron.learn("x" * 8000, id="first")
    assert model.asked("compress") == []
    await neuron.learn("y", id="second")
    (request,) = model.asked("compress")
    assert (shown(request)["target_tokens"], request.schema, request.tools) == (500, None, ())
    assert (neuron.understanding, neuron.items[0].sources) == ("In short.", ("first", "second"))
    await neuron.undo()
    assert neuron.understanding == "x" * 8000


async def test_decay_compresses_the_old_and_keeps_the_recent(make_neuron, model):
    neuron = await make_neuron(governance={"strategy": "decay", "max_tokens": 100})
    old, recent, current = "o" * 240, "r" * 60, "c" * 60
    for text in (old, recent, current):
        await neuron.learn(text)
    (request,) = model.asked("compress")
    assert [p["data"]["text"] for p in shown(request)["passages"]] == [old]
    assert neuron.understanding.split("\n\n") == [
        *("## Current State", current),
        *("## Recent Developments", recent),
        *("## Historical Context", "In short."),
    ]


async def test_the_list_tools(make_neuron, model):
    neuron = await make_neuron("list", item_schema=SCHEMA)
    await neuron.learn(["green sencha", "black assam"], id="old")
    sencha, assam = neuron.items
    reading = [
        call("list_items", offset=1),
        call("search_items", query="Sencha"),
        ToolCall("get_item", f"{{'item_id': '{assam.id}',}}"),
    ]
    writing = [
        call("update_item", item_id=sencha.id, data={"price": 9}, signal="contradicted"),
        call("remove_item", item_id=assam.id),
        call("add_item", data={"name": "oolong"}, observations=[1]),
    ]
    model.script("understand_list", reading, [*writing, DONE])
    await neuron.learn("news", id="new")
    listed, found, got = tool_results(model.requests[-1])
    assert [i["id"] for i in (*listed, *found, got)] == [assam.id, sencha.id, assam.id]
    updated, added = neuron.items
    assert (updated.id, updated.data) == (sencha.id, {"name": "green sencha", "price": 9})
    assert (updated.sources, updated.signals) == (("old#0", "new"), ("contradicted",))
    assert updated.first_seen == sencha.first_seen < updated.last_updated
    assert [(i.touch_count, i.confidence) for i in (updated, added)] == [(2, 1), (1, 0.5)]
    assert neuron.history()[-1].replaced == (sencha, assam)
    offered = {tool.name: tool.parameters for tool in model.requests[-1].tools}
    assert offered["add_item"]["properties"]["data"] == SCHEMA


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (call("add_item", data={"price": 1}), "'name' is a required property"),
        (call("add_item"), "data: Field required"),
        (call("remove_item", item_id="nope"), "no item 'nope'"),
        (call("burn"), "no tool named 'burn'"),
    ],
)
async def test_a_wrong_tool_call_goes_back_to_the_model(make_neuron, model, mistake, cause):
    neuron = await make_neuron("list", item_schema=SCHEMA)
    model.script("understand_list", [mistake, DONE])
    await neuron.learn("sencha")
    assert cause in tool_results(model.requests[-1])[0]["error"]
    assert names(neuron) == ["sencha"]


@pytest.mark.parametrize("kind", ["text", "list"])
async def test_a_repeat_strengthens_an_item(make_neuron, kind):
    neuron = await make_neuron(kind)
    await neuron.learn("sencha", id="one")
    await neuron.learn("sencha", id="two")
    (item,) = neuron.items
    assert (item.touch_count, item.sources) == (2, ("one", "two"))


async def test_a_near_duplicate_is_added_only_on_insistence(make_neuron, model):
    neuron = await make_neuron("list")
    await neuron.learn("Green tea from Uji")
    data = {"name": "green tea from uji!"}
    insisting = [call("add_item", data=data, distinct=True), DONE]
    model.script("understand_list", [call("add_item", data=data), DONE], insisting)
    await neuron.learn("again")
    assert neuron.items[0].id in tool_results(model.requests[-1])[0]["error"]
    assert len(neuron.items) == 2


async def test_items_that_become_identical_are_merged(make_neuron, model):
    neuron = await make_neuron("list")
    await neuron.learn("sencha", id="one")
    await neuron.learn("senca", id="two")
    first, second = neuron.items
    mend = call("update_item", item_id=second.id, data={"name": "sencha"}, signal="typo")
    model.script("understand_list", [mend, DONE])
    await neuron.learn("mend it", id="three")
    (item,) = neuron.items
    assert (item.id, item.first_seen, item.touch_count) == (first.id, first.first_seen, 3)
    assert (item.sources, item.signals) == (("one", "two", "three"), ("typo",))


@pytest.mark.parametrize(
    ("governance", "kept"),
    [
        ({"max_items": 2}, "bc"),
        ({"max_items": 2, "pruning": "least-confident"}, "ac"),
        ({"max_items": 2, "pruning": "none"}, "abc"),
        ({"deduplication": "none"}, "aabc"),
    ],
)
async def test_list_governance(make_neuron, governance, kept):
    neuron = await make_neuron("list", governance=governance)
    for name in "aabc":
        await neuron.learn(name)
    assert names(neuron) == list(kept)


async def test_a_long_list_is_shown_in_part_with_the_nearest_items_first(make_neuron, model):
    neuron = await make_neuron("list", governance={"pruning": "none"})
    await neuron.set_understanding([{"name": f"tea number{n}"} for n in range(1000)])
    await neuron.learn("about number777")
    data = shown(model.requests[-1])
    assert data["items"][0]["data"] == {"name": "tea number777"}
    assert len(data["items"]) < data["item_count"] == 1000
    assert len(neuron.items) == 1001


async def test_understanding_is_set_and_trimmed_without_a_model(make_neuron, model, events):
    neuron = await make_neuron("list", item_schema=SCHEMA)
    await neuron.set_understanding([{"name": "a"}, {"name": "b"}])
    a, b = neuron.items
    with pytest.raises(UsageError, match="does not fit"):
        await neuron.set_understanding([{"name": 1}])
    with pytest.raises(UsageError, match="no item 'nope'"):
        await neuron.remove_items(b.id, "nope")
    await neuron.remove_items(a.id)
    assert (neuron.items, model.requests) == ((b,), [])
    assert events.types() == ["neuron:understanding:set"] * 2


async def test_paragraphs_become_passages_whatever_the_line_ends(make_neuron):
    neuron = await make_neuron()
    await neuron.set_understanding("One.\r\n\r\nTwo.\n \nThree.")
    assert [item.data["text"] for item in neuron.items] == ["One.", "Two.", "Three."]


async def test_undo_returns_observations_to_the_buffer_unless_told_not_to(make_neuron):
    neuron = await make_neuron("list")
    with pytest.raises(UsageError, match="no revision to undo"):
        await neuron.undo()
    await neuron.learn("a")
    version, items = neuron.version, neuron.items
    await neuron.learn("a")
    await neuron.learn("b")
    await neuron.undo(to=version)
    assert (neuron.items, [o.text for o in neuron.pending]) == (items, ["a", "b"])
    await neuron.learn([], force_synthesis=True)
    assert names(neuron) == ["a", "b"]
    await neuron.undo(discard=True)
    assert (neuron.items, neuron.pending, len(neuron.history())) == (items, (), 1)
    with pytest.raises(UsageError, match="version 5"):
        await neuron.undo(to=5)


async def test_adjust_steers_and_keeps_knowledge(make_neuron, model, events):
    neuron = await make_neuron()
    await neuron.set_understanding("Sencha")
    model.usual["brief_observer"] = {"brief": "Look at prices."}
    assert await neuron.adjust("Also track prices.") == ("instructions", "observe_prompt")
    assert model.purposes == ["adjust", "brief_observer", "brief_understand"]
    data = shown(model.requests[0])
    assert (data["neuron"]["instructions"], data["directive"]) == (
        "Track tea.",
        "Also track prices.",
    )
    assert (neuron.config.instructions, neuron.understanding) == ("Track it closely.", "Sencha")
    assert events.types()[-2:] == ["neuron:config:updated", "neuron:prompts:regenerated"]
    await neuron.undo()
    assert neuron.config.instructions == "Track tea."


async def test_adjust_can_rewrite_what_is_known(make_neuron, model, events):
    neuron = await make_neuron()
    await neuron.set_understanding("Sencha\n\nAssam")
    edit = {"relation": "retracts", "passage_id": neuron.items[0].id, "text": ""}
    model.script("adjust", {"instructions": "Track tea.", "rewrite_understanding": True})
    model.script("understand_text", {"edits": [edit]})
    await neuron.adjust("Forget sencha.")
    assert model.purposes == ["adjust", "understand_text"]
    assert shown(model.requests[1])["directive"] == "Forget sencha."
    assert (neuron.understanding, events[-1].type) == ("Assam", "neuron:understanding:adjusted")


async def test_update_calls_a_model_only_for_new_instructions(make_neuron, model):
    neuron = await make_neuron()
    changed = await neuron.update(understand={"thresholds": {"max_observations": 5}})
    assert (changed, model.requests) == (("understand.thresholds.max_observations",), [])
    await neuron.update(instructions="Track green tea only.")
    assert [shown(r)["neuron"]["instructions"] for r in model.requests] == [
        "Track green tea only."
    ] * 2
    assert (await neuron.learn("a")).status == "observed"
    with pytest.raises(UsageError, match="cannot be changed"):
        await neuron.update(type="list")


async def test_a_new_schema_must_fit_the_items(make_neuron):
    neuron = await make_neuron("list", item_schema=SCHEMA)
    await neuron.learn("sencha")
    with pytest.raises(UsageError, match="'price' is a required"):
        await neuron.update(item_schema=SCHEMA | {"required": ["price"]})
    assert neuron.config.item_schema == SCHEMA
