"""`ask`, `consult`, `inspect`, `neurons` and `evolve`, from the shell and over MCP."""

import json

import pytest

from brain_inject.learning.gaps import gaps, note_gap
from tests.learning.known_facts import PNPM, PORT, YARN
from tests.rigs.messages_api import MessagesApi
from tests.rigs.scripted_model import call, design, shown, tool_results

SOURCES = "From:\n  learned/the-project-uses-pnpm.md"
MERGING = {"action": "merge", "targets": ["decisions", "pitfalls"], "guidance": "One will do."}


def ids(learner):
    return [neuron["id"] for neuron in json.loads(learner.run("neurons", "--json"))]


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
    assert "customers" not in model.asked("observe")[0].system
    assert "Track how things are to be done" not in model.asked("observe")[0].system
    learner.run("learn", "--undo")
    learner.run("neurons", "pause", "pitfalls")
    assert "no neuron is active" in learner.run("learn", status=1)
    learner.run("neurons", "resume", "customers")
    assert "Track it closely." in learner.run("neurons", "adjust", "customers", "Look closer.")
    learner.teach(PNPM)
    assert 'neuron: "customers"' in next(iter(learner.fragments.values()))
    assert "nobody has to correct it twice" in model.asked("observe")[-1].system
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
    asked, consulted, inspected, evolved, paused, misused = learner.over_mcp(
        *((name, {"question": "Which?"}) for name in ("ask", "consult", "inspect")),
        ("evolve", {}),
        ("neurons", {"action": "pause", "ids": ["pitfalls"]}),
        ("neurons", {"action": "split"}),
    )
    assert (PNPM.text in asked[1], asked[1].endswith(SOURCES)) == (True, True)
    assert (PNPM.text in consulted[1], inspected) == (True, (False, "Two."))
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
    assert all(how in text for _, text in learner.over_mcp(*calls))
    assert not (learner.agent.paths.learning).exists()


def test_the_overview_is_paid_for_only_when_it_is_consulted_and_has_changed(learner, model):
    learner.teach(PNPM)
    assert "understand_text" not in model.purposes
    for _ in range(2):
        assert PNPM.text in learner.run("consult", "What is known?")
    assert model.purposes.count("understand_text") == 1
    learner.teach(PORT)
    assert PORT.text in learner.run("consult", "What is known?")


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
        assert "Read 1 of 1 new passage (1 call, 20 tokens)" in learner.run("learn")
    assert "Hello!" in api.requests[0].text
