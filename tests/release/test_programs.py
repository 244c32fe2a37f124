"""Programs, scripts and hooks that were written against release 0.1.0 keep working."""

import asyncio
import json
import math
import shlex
import subprocess
import sys
from pathlib import Path

import httpx2 as httpx
import pytest
from mcp import Client, StdioServerParameters

import brain_inject
from brain_inject import Bank, BrainInjectError, NoBankError, UsageError
from brain_inject.store import AsyncStore, ConflictError, Store
from brain_inject.synthesis import Brain
from tests.release.conftest import NOTE, PROGRAM, PROMPT, SURFACE
from tests.rigs.scripted_model import ScriptedModel

PATH = "pitfalls/migrations-hang-while-the-worker-holds-a-lock.md"
CHECKOUT = Path(brain_inject.__file__).parents[1]


def fire(shell, command, session):
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session,
        "cwd": str(shell.project),
        "prompt": PROMPT,
    }
    output = json.loads(shell.output_of(["sh", "-c", command], json.dumps(payload)))
    return output["hookSpecificOutput"]["additionalContext"]


def installed_hook(shell, harness="claude-code"):
    """The command as the release wrote it into a harness's settings."""
    client = [sys.executable, "-I", "-S", str(CHECKOUT / "hooks/client.py")]
    words = [*client, harness, "prompt", f"{shell.state}/state/run/socket", str(shell.state)]
    return f"{shlex.join(words)} 2>/dev/null || true"


@pytest.mark.parametrize("harness", ["claude-code", "claude-code?plugin", "codex"])
def test_an_installed_hook_recalls(shell, harness):
    block = fire(shell, installed_hook(shell, harness), harness)
    assert f'<fragment path="{PATH}"' in block
    assert NOTE in block


def test_the_python_api(shell, home):
    bank = Bank(shell.project)
    file = bank.remember("The kettle lives in the basement.", bucket="office", tags=["tea"])
    (hit,) = bank.search("kettle", limit=1, mode="keyword", buckets=["office"], tags=["tea"])
    assert (shell.project / ".brain/fragments" / hit.path, hit.address) == (file, hit.path)

    messages = [{"role": "user", "content": PROMPT}]
    assert NOTE in (block := bank.recall(messages, timeout=math.inf))
    assert bank.recall([{"role": "user", "content": block}, *messages], timeout=30) == ""

    with pytest.raises(NoBankError) as refusal:
        Bank(home)
    assert isinstance(refusal.value, UsageError)
    assert isinstance(refusal.value, BrainInjectError)


def test_scripts_find_their_fields_in_json(shell):
    fire(shell, installed_hook(shell), "scripted")
    shell.run("feedback", "useful", PATH)
    (transcript := shell.project / "chat.json").write_text(
        json.dumps([{"role": "user", "content": PROMPT}])
    )
    decision = "id time harness session turn prompt outcome cues candidates entries tokens shown"
    fields = {
        "search lock": "address path title score similarity text collection tags date explanation",
        "list": "address collection path title tags date",
        f"show {PATH}": "address collection path title tags date file text",
        f"walk {PATH}": "query steps complete",
        "collection list": "name path tier glob fragments recalled missing",
        "log": decision,
        "why": decision,
        f"replay {transcript.name}": decision,
        f"why {PATH}": "address turn prompt outcome reason score similarity",
        "stats": "since turns conversations spoke silences tokens most_shown everywhere never",
        "feedback": "address verdict time turn prompt",
        "doctor": "ok findings",
        "status": "bank daemon settings",
        "daemon status": "running pid version model model_state",
        f"move {PATH} elsewhere --dry-run": "action fragment into relinked",
    }
    for command, names in fields.items():
        printed = shell.json(*command.split())
        first = printed[0] if isinstance(printed, list) else printed
        assert set(names.split()) <= first.keys(), command
    shell.run("feedback", "clear", PATH)


def test_every_setting_is_accepted(shell):
    chosen = {name: value for name, value in SURFACE["settings"].items() if value is not None}
    chosen |= {"every": 2, "learn_model": "a-model", "learn_url": "http://127.0.0.1:9/v1"}
    file = shell.state / "config.toml"
    file.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in chosen.items()))
    try:
        assert shell.json("status")["settings"]["every"] == 2
    finally:
        file.unlink()


def test_the_mcp_tools_take_their_arguments(shell):
    server = StdioServerParameters(
        command=sys.executable,
        args=["-E", "-P", "-m", "brain_inject", "mcp"],  # as the release registered it
        cwd=shell.project,
        env=shell.environment,
    )

    async def use():
        async with Client(server) as client:
            return (await client.list_tools()).tools, await client.call_tool("show", {"path": PATH})

    tools, shown = asyncio.run(use())
    offered = {tool.name: tool.input_schema["properties"].keys() for tool in tools}
    for name, arguments in SURFACE["tools"].items():
        assert set(arguments.split()) <= offered[name], name
    assert NOTE in shown.content[0].text


def test_the_stores_python_api(shell):
    with Store(shell.project) as store:
        entry = store.write("semantic", "lemons", "Lemons come from Sicily.", tags=["fruit"])
        assert store.read("semantic", "lemons") == entry
        assert "Sicily" in store.query("where do lemons come from", budget=500).context
        with pytest.raises(ConflictError):
            store.write("semantic", "lemons", "Or from Spain.", expected_version=0)

    async def hear_a_write():
        async with AsyncStore(shell.project) as store, store.subscribe("episodic") as events:
            await store.write("episodic", "call", {"mood": "calm"})
            return await anext(events)

    event = asyncio.run(hear_a_write())
    assert (event.entry.key, event.entry.value) == ("call", {"mood": "calm"})


@pytest.fixture
def http(shell):
    """A client of `brain-inject serve`."""
    headers = {"authorization": f"Bearer {shell.run('store', 'token').strip()}"}
    command = [PROGRAM, "serve", "--port", "0"]
    with subprocess.Popen(command, env=shell.environment, stdout=subprocess.PIPE) as serving:
        try:
            url = serving.stdout.readline().split()[-1].decode()
            with httpx.Client(
                base_url=f"{url}/v1/store", headers=headers, trust_env=False, timeout=60
            ) as client:
                yield client
        finally:
            serving.terminate()


def test_the_stores_routes(http):
    def post(route, **fields):
        return http.post(route, json=fields).raise_for_status().json()

    post("write", scope="graph", key="link", value={"from": "Ana", "type": "leads", "to": "Ops"})
    post("write", scope="working", key="draft", value=1, session="one")
    post("write", scope="tasks", key="move", value={"title": "Move house", "status": "pending"})
    task = post("claim", key="move")
    assert post("read", scope="tasks", key="move") == task
    assert post("list", scope="tasks", status="in-progress") == [task]
    assert "Move house" in post("query", text="move house", scopes=["tasks"])["context"]
    assert [near["entity"] for near in post("neighbours", entity="Ana")] == ["Ops"]
    assert [step["key"] for step in post("paths", start="Ana", end="Ops")[0]] == ["link"]
    assert post("end-session", session="one") == 1
    assert post("import", entries=[task | {"key": "copy"}]) == 1
    assert post("delete", scope="tasks", key="copy") is True

    with http.stream("GET", "subscribe", params={"scope": "tasks"}) as stream:
        assert next(stream.iter_lines()).startswith("id:")
    refused = http.post("claim", json={"key": "move", "owner": "a-stranger"})
    assert (refused.status_code, list(refused.json())) == (403, ["error"])
    assert http.post("list", json={}, headers={"authorization": "Bearer no"}).status_code == 401


def test_the_synthesis_library(home):
    async def learn_and_ask():
        options = {"llm": ScriptedModel(), "store": home / "brain.db"}
        neuron = {"name": "decisions", "instructions": "Track decisions."}
        async with await Brain.create(
            prompt="Track decisions.", model="scripted", neurons=[neuron], **options
        ) as brain:
            await brain.inject({"text": "We chose SQLite."}, id="one", force_synthesis=True)
        async with await Brain.restore(home / "brain.db", llm=ScriptedModel()) as brain:
            return await brain.ask("Which database do we use?")

    answer = asyncio.run(learn_and_ask())
    assert answer.insight == "The whole answer."
    assert "SQLite" in answer.sources[0].insight
