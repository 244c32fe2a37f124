"""Ask, consult and inspect, streamed or not, and the internal neurons behind them."""

import asyncio

import pytest

from brain_inject.synthesis import MemoryStore, ModelOutputError, Usage, UsageError
from tests.rigs.scripted_model import USUAL, Hang, call, shown, tool_results

pytestmark = pytest.mark.anyio
ASK_TEA = [call("query_neuron", neuron_id="tea", question="Which tea?")]


@pytest.fixture
async def brain(make_brain, events):
    brain = await make_brain("tea", "bikes", "empty")
    await brain.get_neuron("tea").set_understanding("Sencha")
    await brain.get_neuron("bikes").set_understanding("Steel")
    events.clear()
    return brain


async def test_ask_selects_queries_at_once_and_combines(brain, model, events):
    reply = {"insight": "Sencha", "relevance": 0.6, "confidence": 0.4, "gaps": ["prices"]}
    model.script("query", reply)
    answer = await brain.ask("What do I like?")
    assert model.purposes == ["select", "query", "query", "answer"]
    assert model.most_at_once == 2
    assert [n["id"] for n in shown(model.requests[0])["neurons"]] == ["tea", "bikes"]
    assert shown(model.requests[-1])["answers"][0] == {"neuron_id": "tea", **reply}
    assert (answer.insight, answer.gaps) == ("The whole answer.", ("prices",))
    assert [(s.neuron_id, s.insight) for s in answer.sources] == [
        ("tea", "Sencha"),
        ("bikes", "Steel"),
    ]
    assert answer.usage == Usage(4, 40, 20)
    assert events.types("brain") == [
        "brain:ask:started",
        "brain:ask:synthesis:started",
        "brain:ask:completed",
    ]
    assert len({e.payload["query_id"] for e in events if e.type.startswith("brain")}) == 1
    assert events.types("neuron").count("neuron:query:completed") == 2


@pytest.mark.parametrize(
    ("chosen", "asked"), [(["bikes"], ["bikes"]), (["slip"], ["tea", "bikes"]), ([], [])]
)
async def test_only_the_selected_neurons_are_asked(brain, model, chosen, asked):
    model.script("select", {"neuron_ids": chosen})
    assert [source.neuron_id for source in (await brain.ask("?")).sources] == asked


async def test_selection_needs_two_neurons_with_knowledge_and_an_answer_needs_one(
    make_brain, model
):
    brain = await make_brain("tea", "empty")
    answer = await brain.ask("Which tea?")
    assert (answer.sources, answer.gaps, model.requests) == ((), ("Which tea?",), [])
    await brain.get_neuron("tea").set_understanding("Sencha")
    await brain.ask("Which tea?")
    assert model.purposes == ["query", "answer"]


async def test_a_failed_neuron_is_reported_and_an_outage_is_raised(brain, model, events):
    model.script("query", ConnectionError("down"))
    answer = await brain.ask("?")
    assert ([s.neuron_id for s in answer.sources], list(answer.failures)) == (["bikes"], ["tea"])
    assert "neuron:query:failed" in events.types()
    model.usual["query"] = ConnectionError("down")
    with pytest.raises(ConnectionError):
        await brain.ask("?")
    assert events[-1].type == "brain:ask:failed"


async def test_in_deep_mode_the_model_leads(brain, model):
    follow_up = [call("query_neuron", neuron_id="bikes", question="Which frame?")]
    model.script("ask_deep", ASK_TEA, follow_up, "Sencha and steel.")
    answer = await brain.ask("What do I like?", mode="deep")
    assert [shown(r)["question"] for r in model.asked("query")] == ["Which tea?", "Which frame?"]
    assert [r["insight"] for r in tool_results(model.requests[-1])] == ["Sencha", "Steel"]
    assert (answer.insight, len(answer.sources)) == ("Sencha and steel.", 2)


async def test_deep_mode_stops_after_twelve_turns(brain, model):
    model.usual["ask_deep"] = ASK_TEA
    with pytest.raises(ModelOutputError, match="12 turns"):
        await brain.ask("?", mode="deep")
    assert len(model.asked("ask_deep")) == 12
    assert "last turn" in model.asked("ask_deep")[-1].messages[-1]


@pytest.mark.parametrize(("question", "mode"), [(" ", "direct"), (None, "direct"), ("?", "fast")])
async def test_a_bad_question_is_refused(brain, model, question, mode):
    with pytest.raises(UsageError):
        await brain.ask(question, mode=mode)
    assert model.requests == []


async def test_text_arrives_before_the_answer_is_complete(brain, model):
    rest = Hang("Half, and the rest.")

    async def in_halves(request):
        request.on_text("Half")
        return await rest(request)

    model.script("answer", in_halves)
    stream = await brain.ask_stream("?")
    pieces = stream.text_stream
    assert await anext(pieces) == "Half"
    await pieces.aclose()
    rest.release.set()
    assert await stream.text == (await stream.result).insight == "Half, and the rest."
    assert ((await stream.usage).calls, await stream.tool_calls) == (4, [])


async def test_the_full_stream_shows_tool_calls(brain, model):
    model.script("ask_deep", ASK_TEA, "It is sencha.")
    stream = await brain.ask_stream("?", mode="deep")
    parts = [part async for part in stream.full_stream]
    assert [p.type for p in parts] == ["tool-call", "tool-result", "text-delta", "text-delta"]
    assert await stream.tool_calls == ASK_TEA == [parts[0].tool_call]
    assert "".join([text async for text in stream.text_stream]) == "It is sencha."


async def test_a_stream_raises_its_failure_and_stops_when_left(brain, model):
    hang = Hang()
    model.script("answer", ConnectionError("down"), hang)
    with pytest.raises(ConnectionError):
        await anext((await brain.ask_stream("?")).text_stream)
    async with await brain.ask_stream("?") as stream:
        await hang.reached.wait()
    with pytest.raises(asyncio.CancelledError):
        await stream.result


async def test_the_cascade_runs_in_the_background_and_feeds_consult(make_brain, model, events):
    brain = await make_brain("tea", internal_neurons={})
    slow = Hang(USUAL["query"])
    model.script("query", slow)
    first = await brain.inject("Sencha", force_synthesis=True)
    await slow.reached.wait()
    await brain.inject("This one is not held up.")
    events.clear()
    slow.release.set()
    await brain.settle()
    assert first.usage.calls == 2
    assert (
        events.payloads("neuron:synthesized")[0]["neuron_id"] == "__internal_global_understanding"
    )
    assert events.payloads("brain:inject:batch:completed")[0]["internal"]
    assert "Sencha" in (await brain.consult("Any patterns?")).insight
    assert brain.get_neuron("tea").health.queries == 0


async def test_the_cascade_goes_on_without_a_neuron_that_fails(make_brain, model):
    async with await make_brain("tea", "bikes", internal_neurons={}) as brain:
        model.script("query", ConnectionError("down"))
        await brain.inject("Steel", force_synthesis=True)
    insight = (await brain.consult("Any patterns?")).insight
    assert "bikes" in insight
    assert "tea" not in insight


async def test_each_internal_neuron_keeps_its_own_subject(make_brain, model):
    brain = await make_brain("tea", internal_neurons={})
    model.script("observe", {"observations": [], "gaps": ["cooking"]})
    await brain.inject("A soup recipe")
    await brain.ask("Which bike?")
    await brain.settle()
    for name, known in [
        ("injection_gaps", "soup recipe"),
        ("query_gaps", "Which bike?"),
        ("global_query_understanding", "Which bike?"),
    ]:
        assert known in (await brain.consult("?", neuron=f"__internal_{name}")).insight
    stream = await brain.consult_stream("What is missing?")
    assert "".join([text async for text in stream.text_stream]) == "The whole answer."
    assert len((await stream.result).sources) == 3
    assert [neuron.id for neuron in brain.get_neurons()] == ["tea"]


async def test_internal_neurons_are_switched_and_configured_one_by_one(make_brain, model):
    own = {"understand": {"model": "own", "thresholds": {"max_observations": 1}}}
    switches = {"global_query_understanding": False, "query_gaps": own}
    async with await make_brain("tea", internal_neurons=switches) as brain:
        await brain.ask("Which bike?")
    assert [(r.purpose, r.model) for r in model.requests] == [("understand_text", "own")]
    with pytest.raises(UsageError, match="not an internal neuron that is on"):
        await brain.consult("?", neuron="__internal_global_query_understanding")


async def test_deep_mode_can_consult_an_internal_neuron(make_brain, model):
    async with await make_brain("tea", internal_neurons={}) as brain:
        await brain.inject("Sencha", force_synthesis=True)
    overview = "__internal_global_understanding"
    consulting = [call("consult_internal", neuron_id=overview, question="Patterns?")]
    model.script("ask_deep", consulting, "One.")
    assert (await brain.ask("?", mode="deep")).sources[0].neuron_id == overview


async def test_inspect_works_on_a_brain_that_has_learned_nothing(make_brain, model):
    store = MemoryStore()
    brain = await make_brain("tea", store=store)
    before = store.read()
    reading = [call("list_neurons"), call("read_neuron", neuron_id="tea"), call("review_gaps")]
    model.script("inspect", reading, "It will track tea.")
    assert (await brain.inspect("What do you track?")).insight == "It will track tea."
    (listed,), read, gaps = tool_results(model.requests[-1])
    assert (listed["instructions"], listed["status"]) == ("Track tea.", "active")
    assert (read["knowledge"], gaps["dismissed"]) == ([], [])
    assert store.read() == before


async def test_inspect_reads_knowledge_and_streams(brain, model):
    model.script("inspect", [call("read_neuron", neuron_id="tea")], "Tea knows of sencha.")
    stream = await brain.inspect_stream("What does tea know?")
    assert "".join([text async for text in stream.text_stream]) == "Tea knows of sencha."
    assert tool_results(model.requests[-1])[0]["knowledge"][0]["data"] == {"text": "Sencha"}
