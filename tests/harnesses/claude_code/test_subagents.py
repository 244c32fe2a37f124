"""A subagent has a context of its own, and gets recall for its task."""

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.rules import ERROR, PNPM, PORT, RULES


@pytest.fixture
def chat(shared_user):
    return shared_user.project(NOTES | RULES).chat()


def start(subagent):
    return subagent.fire("SubagentStart").paths


def finish(chat, call, result):
    chat.fire_all("PostToolUse", **call, tool_response=result)
    chat.fire_all("PostToolBatch", tool_calls=[call | {"tool_response": str(result)}])


def test_neither_context_counts_for_the_other(chat):
    assert chat.say(ABOUT[INVOICES]).paths == [INVOICES]
    chat.delegate(ABOUT[INVOICES])
    subagent = chat.subagent()
    assert start(subagent) == [INVOICES]
    assert chat.project.json("log")[-1]["moment"] == "task"
    subagent.transcript.prompt(ABOUT[INVOICES])

    assert chat.run("npm install x").paths == [PNPM]
    assert subagent.run("npm install x").paths == [PNPM]
    assert subagent.run("./start", ERROR, failed=True).paths == [PORT]
    assert subagent.run("./start", ERROR, failed=True) == SILENCE
    assert chat.run("./start", ERROR, failed=True).paths == [PORT]


def test_parallel_subagents_of_different_kinds_get_their_own_tasks(chat):
    chat.delegate(ABOUT[INVOICES], "Plan")
    chat.delegate(ABOUT[CERTIFICATE], "Explore")
    assert start(chat.subagent("Explore")) == [CERTIFICATE]
    assert start(chat.subagent("Plan")) == [INVOICES]


def test_so_do_those_whose_calls_have_named_them(chat):
    chat.delegate(ABOUT[INVOICES])
    call, second = chat.delegate(ABOUT[CERTIFICATE]), chat.subagent()
    finish(chat, call, {"status": "async_launched", "agentId": second.fields["agent_id"]})
    assert start(second) == [CERTIFICATE]
    assert start(chat.subagent()) == [INVOICES]


def test_a_wrong_guess_is_mended_at_the_first_tool_call(chat):
    chat.delegate(ABOUT[INVOICES])
    chat.delegate(ABOUT[CERTIFICATE])
    subagent = chat.subagent()
    assert start(subagent) == [INVOICES]
    subagent.transcript.prompt(ABOUT[CERTIFICATE])
    assert subagent.run("ls").paths == [CERTIFICATE]


def test_a_task_whose_subagent_never_started_goes_to_no_other(chat):
    finish(chat, chat.delegate(ABOUT[INVOICES]), "There is no such agent type.")
    assert start(chat.subagent()) == []
    chat.delegate(ABOUT[INVOICES])
    chat.say("I interrupted that.")
    assert start(chat.subagent()) == []


def test_a_subagent_that_resumes_leaves_a_new_task_alone(chat):
    chat.delegate(ABOUT[INVOICES])
    start(old := chat.subagent())
    chat.delegate(ABOUT[CERTIFICATE])
    assert start(old) == []
    assert start(chat.subagent()) == [CERTIFICATE]
