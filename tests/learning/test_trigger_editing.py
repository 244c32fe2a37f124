"""A person's own changes to a note's triggers, and the triggers that a moment offers."""

from pathlib import Path

import pytest

from brain_inject.bank.forget import forgotten
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Settings
from brain_inject.errors import UsageError
from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.learning.logged_moments import calls_of, offered_triggers
from brain_inject.learning.trigger_editing import set_triggers, typed_triggers
from brain_inject.protocol.conversation import AgentCall, Conversation
from brain_inject.recall.decision import build_decision
from brain_inject.recall.pipeline import RecallResult
from brain_inject.system.home import Home
from fragments_indexer import Triggers
from tests.rigs.user import write_files

BODY = "# Title\n\nText.\n"
NEW = Triggers(commands=("make",), paths=("b/**",))


@pytest.fixture
def agent(home):
    return Registry(Home.find()).register(home / "project")


def choose(agent, address, wanted):
    set_triggers(agent, address, TriggerBook(agent).in_force()[address], wanted)
    assert TriggerBook(agent).in_force()[address].fields == wanted.fields


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '---\ncommands: ["make"]\npaths: ["b/**"]\n---\n'),
        (
            "---\ntags: [x]\nglobs:\n- a/*\n# Why\ncommands: make\nalwaysApply: true\n---\n",
            '---\ntags: [x]\n# Why\ncommands: make\npaths: ["b/**"]\n---\n',
        ),
        (
            "---\r\nWhen: >\r\n  a\r\n  b: c\r\nx:\r\n  paths: y\r\ncommands: []\r\n---\r\n",
            '---\r\nx:\r\n  paths: y\r\ncommands: ["make"]\r\npaths: ["b/**"]\r\n---\r\n',
        ),
        (
            '+++\npaths = [\n  "a",\n]\ncommands = ["make"]\n[extra]\npaths = 1\n+++\n',
            '+++\npaths = ["b/**"]\ncommands = ["make"]\n[extra]\npaths = 1\n+++\n',
        ),
    ],
    ids=["none", "other spellings", "CRLF and nesting", "TOML"],
)
def test_only_the_changed_keys_of_a_file_are_rewritten(agent, before, after):
    body = BODY.replace("\n", "\r\n") if "\r" in before else BODY
    write_files(agent.fragments, {"a.md": before + body})
    choose(agent, "a.md", NEW)
    assert (agent.fragments / "a.md").read_bytes().decode() == after + body


def test_a_kept_trigger_that_is_taken_out_stays_out(agent):
    write_files(agent.fragments, {"a.md": BODY})
    TriggerBook(agent).keep({"a.md": {"commands": ["make"], "errors": ["no rule to make"]}})
    choose(agent, "a.md", Triggers(commands=("make",)))
    choose(agent, "a.md", Triggers())
    assert TriggerBook(agent).lacking() == []


def test_a_change_made_meanwhile_is_kept(agent):
    write_files(agent.fragments, {"a.md": f"---\nkind: rule\ncommands: [a, theirs]\n---\n{BODY}"})
    set_triggers(agent, "a.md", Triggers(commands=("a",)), Triggers(commands=("mine",)))
    assert TriggerBook(agent).in_force()["a.md"] == Triggers("rule", commands=("mine", "theirs"))


def test_keys_and_comments_that_are_not_ours_are_never_lost(agent):
    others = '$schema: a\n"@id": b\nog/title: c\n'
    text = f"---\ntags: [x]\ncommands:\n  # Why\n  - a  # production only\n{others}---\n{BODY}"
    toml = '[extra] # theme\npaths = 1\nsummary = """\ncommands = we deploy\n"""\n'
    write_files(agent.fragments, {"a.md": text, "b.md": f"+++\n{toml}+++\n{BODY}"})
    choose(agent, "a.md", NEW)
    choose(agent, "b.md", NEW)
    assert f"  # Why\n{others}" in (agent.fragments / "a.md").read_text()
    assert toml in (agent.fragments / "b.md").read_text()
    assert [Path(each.file).read_text() for each in forgotten(agent)] == [text]


def test_broken_triggers_can_be_mended_and_the_last_leaves_no_fence(agent):
    write_files(agent.fragments, {"a.md": f"---\nhold: true\n---\n{BODY}"})
    set_triggers(agent, "a.md", typed_triggers(agent, {"hold": True}, check=False), Triggers())
    assert (agent.fragments / "a.md").read_text() == BODY


def test_a_collections_file_is_never_written(project):
    text = f"---\nkind: rule\n---\n{BODY}"
    write_files(project.root, {"docs/a.md": text})
    project.run("collection", "add", "docs")
    choose(project.agent, "docs:a.md", Triggers("rule", commands=("make",)))
    with pytest.raises(UsageError, match=r"`kind` of docs:a\.md cannot be changed"):
        choose(project.agent, "docs:a.md", NEW)
    assert (project.root / "docs/a.md").read_text() == text
    write_files(project.root, {"docs/a.md": "# Another title\n\nOther words.\n"})
    book = TriggerBook(project.agent)
    assert (book.in_force()["docs:a.md"].commands, book.outdated()) == (("make",), [])


def test_what_cannot_be_set_is_refused(agent):
    write_files(agent.fragments, {"a.md": (text := f"---\ntype: feedback\n---\n{BODY}")})
    with pytest.raises(UsageError, match="would not read as you have chosen"):
        choose(agent, "a.md", NEW)
    with pytest.raises(UsageError, match="`hold` does nothing without `commands`"):
        typed_triggers(agent, {"hold": True})
    assert (agent.fragments / "a.md").read_text() == text


def logged(prompt, *calls):
    conversation, result = Conversation(prompt, calls=calls), RecallResult("", ())
    return build_decision(conversation, Settings(), result, harness="", session="", seconds=0)


def test_the_log_gives_each_call_its_own_output():
    calls = {
        AgentCall("command", "make", "built"),
        AgentCall("command", "make test", "", failed=True),
        AgentCall("edit", "a.py", "not found", failed=True),
        AgentCall("command", "make docs", "no sphinx", failed=True),
    }
    assert set(calls_of(logged("Go", *calls))) == calls


@pytest.mark.parametrize(
    ("call", "offers"),
    [
        (AgentCall("command", "cd web && CI=1 sudo npm run build | tail -3"), ["npm run build"]),
        (AgentCall("command", "uv run pytest tests/a.py"), ["pytest"]),
        (AgentCall("command", "cat a.md"), []),
        (
            AgentCall("command", "./x", "Error: /tmp/a1 has no valid lock", True),
            ["has no valid lock", "x"],
        ),
        (AgentCall("edit", "app/[id]/a.tsx"), ["app/?id?/a.tsx", "app/?id?/**"]),
        (AgentCall("task", "Scan the history for secrets"), ["Scan the history for secrets"]),
        (AgentCall("read", "/etc/hosts"), []),
    ],
)
def test_a_call_offers_triggers_that_would_fit_it_again(call, offers):
    assert [value for _, value in offered_triggers(logged("Go", call))] == offers


def test_a_prompt_offers_itself_unless_it_held_a_secret():
    assert offered_triggers(logged("add a package")) == [("when", "add a package")]
    assert offered_triggers(logged("use <private>hunter2</private>")) == []
