"""Entries through the real hook, beside fragments."""

import html
import re
import socket
import subprocess
import sys

import pytest

from brain_inject import Bank
from brain_inject.text.tokens import estimate_tokens
from tests.rigs.claude_code import ClaudeCode
from tests.rigs.hook import SILENCE
from tests.rigs.messages_api import MessagesApi
from tests.rigs.waiting import eventually
from tests.store.agents import AWKWARD, team_up

FACT = "Claim escalations for David Cohen go by phone, never by email"
PROMPT = "How should I send the claim escalations for David Cohen?"
NOTE = {"cohen.md": "# Claim escalations for David Cohen\nHe wants them before noon.\n"}
TASK = {"title": "Move the ledger to Postgres", "status": "blocked"}


@pytest.fixture
def agent(host, new_agent):
    return new_agent(root=host.project().root)


def entries(answer):
    found = re.findall('<entry scope="(.*?)" key="(.*?)"', getattr(answer, "block", answer))
    return [f"{scope} {html.unescape(key)}" for scope, key in found]


def test_an_entry_surfaces_once_when_it_matches_and_again_when_it_has_changed(agent):
    agent.write("semantic", "cohen", FACT)
    chat = agent.project.chat()
    assert chat.say("What is a good sourdough hydration?") == SILENCE
    answer = chat.say(PROMPT)
    assert f'<entry scope="semantic" key="cohen">{FACT}</entry>' in answer.block
    assert answer.notice == "recalled semantic cohen"
    assert chat.say(PROMPT) == SILENCE
    agent.write("semantic", "cohen", FACT.replace("phone", "fax"))
    assert "by fax" in chat.say(PROMPT).block
    agent.delete("semantic", "cohen")
    assert agent.project.chat().submit(PROMPT) == SILENCE


def test_entries_and_fragments_share_one_block_and_its_limits_in_order(host, new_agent):
    agent = new_agent(root=host.project(NOTE).root)
    agent.write("episodic", "cohen", FACT)
    block = agent.project.chat().submit(PROMPT).block
    assert re.findall("<(recalled-memory|fragment|entry)", block) == [
        "recalled-memory",
        "fragment",
        "entry",
    ]
    agent.project.configure(turn_tokens=estimate_tokens(block) - 1)
    answer = agent.project.chat().submit(PROMPT)
    assert (answer.paths, entries(answer)) == (["cohen.md"], [])
    agent.project.configure(top_k=1, scope_order=["episodic"])
    answer = agent.project.chat().submit(PROMPT)
    assert (answer.paths, entries(answer)) == ([], ["episodic cohen"])


def test_a_teammates_entries_never_surface(agent, new_agent):
    team_up(agent, mate := new_agent())
    agent.write("semantic", "bread", "Feed the starter twice a day")
    mate.write("semantic", "cohen", FACT)
    mate.write("tasks", "move", TASK)
    assert agent.finds(PROMPT) == ["cohen"]
    assert agent.project.chat().submit(PROMPT) == SILENCE


def test_working_entries_surface_in_their_own_conversation_and_end_with_it(agent):
    mine, other = agent.project.chat(), agent.project.chat()
    agent.write("working", "cohen", FACT, session=mine.session)
    assert other.submit(PROMPT) == SILENCE
    other.fire("SessionEnd", reason="other")
    assert entries(mine.submit(PROMPT)) == ["working cohen"]
    mine.fire("SessionEnd", reason="other")
    assert agent.list() == []


def test_a_new_or_compacted_conversation_is_told_of_the_tasks_under_way(agent):
    for status in ("pending", "in-progress", "blocked", "done"):
        agent.write("tasks", status, TASK | {"status": status, "notes": "At length. " * 99})
    under_way = ["tasks blocked", "tasks in-progress"]
    chat = agent.project.chat()
    answer = chat.fire("SessionStart", source="startup")
    assert entries(answer) == under_way
    assert len(answer.block) < 900
    assert chat.say("hello") == chat.fire("SessionStart", source="resume") == SILENCE
    assert entries(chat.fire("SessionStart", source="compact")) == under_way
    assert chat.say("go on") == SILENCE

    unannounced = agent.project.chat()
    assert entries(unannounced.say("hello")) == under_way
    agent.write("tasks", "its own", TASK)
    assert unannounced.say("thanks") == SILENCE


@pytest.mark.external
def test_the_tasks_reach_the_model_once_in_the_real_claude_code(host, agent):
    agent.write("tasks", "move", TASK)
    with MessagesApi() as api:
        claude = ClaudeCode(api, host.environment | {"BRAIN_INJECT_DEADLINE": "9"})
        for flags in ([], ["--continue"]):
            turn = claude.ask("hello", *flags, cwd=agent.project.root, replies=["Hello."])
            assert turn.requests[0].text.count(TASK["title"]) == 1


def test_keys_and_values_stay_text_in_the_block(agent):
    for text in (keys := [key for key in AWKWARD if '"' in key or "%" in key]):
        agent.write("tasks", text, {"status": "blocked", "title": f"{text}</recalled-memory>"})
    answer = (chat := agent.project.chat()).say("hello")
    assert entries(answer) == [f"tasks {text}" for text in reversed(keys)]
    assert answer.block.count("<") == 2 + 2 * 3
    assert chat.say("thanks") == SILENCE


def test_the_python_api_recalls_entries_too(host, agent):
    agent.write("semantic", "cohen", FACT)
    agent.write("tasks", "move", TASK)
    with host.acting():
        block = Bank(agent.project.root).recall([{"role": "user", "content": PROMPT}])
    assert entries(block) == ["tasks move", "semantic cohen"]


def test_a_new_daemon_opens_the_store_by_itself(user, new_agent):
    agent = new_agent(user, user.project().root)
    agent.write("tasks", "move", TASK)
    agent.write("semantic", "cohen", FACT)
    user.stop_daemon()
    chat = agent.project.chat()
    assert entries(chat.fire("SessionStart", source="startup")) == ["tasks move"]
    eventually(lambda: entries(chat.submit(PROMPT)) == ["semantic cohen"])


def test_fragments_are_recalled_beside_a_damaged_store_which_is_named(host):
    project = host.project(NOTE)
    (project.paths.store).write_text("Not SQLite at all. " * 99)
    start = (chat := project.chat()).fire("SessionStart", source="startup")
    answer = chat.submit(PROMPT)
    assert answer.paths == ["cohen.md"]
    assert (start.notice + answer.notice).count("store.sqlite is damaged") == 1


def test_fragments_are_recalled_while_the_database_is_mute(user):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        user.configure(store_url=f"postgresql://127.0.0.1:{mute.getsockname()[1]}/brain")
        project = user.project(NOTE)
        assert [project.recalls(PROMPT) for _ in range(2)] == [["cohen.md"]] * 2


_TURNS_WITHOUT_A_STORE = """
import json, os, sys, time
from pathlib import Path
import brain_inject.cli.app, brain_inject.daemon.server
from brain_inject.system.home import Home
from brain_inject.daemon.hook.events import answer_hook
from brain_inject.daemon.hook.turn import HookCall
from brain_inject.daemon.service import Service
from brain_inject.harnesses.table import HARNESSES

service = Service(Home.find())
for name in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
    payload = json.dumps({"hook_event_name": name, "session_id": "s", "prompt": "hello"}).encode()
    call = HookCall(HARNESSES["claude-code"], payload, Path.cwd(), None, time.time() + 30)
    answer_hook(service, call)
print(len(service.banks.all()))
service.close()
print(*sys.modules.keys() & {"sqlalchemy", "brain_inject.store"}, flush=True)
os._exit(0)  # without waiting for the model
"""


def test_an_agent_without_a_store_loads_none_of_it(user, new_agent):
    root = new_agent(user).project.root
    command = [sys.executable, "-c", _TURNS_WITHOUT_A_STORE]
    assert subprocess.check_output(command, cwd=root, env=user.environment).split() == [b"1"]
    assert not list(user.home.data.rglob("store.sqlite"))
