"""pydantic-ai's real clients, over HTTP to a loopback stand-in."""

import asyncio
import json

import pytest
from openai import AsyncOpenAI
from pydantic_ai import ModelHTTPError
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers import infer_provider_class

from brain_inject.synthesis import (
    Brain,
    MemoryStore,
    ModelOutputError,
    PydanticAIRuntime,
    Request,
    ToolsUnsupportedError,
    Usage,
    UsageError,
)
from tests.rigs.waiting import eventually
from tests.synthesis.providers import Providers, Raw, Say

pytestmark = [
    pytest.mark.anyio,
    # Real names get their real profiles, and one day a notice of retirement.
    pytest.mark.filterwarnings("ignore:.*[Mm]odel .* is deprecated"),
]
KEY = "made-up-key"
ANTHROPIC, OPENAI = "anthropic:claude-sonnet-5-5", "openai-chat:gpt-4o"
OTHERS = ["openai:gpt-4o", "google:gemini-2.5-flash", "openrouter:openai/gpt-4o"]
both = pytest.mark.parametrize("name", [ANTHROPIC, OPENAI])

SHOPS = {
    "id": "shops",
    "type": "list",
    "instructions": "Track shops.",
    "observe_prompt": "Note shops.",
    "understand_prompt": "One item a shop.",
    "item_schema": {"type": "object", "properties": {"name": {"type": "string"}}},
}
NOTICED = '{"observations": [{"text": "Corner sells tea", "importance": 0.9}]}'
REPLY = Say('{"insight": "The Corner shop.", "relevance": 1, "confidence": 1}')


@pytest.fixture
def server():
    with Providers() as running:
        yield running


@pytest.fixture
def provider(server):
    """Makes the real provider for a model's name, pointed at the stand-in."""

    def make(kind):
        # pydantic-ai imports each provider's large library only when it is asked for it.
        provider_class, login = infer_provider_class(kind), {"api_key": KEY, "base_url": server.url}
        if kind == "openrouter":
            return provider_class(openai_client=AsyncOpenAI(**login))
        return provider_class(**login)

    return make


@pytest.fixture
def connect(make_brain, provider):
    async def connect(name, **settings):
        kind = name.partition(":")[0].removesuffix("-chat")
        runtime = PydanticAIRuntime({kind: provider(kind)}, settings)
        return await make_brain(SHOPS, model=name, llm=runtime)

    return connect


@pytest.mark.parametrize("name", [ANTHROPIC, OPENAI, *OTHERS])
async def test_structured_output_tools_and_prose(connect, server, name):
    brain = await connect(name, max_tokens=1234)
    adding = Say('{"data": {"name": "Corner"}}', "add_item")
    server.script += [Say(NOTICED), adding, Say('{"summary": "Added."}', "done")]
    server.script += [REPLY, Say("At the Corner.")]
    await brain.inject("I bought tea at Corner.", force_synthesis=True)
    assert (await brain.ask("Where?")).insight == "At the Corner."
    (item,) = brain.get_neuron("shops").items
    assert (item.data, brain.usage) == ({"name": "Corner"}, Usage(5, 55, 35))
    observe, first, second, *_ = map(json.dumps, server.bodies)
    for part in ("Note shops.", "I bought tea at Corner.", '"importance"', "1234"):
        assert part in observe
    assert "search_items" in first
    assert item.id in second


@both
async def test_an_answer_streams(connect, server, name):
    brain = await connect(name)
    await brain.get_neuron("shops").set_understanding([{"name": "Corner"}])
    server.script += [REPLY, Say("At the Corner.")]
    stream = await brain.ask_stream("Where?")
    assert [text async for text in stream.text_stream] == ["At", " the", " Corner."]
    assert await stream.usage == Usage(2, 22, 14)


@both
@pytest.mark.parametrize("status", [429, 500])
async def test_a_passing_fault_is_retried_and_a_lasting_one_raised(connect, server, name, status):
    brain = await connect(name)
    server.script += [Raw(status), Say(NOTICED), *[Raw(status)] * 3]
    with pytest.raises(ModelHTTPError) as caught:
        await brain.inject("a", force_synthesis=True)
    assert (caught.value.status_code, len(server.bodies)) == (status, 5)
    assert [o.text for o in brain.get_neuron("shops").pending] == ["Corner sells tea"]


@both
@pytest.mark.parametrize("cut", ["clean", "torn"])
async def test_a_cut_stream_is_never_taken_for_an_answer(connect, server, events, name, cut):
    brain = await connect(name)
    await brain.get_neuron("shops").set_understanding([{"name": "Corner"}])
    server.script += [REPLY, Say("At the", cut=cut)]
    stream = await brain.ask_stream("Where?")
    with pytest.raises(Exception, match=r"cut short|complete message body|Connection error"):
        await stream.text
    assert events[-1].type == "brain:ask:failed"


@both
async def test_a_cut_reply_is_never_repaired_into_observations(connect, server, name):
    brain = await connect(name)
    server.script += [Say(NOTICED[:-2], cut="clean")] * 3
    with pytest.raises(Exception, match=r"cut short|Connection error|ended"):
        await brain.inject("a")
    assert brain.get_neuron("shops").pending == ()


@both
async def test_malformed_json_from_the_model_is_repaired(connect, server, name):
    brain = await connect(name)
    server.script.append(Say(f"```json\n{NOTICED.replace('}]', '},]')}\n```"))
    assert (await brain.inject("a")).results[0].observations[0].text == "Corner sells tea"


async def test_malformed_tool_arguments_are_repaired(connect, server):
    brain = await connect(OPENAI)
    adding = Say("{data: {'name': 'Corner',}}", "add_item")
    server.script += [Say(NOTICED), adding, Say('{"summary": "Added."}', "done")]
    await brain.inject("a", force_synthesis=True)
    assert brain.get_neuron("shops").items[0].data == {"name": "Corner"}


@both
async def test_a_malformed_body_is_raised_and_the_id_can_be_retried(connect, server, name):
    brain = await connect(name)
    server.script += [Raw(200, '{"id": "m1", "cont'), Say(NOTICED)]
    with pytest.raises(Exception, match=r"Unterminated string|JSON|ended without content"):
        await brain.inject("a", id="one")
    assert (await brain.inject("a", id="one")).results[0].status == "observed"


@both
async def test_an_answer_that_ran_out_of_tokens_is_refused(connect, server, name):
    brain = await connect(name)
    server.script.append(Say(NOTICED[:-2], out_of_tokens=True))
    with pytest.raises(ModelOutputError, match="cut short"):
        await brain.inject("a")


async def test_a_server_that_turns_down_tools_gets_a_clear_message(connect, server):
    brain = await connect(OPENAI)
    server.script.append(Raw(400, '{"error": {"message": "gemma does not support tools"}}'))
    with pytest.raises(ToolsUnsupportedError, match="'inspect' needs a model that can call tools"):
        await brain.inspect("?")


async def test_a_model_known_to_lack_tools_is_not_asked(make_brain, server, provider):
    model = OpenAIChatModel("local", provider=provider("openai"), profile={"supports_tools": False})
    with pytest.raises(ToolsUnsupportedError):
        await (await make_brain(SHOPS, model=model, llm=None)).inspect("?")
    assert server.bodies == []


@pytest.mark.parametrize("name", [ANTHROPIC, OPENAI, "google:gemini-2.5-flash"])
def test_no_connection_outlives_its_call_or_reaches_another_event_loop(server, provider, name):
    kind = name.partition(":")[0].removesuffix("-chat")
    runtime, server.keep_alive = PydanticAIRuntime({kind: provider(kind)}, {"max_tokens": 9}), True
    for text in ("One.", "Two."):
        server.script.append(Say(text))
        assert (
            asyncio.run(runtime.call(Request(name, "", "answer", "Be brief.", ("?",)))).text == text
        )
        eventually(lambda: not server.connections, timeout=5)


async def test_the_results_of_one_turns_calls_go_back_as_one_turn(connect, server):
    """Gemini refuses a turn that answers fewer calls than were made."""
    brain = await connect("google:gemini-2.5-flash")
    calls = [
        {"functionCall": {"name": name, "args": {}}} for name in ("list_neurons", "review_gaps")
    ]
    candidate = {"content": {"role": "model", "parts": calls}, "finishReason": "STOP"}
    server.script += [Raw(200, json.dumps({"candidates": [candidate]})), Say("One list.")]
    await brain.inspect("?")
    assert [len(turn["parts"]) for turn in server.bodies[-1]["contents"]] == [1, 2, 2]


async def test_a_fallback_model_is_a_model_too(make_brain, server, provider):
    models = [OpenAIChatModel(name, provider=provider("openai")) for name in ("first", "second")]
    brain = await make_brain(SHOPS, model=FallbackModel(*models), llm=None)
    adding = Say('{"data": {"name": "Corner"}}', "add_item")
    server.script += [Raw(404), Say(NOTICED), adding, Say('{"summary": "Added."}', "done")]
    await brain.inject("a", force_synthesis=True)
    assert brain.get_neuron("shops").items[0].data == {"name": "Corner"}
    assert (server.bodies[1]["model"], "importance" in str(server.bodies[1])) == ("second", True)


@pytest.mark.parametrize("wrap", [WrapperModel, FallbackModel])
async def test_a_cut_stream_is_noticed_behind_a_wrapper(make_brain, server, provider, wrap):
    model = wrap(OpenAIChatModel("local", provider=provider("openai")))
    brain = await make_brain(SHOPS, model=model, llm=None)
    await brain.get_neuron("shops").set_understanding([{"name": "Corner"}])
    server.script += [REPLY, Say("At the", cut="clean")]
    with pytest.raises(ModelOutputError, match="cut short"):
        await (await brain.ask_stream("Where?")).text


@pytest.mark.parametrize(
    ("name", "error"),
    [
        (
            ANTHROPIC,
            {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8"},
        ),
        (OPENAI, {"type": "exceed_context_size_error", "message": "as llama.cpp says it"}),
    ],
)
async def test_a_batch_past_the_context_window_is_taken_in_halves(connect, server, name, error):
    brain, refusal = await connect(name), Raw(400, json.dumps({"error": error}))
    server.script += [refusal, Say(NOTICED), Say(NOTICED), refusal]
    await brain.inject(["a", "b"], id="pair")
    assert [o.sources for o in brain.get_neuron("shops").pending] == [("pair#0",), ("pair#1",)]
    with pytest.raises(ModelOutputError, match="context window"):
        await brain.inject("c")


async def test_a_string_takes_its_key_and_address_from_the_environment(
    make_brain, server, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    brain = await make_brain(SHOPS, model=ANTHROPIC, llm=None)
    server.script.append(Say(NOTICED))
    assert (await brain.inject("a")).results[0].status == "observed"


async def test_a_local_model_is_restored_only_with_its_provider(
    make_brain, server, provider, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    store, local = MemoryStore(), provider("openai")
    await make_brain(SHOPS, model=OpenAIChatModel("local", provider=local), llm=None, store=store)
    assert KEY not in str(store.read())
    assert server.url not in str(store.read())
    with pytest.raises(UsageError, match="register its provider"):
        await (await Brain.restore(store)).inject("a")
    server.script.append(Say(NOTICED))
    await (await Brain.restore(store, llm=PydanticAIRuntime({"openai": local}))).inject("a")
    assert server.paths == ["/chat/completions"]
