"""What the person is asked before anything is sent."""

import io
import os

import pytest

from brain_inject.bank.settings import user_settings
from brain_inject.cli import consent
from tests.learning.known_facts import PNPM
from tests.rigs.notes import NOTES

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def at_terminal(learner, monkeypatch):
    """Have a Claude Code that is logged in, and give a function that types the answers."""
    (program := learner.root / "claude").write_text("#!/bin/sh\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{learner.root}{os.pathsep}{os.environ['PATH']}")

    def answer(keys):
        monkeypatch.setattr(consent, "can_ask", lambda: True)
        monkeypatch.setattr("sys.stdin", io.StringIO(keys))

    return answer


def refuse_and_fail(learner):
    chat = learner.talk()
    chat.prompt("Go.")
    chat.refuse("npm install zebra", PNPM.said)
    chat.run("make zebra", error="error: no such zebra")
    chat.run("make zebra --all")


def test_the_first_run_says_what_it_sends_asks_once_and_keeps_the_settings(
    learner, model, at_terminal
):
    home = learner.project.user.home
    home.settings.write_text('# Mine.\ntop_k = 2\n[[teams]]\nname = "a"\nagents = []\n')
    learner.talk(PNPM.said)
    assert "on a terminal" in learner.run("learn", status=1)

    at_terminal("n\n")
    said = learner.run("learn")
    for part in (
        "1 conversation",
        "3 lines of each error",
        "under its login",
        "roughly 7,000 tokens",
    ):
        assert part in said
    assert (model.requests, user_settings(home).learn_model) == ([], None)

    at_terminal("y\n")
    assert "1 new" in learner.run("learn")
    assert "Go on?" not in learner.teach(PNPM)
    settings = user_settings(home)
    assert (settings.learn_model, settings.top_k, len(settings.teams)) == ("claude-code", 2, 1)
    assert home.settings.read_text().startswith("# Mine.")


@pytest.mark.parametrize("answer", ["y", "n"])
def test_background_learning_sends_no_command_until_the_person_agrees(
    learner, model, at_terminal, answer
):
    learner.project.user.configure(learn_model="scripted", learn_in_background=True)
    refuse_and_fail(learner)
    learner.run("learn", "--background")
    assert "sends none until you agree" in learner.run("learn")
    assert ("zebra" in str(model.requests), len(learner.fragments)) == (False, 1)

    at_terminal(f"{answer}\n")
    assert "Send the commands and errors too" in learner.run("learn")
    assert ("no such zebra" in str(model.requests)) == (answer == "y")
    assert "Send the commands" not in learner.run("learn")


def test_whoever_learns_in_the_background_hears_of_the_question_once(user):
    user.configure(learn_model="scripted", learn_in_background=True)
    project = user.project(NOTES)
    assert "until you are asked" in project.run("doctor").stdout
    notices = [project.chat().submit("Hello.").notice for _ in range(2)]
    assert ["brain-inject learn" in each for each in notices] == [True, False]


def test_a_yes_to_sending_notes_is_no_leave_to_send_conversations(learner, model, at_terminal):
    learner.project.user.configure()
    learner.project.write({"a.md": "A note."})
    learner.talk(PNPM.said)
    model.script("triggers", {"notes": [{"address": "a.md"}]})
    at_terminal("y\nn\n")
    assert "Wrote triggers for 1 note" in learner.run("triggers")
    assert "Nothing was sent" in learner.run("learn")
    assert model.asked("observe") == []
