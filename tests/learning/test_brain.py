"""`ask`, `consult`, `inspect`, `neurons` and `evolve`, from the shell and over MCP."""

import asyncio
import json
import sys

import pytest
from mcp import Client

from brain_inject.learning.gaps import gaps, note_gap
from brain_inject.mcp.server import make_server
from tests.learning.known_facts import PNPM, PORT, YARN
from tests.rigs.messages_api import MessagesApi
from tests.rigs.scripted_model import call, design, shown, tool_results

SOURCES = "From:\n  learned/the-project-uses-pnpm.md"
MERGING = {"action": "merge", "targets": ["decisions", "pitfalls"], "guidance": "One will do."}


def ids(learner):
    return [neuron["id"] for neuron in json.loads(learner.run("neurons", "--json"))]


def over_mcp(learner, *calls):
    async def talk():
        async with Client(make_server(learner.project.user.home, learner.agent)) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return [(result.is_error, result.content[0].text) for result in asyncio.run(talk())]


def test_ask_streams_and_names_its_fragments(learner, model, capsys):
    async def answer(request):
        request.on_text("It is ")
        await asyncio.sleep(0.01)
        printed.append(capsys.readouterr().out)
        return "pnpm."

    printed = []
    learner.teach(PNPM)
    model.script("answer", answer)
    assert learner.run("ask", "which", "manager?") == f"pnpm.\n\n{SOURCES}\n2 calls, 30 tokens\n"
    assert printed == ["It is "]


def test_a_deep_ask_is_led_by_the_model(learner, model):
    learner.teach(PNPM)
    asking = call("query_neuron", neuron_id="decisions", question="Which?")
    model.script("ask_deep", [asking], "Surely pnpm.")
    assert learner.run("ask", "--deep", "Which?").startswith(f"Surely pnpm.\n\n{SOURCES}")


def test_an_answer_comes_as_json_too(learner, model):
    learner.teach(PNPM)
    model.script("answer", "pnpm.")
    reply = json.loads(learner.run("ask", "--json", "Which?").removesuffix("2 calls, 30 tokens\n"))
    assert (reply["text"], reply["fragments"]) == ("pnpm.", ["learned/the-project-uses-pnpm.md"])


def test_inspect_reads_the_neurons(learner, model):
    model.script("inspect", [call("list_neurons")], lambda r: tool_results(r)[0][1]["id"])
    assert learner.run("inspect", "Which is the second?").startswith("pitfalls\n")


def test_searches_that_found_nothing_reach_consult_and_evolve(learner, model):
    for number in [*range(5), 4]:
        note_gap(learner.agent, f"otter  {number} <private>salary</private>")
    assert gaps(learner.agent) == tuple(f"otter {number} [redacted]" for number in range(5))
    learner.run("evolve", "--dry-run")
    assert "otter 4" in shown(model.asked("evaluate")[0])["signals"][0]["description"]
    assert "otter 3" in learner.run("consult", "What is missing?")
    assert gaps(learner.agent) == ()
    assert "brain-inject evolve --dry-run" in learner.run("learn")


def test_evolve_acts_unless_it_is_a_dry_run(learner, model):
    learner.teach(PNPM, PORT)
    model.usual["evaluate"] = [call("decide", reasoning="They overlap.", decisions=[MERGING])]
    before = learner.on_disk
    assert "Would merge decisions pitfalls: One will do." in learner.run("evolve", "--dry-run")
    assert learner.on_disk == before
    assert "Did merge" in learner.run("evolve")
    assert (ids(learner), len(learner.fragments)) == (["both"], 2)


def test_neurons_are_added_paused_resumed_and_adjusted(learner, model):
    learner.run("neurons", "add", "Track the customers.", "--name", "customers")
    learner.run("neurons", "pause", "customers")
    assert "decisions (paused" in learner.run("neurons", "pause", "decisions")
    assert model.requests == []
    learner.teach(PNPM)
    assert (len(model.asked("observe")), learner.fragments) == (1, {})
    learner.run("neurons", "pause", "pitfalls")
    assert "no neuron is active" in learner.run("learn", status=1)
    learner.run("neurons", "resume", "customers")
    assert "Track it closely." in learner.run("neurons", "adjust", "customers", "Look closer.")
    learner.teach(PNPM)
    assert 'neuron: "customers"' in next(iter(learner.fragments.values()))
    assert "What is worth keeping" in model.asked("observe")[-1].system
    assert "The neurons are: decisions" in learner.run("neurons", "remove", "x", status=1)


def test_no_change_of_neurons_loses_or_doubles_a_fragment(learner, model):
    def both_halves(request):
        everything = [piece["id"] for piece in shown(request)["knowledge"]]
        return {"neurons": [design(name, item_ids=everything) for name in ("First", "Second")]}

    learner.teach(PNPM, PORT)
    names = list(learner.fragments)
    learner.run("neurons", "merge", "decisions", "pitfalls")
    assert "no run to undo" in learner.run("learn", "--undo", status=1)
    model.script("split", both_halves)
    assert "second (active, lessons: 0" in learner.run("neurons", "split", "both")
    assert list(learner.fragments) == names
    learner.run("neurons", "remove", "second")
    learner.teach(YARN)
    assert list(learner.fragments) == [names[0], "the-project-uses-yarn.md"]
    before = learner.fragments
    learner.run("neurons", "remove", "first")
    learner.run("neurons", "add", "Track anew.", "--name", "first")
    learner.run("learn")
    assert learner.fragments == before


def test_the_same_over_mcp(learner, model):
    learner.teach(PNPM)
    model.script("inspect", [call("list_neurons")], "Two.")
    model.script("evaluate", [call("decide", reasoning="Alike.", decisions=[MERGING])])
    asked, consulted, inspected, evolved, paused, misused = over_mcp(
        learner,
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


def test_with_no_model_each_says_how_to_configure_one(learner):
    learner.project.user.configure()
    how = f'learn_model = "claude-code" in {learner.project.user.home.settings}'
    for command in ("learn", "ask x", "consult x", "inspect x", "evolve", "neurons split x"):
        assert how in learner.run(*command.split(), status=1)
    assert how in learner.run("neurons")
    calls = [("ask", {"question": "x"}), ("evolve", {}), ("neurons", {})]
    assert all(how in text for _, text in over_mcp(learner, *calls))
    assert not (learner.agent.paths.learning).exists()


def test_without_the_extra_it_says_how_to_install_it(learner, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("brain_inject.synthesis")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "jsonschema", None)
    assert 'pip install ".[synthesis]"' in learner.run("learn", status=1)


def test_a_repository_cannot_choose_the_model_or_turn_learning_on(learner):
    for setting in ({"learn_model": "x"}, {"learn_url": "http://x"}, {"learn_in_background": True}):
        learner.project.configure(**setting)
        assert "only in your user settings" in learner.run("status", status=1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("anthropic:x", "ANTHROPIC_API_KEY"), ("x", "Unknown model"), ("claude-code", "PATH")],
)
def test_a_model_that_cannot_be_used_is_one_line(learner, monkeypatch, name, cause):
    monkeypatch.setenv("PATH", str(learner.root))
    learner.project.user.configure(learn_model=name)
    learner.talk(PNPM.said)
    error = learner.run("learn", status=1).splitlines()[-1]
    assert error.startswith(f"error: the model {name} cannot be used: ")
    assert cause in error


def test_a_providers_model_is_called_over_http(learner, monkeypatch):
    learner.project.user.configure(learn_model="anthropic:claude-sonnet-5-5")
    learner.talk("Hello!")
    with MessagesApi() as api:
        api.otherwise = '{"observations": []}'
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        assert "Read 1 of 1 new passage (2 calls, 40 tokens)" in learner.run("learn")
    assert "Hello!" in api.requests[0].text
