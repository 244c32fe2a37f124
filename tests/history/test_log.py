"""`log`, `why` and `stats`."""

import datetime as dt
import stat
from dataclasses import replace

import pytest

from brain_inject import Bank, UsageError
from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Settings
from brain_inject.harnesses.transcripts.records import clean_text
from brain_inject.history import recall_log
from brain_inject.history.recall_log import LogQuery, RecallLog
from brain_inject.protocol.conversation import AgentCall, Conversation, Exchange
from brain_inject.recall.decision import build_decision
from brain_inject.recall.pipeline import RecallResult
from brain_inject.system.home import Home
from tests.rigs.commands import report, run
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES, PNPM, RULES, UNRELATED

TOKEN = "ghp_" + "q7Lm2Xv9" * 4 + "Zz12"


def decided(prompt, *replies, calls=(), **settings):
    exchanges = tuple(Exchange("Go on.", reply) for reply in replies)
    talk = Conversation(prompt, exchanges, calls=calls)
    return build_decision(
        talk,
        Settings(**settings),
        RecallResult("", entries=()),
        harness="test",
        session="one",
        seconds=0,
    )


def test_every_turn_is_recorded_with_its_reason_and_adds_up(project):
    chat = project.chat()
    chat.say(UNRELATED, "Call it Marmalade.")
    block = chat.say(ABOUT[INVOICES]).block
    chat.say(ABOUT[INVOICES])
    project.configure(every=5)
    chat.say(ABOUT[MIGRATIONS])

    turns = report(project, "log")
    assert [each["outcome"] for each in turns] == ["silent", "spoke", "silent", "cadence"]
    assert [each["shown"] for each in turns] == [[], [INVOICES], [], []]
    assert [cue["age"] for cue in turns[1]["cues"]] == [0, 1]
    assert "led, but the conversation holds it already" in run(project, "log", "-n", "2")
    assert "only once in 5 turns" in run(project, "why")
    assert report(project, "why", MIGRATIONS)["outcome"] == "cadence"
    explained = run(project, "why", "--turn", "2")
    assert "Call it Marmalade." in explained
    assert f"shown       {INVOICES}" in explained
    assert "did not surface: its similarity is under" in run(project, "why", "icons", "--turn", "2")
    assert report(project, "log", "--session", "none") == []

    stats = report(project, "stats")
    assert (stats["turns"], stats["spoke"], stats["conversations"]) == (4, 1, 1)
    assert (stats["silences"]["cadence"], stats["silences"]["in context"]) == (1, 1)
    assert len(block) / 6 < stats["tokens"] < len(block)
    assert (stats["never"], stats["everywhere"]) == (sorted(NOTES.keys() - {INVOICES}), [])
    assert "Spoke    1 (25%)" in run(project, "stats")
    assert report(project, "stats", "--days", "0")["turns"] == 0


def test_the_moments_inside_a_turn_are_shown_with_their_triggers(shared_user):
    project = shared_user.project(NOTES | RULES)
    (chat := project.chat()).submit(UNRELATED)
    chat.run("npm install lodash")
    chat.run("ls")
    fired = f"recalled {PNPM} (commands: npm install)"

    assert [each["moment"] for each in report(project, "log")] == ["prompt", "tools", "tools"]
    assert all(part in run(project, "log") for part in ("after: run npm install lodash", fired))
    assert all(part in run(project, "why") for part in ("command ls", "prompt  ", fired))
    assert "its trigger fired (commands: npm install)" in run(project, "why", PNPM)
    stats = report(project, "stats")
    assert (stats["turns"], stats["moments"]["tools"]) == (1, {"count": 2, "spoke": 1})
    assert "commands: npm install: 1 time" in run(project, "stats")


def test_silent_tool_calls_do_not_oust_the_prompts(tmp_path, monkeypatch):
    monkeypatch.setattr(recall_log, "MAX_TURNS", 4)
    monkeypatch.setattr(recall_log, "MAX_SILENT_CALLS", 2)
    log = RecallLog(Home(*[tmp_path] * 5, None), Agent("id", "name", "/", data=tmp_path))
    log.append(decided("Hello."))
    for _ in range(9):
        log.append(decided("Hello.", calls=(AgentCall("command", "ls"),)))
    assert [each.id for each in log.all()] == [1, 9, 10]


def test_why_explains_a_fragment_that_was_no_candidate(shared_user):
    like = {f"vat-{n}.md": f"# Invoice {n}\n\nVAT on invoice {n} is rounded." for n in range(20)}
    project = shared_user.project(NOTES | like | {"old.md": "Crème".encode("cp1252")})
    with pytest.raises(UsageError, match="no turn has been recorded"):
        run(project, "why")
    project.recalls(ABOUT[INVOICES])
    far = report(project, "why", CERTIFICATE)
    assert (far["outcome"], far["similarity"] < 0.25) == ("not found", True)
    assert "UTF-8" in report(project, "why", "old.md")["reason"]
    project.write({"new.md": NOTES[INVOICES]})
    project.index()
    assert report(project, "why", "new")["outcome"] == "newer"
    with pytest.raises(UsageError, match="there is no fragment"):
        run(project, "why", "nothing.md")
    with pytest.raises(UsageError, match="holds no turn"):
        run(project, "why", "--turn", "9" * 30)


def test_the_log_is_private_and_one_banks_own_and_can_be_emptied(project):
    prompt = f"{ABOUT[INVOICES]} Use {TOKEN}. <private>zebrafish</private>"
    with project.user.acting():
        assert INVOICES in Bank(project.root).recall([{"role": "user", "content": prompt}])
    assert report(project, "why")["harness"] == "python"
    assert report(project.user.project(), "log") == []
    file = RecallLog(project.user.home, Registry(project.user.home).find(project.root)).file
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [w in file.read_text("latin-1") for w in ("Stripe", TOKEN[4:], "zebra")] == [1, 0, 0]
    run(project, "log", "--clear")
    assert b"Stripe" not in file.read_bytes()


@pytest.mark.parametrize("strategy", ["drift", "classic"])
@pytest.mark.parametrize(
    "text",
    [
        "x" * 580 + f" {TOKEN}",
        "<private>" + "A long secret about zebrafish. " * 60 + "</private>",
        clean_text("Open words. " * 900 + "<private>" + "Of zebrafish. " * 900),
        f"\udc80 {TOKEN}",
    ],
    ids=["across two cues", "many cues", "tag in a lost middle", "lone surrogate"],
)
def test_no_part_of_a_secret_is_recorded(text, strategy):
    recorded = ascii(decided(text, text, strategy=strategy))
    assert "LoggedCue" in recorded
    assert ("q7Lm" in recorded, "zebrafish" in recorded) == (False, False)


@pytest.mark.parametrize(
    "text",
    [
        *(f"{'x' * before} {TOKEN} {'y' * after}" for before, after in [(100, 900), (900, 220)]),
        f"{'x' * 280} {TOKEN}",
        "mysql -u root -pzebrafish shop",
        "<private>" + "Of zebrafish. " * 60,
    ],
    ids=["across the start's cut", "across the end's cut", "across a command's", "flag", "tag"],
)
def test_a_call_is_recorded_short_and_without_secrets(text):
    decision = decided("Deploy.", calls=(AgentCall("command", text, text + "\nboom", failed=True),))
    assert (decision.moment, decision.calls[0][:4]) == ("tools", "run ")
    assert not [piece for piece in ("q7Lm", "Zz12", "zebrafish") if piece in ascii(decision)]
    assert len(ascii(decision)) < 2000


@pytest.mark.parametrize(
    ("line", "secret"),
    [("./vault get db", "9f86d081884c7d659a2feaa0c55ad015"), ("echo $PASSWORD", "hunter")],
)
def test_a_secret_that_a_command_prints_bare_is_not_recorded(line, secret):
    assert secret not in repr(decided("Go on.", calls=(AgentCall("command", line, secret),)))


def test_output_that_begins_inside_a_secret_is_not_recorded():
    call = AgentCall("command", "tail key", "zebrafish\n-----END RSA PRIVATE KEY-----", failed=True)
    assert "zebrafish" not in ascii(decided("Deploy.", calls=(call,)))


def test_the_log_is_bounded_by_count_and_by_age(tmp_path, monkeypatch):
    monkeypatch.setattr(recall_log, "MAX_TURNS", 3)
    log = RecallLog(Home(*[tmp_path] * 5, None), Agent("id", "name", "/", data=tmp_path))
    for _ in range(5):
        log.append(decision := decided("Hello."))
    assert [each.id for each in log.all()] == [3, 4, 5]
    with pytest.raises(UsageError):
        log.get(2)
    assert [each.id for each in log.read(LogQuery(after=4))] == [5]
    log.append(replace(decision, time=decision.time + dt.timedelta(days=31)))
    assert [each.id for each in log.all()] == [6]


def test_the_stores_reports_come_as_json_too(project):
    assert report(project, "store", "status")["place"] is None
    assert report(project, "store", "team", "list") == []
