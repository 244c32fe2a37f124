"""`brain_inject.Bank`."""

import datetime as dt
import math
import re
from types import SimpleNamespace

import pytest

from brain_inject import Bank, NoBankError, UsageError
from tests.rigs.installation import CHECKOUT
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES, UNRELATED
from tests.rigs.waiting import eventually


@pytest.fixture
def bank(project):
    with project.user.acting():
        return Bank(project.root)


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def recalled(bank, *messages):
    return re.findall('<fragment path="(.*?)"', bank.recall(messages))


def test_the_examples_in_the_docs(shared_user, monkeypatch, capsys):
    examples = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.DOTALL
    )
    monkeypatch.chdir(shared_user.project().root)
    with shared_user.acting():
        exec("\n".join(examples), {})
    assert " pitfalls/staging-deploys-hang" in capsys.readouterr().out


def test_a_folder_without_a_bank(tmp_path):
    with pytest.raises(NoBankError, match="brain-inject init"):
        Bank(tmp_path)


def test_what_is_remembered_is_found_at_once(bank, project):
    file = bank.remember("Otters hold hands.", bucket="zoo", tags="mammal")
    assert file == project.fragments / "zoo" / "otters-hold-hands.md"
    (hit,) = bank.search("otters", tags=["mammal"], since=dt.datetime(2020, 1, 1, tzinfo=dt.UTC))
    assert (hit.address, hit.text) == ("zoo/otters-hold-hands.md", "Otters hold hands.")
    assert (hit.tags, type(hit.date)) == (("mammal",), dt.date)


@pytest.mark.parametrize("options", [{"tiers": ["old"]}, {"limit": 0}, {"mode": "fuzzy"}])
def test_a_wrong_argument_is_a_usage_error(bank, options):
    with pytest.raises(UsageError):
        bank.search("x", **options)


def test_recall_gives_the_block_that_the_hook_gives(bank, project):
    block = bank.recall([user(ABOUT[INVOICES])])
    assert block == project.chat().submit(ABOUT[INVOICES]).block != ""
    assert bank.recall([user(UNRELATED)]) == bank.recall([]) == ""


def test_replies_are_cues_but_system_prompts_and_tool_results_are_not(bank):
    reply = SimpleNamespace(type="text", text=ABOUT[CERTIFICATE])
    asked, go_on = user("The site is down."), user([{"type": "input_text", "text": "ok go on"}])
    assert recalled(bank, asked, assistant([reply]), go_on) == [CERTIFICATE]
    others = [
        {"role": "system", "content": ABOUT[CERTIFICATE]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": ABOUT[CERTIFICATE]},
        user([{"type": "tool_result", "content": ABOUT[CERTIFICATE]}, {"type": "image"}]),
    ]
    assert recalled(bank, *others, user(UNRELATED + "\ud800")) == []


@pytest.mark.parametrize("role", ["system", "user"])
def test_a_block_that_is_kept_is_not_repeated(bank, role):
    asked = user(ABOUT[INVOICES])
    block = {"role": role, "content": bank.recall([asked])}
    assert recalled(bank, asked, block, assistant("Yes."), asked) == []
    assert recalled(bank, asked, assistant("Yes."), asked) == [INVOICES]


@pytest.mark.parametrize("messages", ["hello", [{"content": "x"}], [user(5)]])
def test_a_malformed_message_is_named(bank, messages):
    with pytest.raises(UsageError, match="message 0"):
        bank.recall(messages)


def test_a_failure_is_logged_and_the_prompt_goes_on(bank, project, caplog):
    project.configure(top_kay=1)
    assert bank.recall([user(ABOUT[INVOICES])]) == ""
    assert "no setting `top_kay`" in caplog.text


def test_recall_keeps_to_its_timeout_and_wakes_the_daemon(user, caplog, monkeypatch):
    project = user.cold_project(NOTES)
    messages = [{"role": "user", "content": ABOUT[INVOICES]}]
    monkeypatch.setenv("BRAIN_INJECT_DEADLINE", "0.002")
    bank = Bank(project.root)
    assert bank.recall(messages, timeout=0.001) == bank.recall(messages) == ""
    assert re.findall("no answer in (.*) s", caplog.text) == ["0.001", "0.002"]
    assert INVOICES in bank.recall(messages, timeout=math.inf)
    eventually(lambda: len(project.json("log")) == 3)
    assert sorted(turn["outcome"] for turn in project.json("log")) == ["late", "late", "spoke"]


def test_a_deadline_that_is_no_number_is_named_and_the_prompt_goes_on(project, caplog, monkeypatch):
    monkeypatch.setitem(project.user.environment, "BRAIN_INJECT_DEADLINE", "soon")
    with project.user.acting():
        assert Bank(project.root).recall([user(ABOUT[INVOICES])]) == ""
    assert "BRAIN_INJECT_DEADLINE must be a number" in caplog.text
