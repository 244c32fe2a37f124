"""`triggers`, and what `tidy` says of triggers."""

import io
import json
import re

import pytest

from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.synthesis import Response
from fragments_indexer import parse_fragment
from tests.rigs.notes import NOTES
from tests.rigs.scripted_model import shown
from tests.rigs.user import write_files

RULE = "rules/zebra.md"
TEXT = "# Never feed the zebra\n\nIt bites.\n"
AT_MAKE = {"kind": "rule", "commands": ["make dinner"], "when": ["prepare the evening meal"]}


def for_the_zebra(request):
    notes = shown(request)["notes"]
    return {
        "notes": [
            {"address": n["address"], **(AT_MAKE if "zebra" in str(n) else {})} for n in notes
        ]
    }


@pytest.fixture(autouse=True)
def _writes_triggers(model):
    model.usual["triggers"] = for_the_zebra


def asked_about(model):
    return [[note["address"] for note in shown(each)["notes"]] for each in model.asked("triggers")]


def at_make(learner):
    learner.project.index()
    return learner.project.chat().run("make dinner").paths


def save(learner, monkeypatch, text, **options):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    return learner.run("triggers", "save", **options)


def test_notes_and_collections_get_triggers_in_one_call_and_no_file_changes(recalling, model):
    recalling.project.write({RULE: TEXT, "own.md": "---\ncommands: [cargo]\n---\nMine.\n"})
    write_files(
        recalling.root, {"docs/stripes.md": "A zebra has stripes.", "docs/CLAUDE.md": "Hi."}
    )
    recalling.run("collection", "add", "docs", "--tier", "brain")
    assert at_make(recalling) == []
    recalling.run("triggers")
    assert [sorted(each) for each in asked_about(model)] == [
        sorted([*NOTES, RULE, "docs:stripes.md"])
    ]
    assert sorted(at_make(recalling)) == [RULE, "stripes.md"]
    assert RULE in recalling.project.recalls("Please prepare the evening meal.")
    assert (recalling.project.fragments / RULE).read_text() == TEXT
    assert "Every note has its triggers" in recalling.run("triggers")

    recalling.project.user.stop_daemon()
    recalling.project.user.fork_daemon()
    assert RULE in at_make(recalling)


def test_triggers_follow_a_move_and_an_edit_but_not_another_subject(recalling, model):
    recalling.project.write({RULE: TEXT})
    recalling.run("triggers")
    recalling.project.write({RULE: f"{TEXT}Hard.\n"})
    assert at_make(recalling) == [RULE]
    assert f"retriggered   {RULE}" in recalling.run("learn")
    recalling.run("move", RULE, "zoo")
    assert (at_make(recalling), asked_about(model)[1:]) == (["zoo/zebra.md"], [[RULE]])
    recalling.project.write({"zoo/zebra.md": f"{TEXT}Harder.\n"})
    assert at_make(recalling) == ["zoo/zebra.md"]
    assert "retriggered   zoo/zebra.md" in recalling.run("learn")
    recalling.project.write({"zoo/zebra.md": "# Opening hours\n\nNine to five.\n"})
    assert at_make(recalling) == []
    assert "retriggered   zoo/zebra.md" in recalling.run("learn")


def test_an_empty_list_in_the_front_matter_turns_kept_triggers_off(recalling):
    recalling.project.write({RULE: TEXT})
    recalling.run("triggers")
    recalling.project.write({RULE: f"---\ncommands: []\n---\n{TEXT}"})
    assert at_make(recalling) == []


@pytest.mark.parametrize(
    "head", ["", "---\ntags: [zoo]\nkind: pitfall\n...\n", "---\n---\n", "---\n\n"]
)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_they_go_into_the_files_when_asked(learner, head, start, line_end, monkeypatch):
    monkeypatch.setattr("brain_inject.cli.triggers.request_reindex", lambda: None)
    learner.project.write(
        {RULE: (before := (start + head + TEXT).replace("\n", line_end).encode())}
    )
    learner.run("triggers")
    assert "Changed 1 file" in learner.run("triggers", "write")
    old, after = parse_fragment(before), (learner.project.fragments / RULE).read_bytes()
    new = parse_fragment(after)
    assert (new.title, new.body, new.tags) == (old.title, old.body, old.tags)
    assert (new.triggers.kind, new.triggers.commands) == (
        old.triggers.kind or "rule",
        ("make dinner",),
    )
    assert set(re.findall(r"\r\n?|\n", after.decode())) == {line_end}
    assert after.startswith(start.encode())


def test_a_model_can_set_neither_a_hold_nor_a_trigger_that_always_fires(recalling, model):
    recalling.project.write({RULE: TEXT})
    loose = {"hold": True, "always": True, "commands": ["ls", "make dinner"], "paths": ["**/*"]}
    model.script("triggers", {"notes": [{"address": RULE, **loose}, {"address": "absent.md"}, 7]})
    recalling.run("triggers")
    assert [each["value"] for each in recalling.json("triggers", "check")["triggers"]] == [
        "make dinner"
    ]
    assert not recalling.project.chat().run("make dinner").held


def test_a_long_answer_halves_the_batch_and_a_failure_keeps_what_was_written(recalling, model):
    model.script("triggers", Response("{", truncated=True), for_the_zebra, "I would rather not.")
    assert "holds no triggers" in recalling.run("triggers", status=1)
    recalling.run("triggers")
    whole, first, second, again = asked_about(model)
    assert (first + second, again) == (whole, second)


def test_the_agent_writes_them_with_no_second_model(recalling, model, monkeypatch):
    recalling.project.user.configure()
    recalling.project.write({RULE: TEXT})
    task = recalling.run("triggers", "todo")
    assert all(part in task for part in ("It bites.", "`commands`", "brain-inject triggers save"))
    for wrong, cause in (
        ("[", "give JSON"),
        ('{"a.md": {}}', "no fragment"),
        ('{"a": {"hold": 1}}', "hold"),
    ):
        assert cause in save(recalling, monkeypatch, wrong, status=1)
    assert "0 to go" in save(
        recalling, monkeypatch, json.dumps({n: {} for n in NOTES} | {RULE: AT_MAKE})
    )
    assert (at_make(recalling), model.requests) == ([RULE], [])


def test_a_dry_run_shows_where_they_would_have_fired_and_keeps_nothing(recalling):
    recalling.project.write({RULE: TEXT})
    chat = recalling.talk("Now prepare the evening meal", "Is Neptune far away?")
    chat.run("cd zoo && make dinner")
    said = recalling.run("triggers", "--dry-run")
    assert "commands: make dinner  (1 turn in 1 conversation)\n      2026-03-14  cd zoo" in said
    assert "(1 turn in 1 conversation)\n      2026-03-14  Now prepare the evening meal" in said
    assert at_make(recalling) == []


def test_a_deleted_notes_triggers_do_not_pass_to_its_namesake(recalling):
    recalling.project.write({"api/setup.md": "# Setup\n\nA.", "web/setup.md": "# Setup\n\nB."})
    TriggerBook(recalling.agent).keep({"api/setup.md": AT_MAKE, "web/setup.md": {}})
    recalling.run("forget", "api/setup.md")
    assert at_make(recalling) == []


def test_no_key_is_written_twice(recalling):
    recalling.project.write({RULE: f"---\nkind: howto\ncommands:\nglobs: []\n---\n{TEXT}"})
    TriggerBook(recalling.agent).keep({RULE: AT_MAKE | {"paths": ["hay"]}})
    recalling.run("triggers", "write")
    keys = re.findall(r"(?m)^(\w+):", (recalling.project.fragments / RULE).read_text())
    assert (keys, at_make(recalling)) == (["kind", "commands", "globs", "when"], [RULE])


def test_the_agent_is_told_what_was_too_loose_and_tidy_asks_no_model_again(recalling, monkeypatch):
    recalling.project.write({RULE: TEXT})
    loose = {"commands": ["ls", "git"], "paths": "?*", "errors": "Error"}
    assert "`commands`: ls, git" in save(recalling, monkeypatch, json.dumps({RULE: loose}))
    (advice,) = (each for each in recalling.json("tidy") if each["path"] == RULE)
    assert "add one to its front matter" in advice["reason"]


def test_a_value_that_could_not_work_in_the_sidecar_is_passed_over(recalling):
    recalling.project.write({RULE: TEXT})
    TriggerBook(recalling.agent).keep({RULE: AT_MAKE | {"errors": ["hiccup"], "paths": ["straw"]}})
    file = recalling.agent.paths.sidecar
    file.write_text(file.read_text().replace("hiccup", "").replace("straw", r"a\\"))
    assert at_make(recalling) == [RULE]


def test_a_trigger_can_be_tried_before_any_note_has_it(learner):
    chat = learner.talk("Go.")
    chat.tool("Edit", {"file_path": str(learner.root / "db/1.sql")})
    chat.run("psql", error="FATAL: too  many clients")
    chat.tool("Bash", {"command": "cat log"}, "disk full")
    options = ["--path", "db/**", "--error", "too many clients", "--error", "disk full"]
    found = learner.json("triggers", "check", *options)["triggers"]
    assert [[firing["at"] for firing in each["firings"]] for each in found] == [
        ["db/1.sql"],
        ["psql"],
        [],
    ]


def test_tidy_names_noisy_triggers_rules_without_any_and_failures_that_recur(recalling):
    recalling.project.write({RULE: TEXT, "git.md": "---\ncommands: [git, git push]\n---\nSign.\n"})
    for number in range(12):
        chat = recalling.talk(f"Step {number}.")
        chat.run("git status")
        chat.run("gh run --wach", error="unknown flag: --wach" if number < 3 else "")
    found = {(each["kind"], each["path"]): each["reason"] for each in recalling.json("tidy")}
    assert found.keys() >= {("untriggered", RULE)}
    assert found["frequent", "git.md"] == "`commands: git` fires in 12 of 12 turns"
    assert found["recurring", ""] == "3 conversations met: unknown flag: --wach"
    recalling.run("remember", "It is --watch.", "--error", "unknown flag: --wach")
    assert "recurring" not in [each["kind"] for each in recalling.json("tidy")]


def test_a_damaged_sidecar_is_named_and_recall_goes_on(recalling):
    recalling.project.write({RULE: f"---\ncommands: [make dinner]\n---\n{TEXT}"})
    recalling.agent.paths.sidecar.write_text("{")
    assert "sidecar.json is damaged" in recalling.run("index")
    assert "sidecar.json is damaged" in recalling.run("triggers", status=1)
    assert (at_make(recalling), recalling.agent.paths.sidecar.read_text()) == ([RULE], "{")
