"""Health, signals, the evaluator and the five actions."""

import pytest

from brain_inject.synthesis import Brain, Decision, MemoryStore, UsageError
from tests.rigs.scripted_model import call, design, shown, tool_results

pytestmark = pytest.mark.anyio


def decide(*decisions):
    return [call("decide", reasoning="Because.", decisions=list(decisions))]


def reply(relevance=0.9, confidence=0.9):
    return {"insight": "Hm.", "relevance": relevance, "confidence": confidence}


def ids(brain):
    return [neuron.id for neuron in brain.get_neurons()]


def listing(name, field):
    schema = {"type": "object", "properties": {field: {"type": "string"}}, "required": [field]}
    return design(name, type="list", item_schema=schema)


async def test_activation_rises_with_each_synthesis(make_brain, events):
    brain = await make_brain("tea")
    for text in "ab":
        await brain.inject(text, force_synthesis=True)
    updates = [(p["activation"], p["status"]) for p in events.payloads("neuron:health:updated")]
    assert updates == [(0.2, "dormant"), (pytest.approx(0.36), "active")]


async def test_a_neuron_that_dismisses_nearly_everything_signals_once(make_brain, model, events):
    brain = await make_brain("tea", evolution={"coverage_gap": {"gap_count_threshold": 99}})
    model.usual["observe"] = {"observations": []}
    counts = []
    for _ in range(22):
        await brain.inject("soup")
        counts.append(len(brain.signals))
    assert counts == [0] * 10 + [1] * 11 + [2]
    assert brain.signals[0].source == "tea"
    assert brain.signals[0].description == "It dismissed 11 of 11 batches."
    assert (
        len(events.payloads("neuron:signal")) == len(events.payloads("brain:signal:received")) == 2
    )


async def test_a_neuron_that_has_stalled_signals(make_brain, model):
    brain = await make_brain(
        "tea", learning={"understand": {"thresholds": {"max_observations": 1}}}
    )
    model.usual["understand_text"] = {"edits": []}
    for _ in range(4):
        assert brain.signals == ()
        await brain.inject("a")
    assert "not synthesized in 4 batches" in brain.signals[0].description


@pytest.mark.parametrize("score", ["relevance", "confidence"])
async def test_five_weak_answers_signal(make_brain, model, score):
    brain = await make_brain("tea")
    tea = brain.get_neuron("tea")
    await tea.set_understanding("Sencha")
    model.usual["query"] = reply(**{score: 0.2})
    for _ in range(5):
        assert brain.signals == ()
        await tea.query("?")
    assert [score in signal.description for signal in brain.signals] == [True]


async def test_uncovered_questions_within_the_window_signal(make_brain, model):
    gap = {"relevance_threshold": 0.6, "gap_count_threshold": 2, "window_size": 3}
    brain = await make_brain("tea", evolution={"coverage_gap": gap})
    await brain.get_neuron("tea").set_understanding("Sencha")
    for question, relevance in [("old", 0.5), ("a", 0.6), ("b", 0.6), ("soup", 0.5)]:
        model.script("query", reply(relevance))
        await brain.ask(question)
    assert brain.signals == ()
    await brain.record_gap("stew")
    (signal,) = brain.signals
    assert signal.source == "coverage"
    assert signal.description.endswith("2 of the last 3 questions: ['soup', 'stew']")


async def test_unwanted_batches_signal_and_the_evaluator_can_read_them(make_brain, model):
    brain = await make_brain("tea")
    model.usual["observe"] = {"observations": [], "gaps": ["cooking"]}
    for _ in range(5):
        await brain.inject("soup")
    model.script("evaluate", [call("review_gaps")])
    await brain.evaluate()
    assert "cooking" in shown(model.requests[-1])["signals"][0]["description"]
    assert "soup" in tool_results(model.requests[-1])[0]["dismissed"][0]["data"]


async def test_enough_signals_start_the_evaluator_once(make_brain, model, events):
    brain = await make_brain("tea", evolution={"evaluator_signal_threshold": 2})
    await brain.signal("me", "One.")
    await brain.settle()
    assert model.requests == []
    await brain.signal("me", "Two.")
    await brain.signal("me", "Three.")
    await brain.settle()
    assert (model.purposes, brain.signals) == (["evaluate"], ())
    assert events.payloads("evaluator:evaluation:started") == [{"signal_count": 3}]


@pytest.mark.parametrize(
    ("evolution", "bypass", "calls"),
    [
        ({"auto_evaluate": False, "evaluator_signal_threshold": 1}, False, 0),
        ({"auto_evaluate": False}, True, 1),
        ({"enabled": False}, True, 0),
    ],
)
async def test_what_starts_the_evaluator(make_brain, model, evolution, bypass, calls):
    async with await make_brain("tea", evolution=evolution) as brain:
        await brain.signal("me", "Now.", bypass=bypass)
    assert len(model.requests) == calls


async def test_a_dry_run_decides_and_changes_nothing(make_brain, model):
    store = MemoryStore()
    brain = await make_brain("tea", store=store)
    await brain.get_neuron("tea").set_understanding("Sencha")
    await brain.signal("me", "Too quiet.")
    before = store.read()
    asking = [call("query_neuron", neuron_id="tea", question="?")]
    model.script("evaluate", asking, decide({"action": "delete", "targets": ["tea"]}))
    stream = await brain.evaluate_stream(dry_run=True)
    assert (await stream.result).decisions == (Decision("delete", ("tea",)),)
    assert [text async for text in stream.text_stream] == ["Because."]
    assert [c.name for c in await stream.tool_calls] == ["query_neuron", "decide"]
    assert store.read() == before


async def test_the_evaluator_carries_out_all_five_actions(make_brain, model, events):
    brain = await make_brain(*"abcde")
    targets = {"create": "", "merge": "ab", "split": "c", "update": "d", "delete": "e"}
    decisions = [{"action": a, "targets": list(t), "guidance": "So."} for a, t in targets.items()]
    model.script("evaluate", decide(*decisions))
    evaluation = await brain.evaluate()
    assert ids(brain) == ["d", "birds", "both", "first", "second"]
    assert events.types("evaluator", "evolution") == [
        "evaluator:evaluation:started",
        "evaluator:evaluation:completed",
        *["evolution:action:started", "evolution:action:executed"] * 5,
    ]
    assert evaluation.usage.calls == 1 + 3 + 1 + 1 + 3 + 0


async def test_an_impossible_decision_goes_back_to_the_evaluator(make_brain, model):
    brain = await make_brain("tea")
    model.script("evaluate", decide({"action": "merge", "targets": ["tea"], "guidance": "So."}))
    assert (await brain.evaluate()).decisions == ()
    assert "two or more" in tool_results(model.requests[-1])[0]["error"]


async def test_a_failed_action_does_not_stop_the_next(make_brain, model, events):
    brain = await make_brain("tea")
    decisions = {"action": "create", "guidance": "So."}, {"action": "delete", "targets": ["tea"]}
    model.script("evaluate", decide(*decisions))
    model.script("create", ConnectionError("down"))
    assert [decision.action for decision in (await brain.evaluate()).failures] == ["create"]
    assert (ids(brain), len(events.payloads("evolution:action:failed"))) == ([], 1)


async def test_a_failed_evaluation_keeps_its_signals(make_brain, model, events):
    model.script("evaluate", ConnectionError("down"))
    async with await make_brain("tea") as brain:
        await brain.signal("me", "Now.", bypass=True)
    assert (len(brain.signals), events[-1].type) == (1, "evaluator:evaluation:failed")


async def test_create_update_and_delete_on_request(make_brain, model):
    brain = await make_brain("tea")
    assert (await brain.create_neuron("Track birds.")).id == "birds"
    data = shown(model.requests[0])
    assert (data["guidance"], data["existing_neurons"][0]["id"]) == ("Track birds.", "tea")
    assert (await brain.update_neuron("tea", "Narrow.")).config.instructions == "Track it closely."
    await brain.delete_neuron("tea")
    assert (ids(brain), len(model.requests)) == (["birds"], 6)


async def test_evolution_can_be_switched_off(make_brain):
    brain = await make_brain("tea", evolution={"enabled": False})
    for attempt in (brain.evaluate(), brain.create_neuron("x"), brain.delete_neuron("tea")):
        with pytest.raises(UsageError, match=r"evolution\.enabled is off"):
            await attempt


async def test_a_merge_keeps_everything_and_can_be_undone_after_a_restart(
    make_brain, model, dependencies
):
    store = MemoryStore()
    brain = await make_brain("tea", "bikes", store=store)
    tea, bikes = brain.get_neurons()
    await tea.learn("Sencha", id="cup", force_synthesis=True)
    await bikes.learn("Steel", id="frame", force_synthesis=True)
    await bikes.learn("Waiting")
    model.requests.clear()
    both = await brain.merge_neurons(["tea", "bikes"], "Combine them.")
    assert (model.purposes, ids(brain)) == (["merge"], ["both"])
    assert (both.items, both.pending) == (tea.items + bikes.items, bikes.pending)
    assert (await both.learn("Sencha", id="cup")).status == "duplicate"
    await brain.inject("Later", force_synthesis=True)
    back = await (await Brain.restore(store, **dependencies)).undo()
    assert [neuron.items for neuron in back] == [tea.items, bikes.items]
    assert [[o.text for o in n.pending] for n in back] == [["Later"], ["Waiting", "Later"]]


async def test_merged_lists_share_a_schema_and_a_mixed_merge_is_text(make_brain):
    brain = await make_brain(listing("A", "name"), listing("B", "shop"), "c")
    await brain.get_neuron("a").set_understanding([{"name": "Sencha"}])
    await brain.get_neuron("b").set_understanding([{"shop": "Corner"}])
    lists = await brain.merge_neurons(["a", "b"], "Combine.")
    assert [item.data for item in lists.items] == [{"name": "Sencha"}, {"shop": "Corner"}]
    assert list(lists.config.item_schema["properties"]) == ["name", "shop"]
    assert lists.config.item_schema["required"] == []
    mixed = await brain.merge_neurons([lists.id, "c"], "Combine.")
    assert mixed.type == "text"
    assert "Sencha" in mixed.understanding


async def test_a_split_shares_out_every_item_and_can_be_undone(make_brain, model):
    brain = await make_brain(design("All", type="list", governance={"pruning": "none"}))
    await brain.inject(["Sencha", "Steel", "Stray"], force_synthesis=True)
    sencha, steel, stray = items = brain.get_neuron("all").items
    parts = [design("Tea", item_ids=[sencha.id]), design("Bikes", item_ids=[steel.id])]
    model.script("split", {"neurons": parts})
    tea, bikes = await brain.split_neuron("all", "Separate them.")
    assert (tea.items, bikes.items) == ((sencha, stray), (steel,))
    assert (bikes.type, bikes.config.governance.pruning) == ("list", "none")
    await brain.undo()
    assert (ids(brain), brain.get_neuron("all").items) == (["all"], items)
