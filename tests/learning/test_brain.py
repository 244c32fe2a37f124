"""`ask`, `consult`, `inspect`, `neurons` and `evolve`, from the shell and over MCP."""

import asyncio
import json
import sys

import pytest
from mcp import Client

from brain_inject.learning._gaps import gaps, note_gap
from brain_inject.mcp import make_server
from tests.learning.pupil import PNPM, PORT, YARN
from tests.rigs.messages_api import MessagesApi
from tests.rigs.scripted_model import call, design, shown, tool_results

SOURCES = "From:\n  learned/the-project-uses-pnpm.md"
MERGING = {"action": "merge", "targets": ["decisions", "pitfalls"], "guidance": "One will do."}


def ids(desk):
    return [neuron["id"] for neuron in json.loads(desk.run("neurons", "--json"))]


def over_mcp(desk, *calls):
    async def talk():
        async with Client(make_server(desk.project.user.home, desk.agent)) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return [(result.is_error, result.content[0].text) for result in asyncio.run(talk())]


def test_ask_streams_and_names_its_fragments(desk, model, capsys):
    async def answer(request):
        request.on_text("It is ")
        await asyncio.sleep(0.01)
        printed.append(capsys.readouterr().out)
        return "pnpm."

    printed = []
    desk.teach(PNPM)
    model.script("answer", answer)
    assert desk.run("ask", "which", "manager?") == f"pnpm.\n\n{SOURCES}\n2 calls, 30 tokens\n"
    assert printed == ["It is "]


def test_a_deep_ask_is_led_by_the_model(desk, model):
    desk.teach(PNPM)
    asking = call("query_neuron", neuron_id="decisions", question="Which?")
    model.script("ask_deep", [asking], "Surely pnpm.")
    assert desk.run("ask", "--deep", "Which?").startswith(f"Surely pnpm.\n\n{SOURCES}")


def test_an_answer_comes_as_json_too(desk, model):
    desk.teach(PNPM)
    model.script("answer", "pnpm.")
    reply = json.loads(desk.run("ask", "--json", "Which?").removesuffix("2 calls, 30 tokens\n"))
    assert (reply["text"], reply["fragments"]) == ("pnpm.", ["learned/the-project-uses-pnpm.md"])


def test_inspect_reads_the_neurons(desk, model):
    model.script("inspect", [call("list_neurons")], lambda r: tool_results(r)[0][1]["id"])
    assert desk.run("inspect", "Which is the second?").startswith("pitfalls\n")


def test_searches_that_found_nothing_reach_consult_and_evolve(desk, model):
    for number in [*range(5), 4]:
        note_gap(desk.agent, f"otter  {number} <private>salary</private>")
    assert gaps(desk.agent) == tuple(f"otter {number} [redacted]" for number in range(5))
    desk.run("evolve", "--dry-run")
    assert "otter 4" in shown(model.asked("evaluate")[0])["signals"][0]["description"]
    assert "otter 3" in desk.run("consult", "What is missing?")
    assert gaps(desk.agent) == ()
    assert "brain-inject evolve --dry-run" in desk.run("learn")


def test_evolve_acts_unless_it_is_a_dry_run(desk, model):
    desk.teach(PNPM, PORT)
    model.usual["evaluate"] = [call("decide", reasoning="They overlap.", decisions=[MERGING])]
    before = desk.on_disk
    assert "Would merge decisions pitfalls: One will do." in desk.run("evolve", "--dry-run")
    assert desk.on_disk == before
    assert "Did merge" in desk.run("evolve")
    assert (ids(desk), len(desk.fragments)) == (["both"], 2)


def test_neurons_are_added_paused_resumed_and_adjusted(desk, model):
    desk.run("neurons", "add", "Track the customers.", "--name", "customers")
    desk.run("neurons", "pause", "customers")
    assert "decisions (paused" in desk.run("neurons", "pause", "decisions")
    assert model.requests == []
    desk.teach(PNPM)
    assert (len(model.asked("observe")), desk.fragments) == (1, {})
    desk.run("neurons", "pause", "pitfalls")
    assert "no neuron is active" in desk.run("learn", status=1)
    desk.run("neurons", "resume", "customers")
    assert "Track it closely." in desk.run("neurons", "adjust", "customers", "Look closer.")
    desk.teach(PNPM)
    assert 'neuron: "customers"' in next(iter(desk.fragments.values()))
    assert "What is worth keeping" in model.asked("observe")[-1].system
    assert "The neurons are: decisions" in desk.run("neurons", "remove", "x", status=1)


def test_no_change_of_neurons_loses_or_doubles_a_fragment(desk, model):
    def both_halves(request):
        everything = [piece["id"] for piece in shown(request)["knowledge"]]
        return {"neurons": [design(name, item_ids=everything) for name in ("First", "Second")]}

    desk.teach(PNPM, PORT)
    names = list(desk.fragments)
    desk.run("neurons", "merge", "decisions", "pitfalls")
    assert "no run to undo" in desk.run("learn", "--undo", status=1)
    model.script("split", both_halves)
    assert "second (active, lessons: 0" in desk.run("neurons", "split", "both")
    assert list(desk.fragments) == names
    desk.run("neurons", "remove", "second")
    desk.teach(YARN)
    assert list(desk.fragments) == [names[0], "the-project-uses-yarn.md"]
    before = desk.fragments
    desk.run("neurons", "remove", "first")
    desk.run("neurons", "add", "Track anew.", "--name", "first")
    desk.run("learn")
    assert desk.fragments == before


def test_the_same_over_mcp(desk, model):
    desk.teach(PNPM)
    model.script("inspect", [call("list_neurons")], "Two.")
    model.script("evaluate", [call("decide", reasoning="Alike.", decisions=[MERGING])])
    asked, consulted, inspected, evolved, paused, misused = over_mcp(
        desk,
        *((name, {"question": "Which?"}) for name in ("ask", "consult", "inspect")),
        ("evolve", {}),
        ("neurons", {"action": "pause", "ids": ["pitfalls"]}),
        ("neurons", {"action": "split"}),
    )
    assert asked == (False, f"The whole answer.\n\n{SOURCES}")
    assert (consulted, inspected) == ((False, "The whole answer."), (False, "Two."))
    assert "Would merge" in evolved[1]
    assert "pitfalls (paused" in paused[1]
    assert (misused[0], "name one neuron" in misused[1]) == (True, True)


def test_with_no_model_each_says_how_to_configure_one(desk):
    desk.project.user.configure()
    how = f'learn_model = "claude-code" in {desk.project.user.home.settings}'
    for command in ("learn", "ask x", "consult x", "inspect x", "evolve", "neurons split x"):
        assert how in desk.run(*command.split(), status=1)
    assert how in desk.run("neurons")
    calls = [("ask", {"question": "x"}), ("evolve", {}), ("neurons", {})]
    assert all(how in text for _, text in over_mcp(desk, *calls))
    assert not (desk.agent.brain / "learning").exists()


def test_without_the_extra_it_says_how_to_install_it(desk, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("brain_inject.synthesis")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "jsonschema", None)
    assert 'pip install ".[synthesis]"' in desk.run("learn", status=1)


def test_a_repository_cannot_choose_the_model_or_turn_learning_on(desk):
    for setting in ({"learn_model": "x"}, {"learn_url": "http://x"}, {"learn_in_background": True}):
        desk.project.configure(**setting)
        assert "only in your user settings" in desk.run("status", status=1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("anthropic:x", "ANTHROPIC_API_KEY"), ("x", "Unknown model"), ("claude-code", "PATH")],
)
def test_a_model_that_cannot_be_used_is_one_line(desk, monkeypatch, name, cause):
    monkeypatch.setenv("PATH", str(desk.root))
    desk.project.user.configure(learn_model=name)
    desk.talk(PNPM.said)
    error = desk.run("learn", status=1).splitlines()[-1]
    assert error.startswith(f"error: the model {name} cannot be used: ")
    assert cause in error


def test_a_providers_model_is_called_over_http(desk, monkeypatch):
    desk.project.user.configure(learn_model="anthropic:claude-sonnet-5-5")
    desk.talk("Hello!")
    with MessagesApi() as api:
        api.otherwise = '{"observations": []}'
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        assert "Read 1 of 1 new passage (2 calls, 40 tokens)" in desk.run("learn")
    assert "Hello!" in api.requests[0].text
