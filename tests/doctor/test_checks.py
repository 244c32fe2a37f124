import json
import shutil
import socket
import sqlite3
from contextlib import closing

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.harnesses.claude_code import _settings
from tests.rigs.commands import follow, problems, report, run
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import Project, write_files


def test_a_sound_bank_passes_every_check_and_the_trial_leaves_no_turn(project):
    found = report(project, "doctor")
    own = [each for each in found["findings"] if each["check"] != "other agents"]
    assert [(each["check"], each["status"]) for each in own] == [
        (name, "ok")
        for name in [
            *("index", "content", "registration", "threshold", "repeats"),
            *("hooks", "daemon", "model", "settings", "back ends", "git"),
        ]
    ]
    assert "fired the hook, which recalled a fragment" in found["findings"][5]["message"]
    assert (found["ok"], report(project, "log")) == (True, [])


def test_the_hooks_of_every_harness_are_fired(project):
    for harness in (["codex"], ["gemini"], ["letta", "--agent", "agent-doctor"]):
        run(project, "install", *harness)
    plugin = json.dumps({"enabledPlugins": {"brain-inject@brain-inject": True}})
    write_files(project.root, {".claude/settings.json": plugin})
    found = report(project, "doctor")["findings"]
    fired = [each["message"].split(":")[0] for each in found if "fired" in each["message"]]
    assert fired == ["claude-code", "the plugin", "codex", "gemini", "letta"]


def test_a_hook_that_is_not_ours_to_the_letter_is_rewritten_and_never_run(project):
    settings = json.loads(project.claude_settings.read_text())
    handler = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]
    handler["command"] = f"touch ran; {handler['command']}"
    project.claude_settings.write_text(json.dumps(settings))
    (found,) = problems(project)
    assert "UserPromptSubmit belong to another installation" in found["message"]
    run(project, "doctor", "--fix")
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    assert not (project.root / "ran").exists()


def test_hooks_that_were_taken_out_are_not_put_back_unasked(project):
    run(project, "uninstall", "claude-code")
    (found,) = problems(project, "--fix")
    assert found["message"].startswith("no hook is installed")
    follow(project, found["fix"])
    run(project, "doctor")


def test_a_hook_that_cannot_reach_recall_is_caught_by_firing_it(project, monkeypatch):
    monkeypatch.setitem(project.user.environment, "BRAIN_INJECT_DEADLINE", "soon")
    (found,) = problems(project)
    assert "did not answer (BRAIN_INJECT_DEADLINE must be a number" in found["message"]


@pytest.mark.parametrize(
    ("name", "value"), [("enabled", False), ("disabled", ["brain-inject-prompt"])]
)
def test_a_switch_counts_only_for_its_own_harness(project, name, value):
    run(project, "uninstall")
    run(project, "install", "gemini")
    write_files(project.root, {".claude/settings.json": '{"disableAllHooks": true}'})
    file = project.root / ".gemini/settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"hooksConfig": {name: value}}))
    (found,) = problems(project)
    assert found["message"] == f"gemini: `hooksConfig.{name}` turns the hooks off"
    assert str(file) in found["fix"]


def test_a_clone_is_not_registered_unasked(project):
    clone = Project(project.user, project.root.with_name("clone"))
    assert "has no bank" in problems(clone)[0]["message"]
    shutil.copytree(project.root / ".brain", clone.root / ".brain")
    (found,) = problems(clone, "--fix")
    assert "if you trust it" in found["fix"]
    assert str(clone.root) not in [a.root for a in Registry(project.user.home).agents().values()]


@pytest.mark.parametrize(
    ("file", "content", "check", "words"),
    [
        (".brain/fragments/old.md", "Crème brûlée".encode("cp1252"), "index", "UTF-8"),
        (".brain/config.toml", "top_kk = 1", "settings", "did you mean `top_k`"),
        ("store.sqlite", "no database" * 50, "back ends", "is damaged"),
        ("feedback.sqlite", "no database" * 50, "back ends", "is damaged"),
        (".brain/config.toml", 'tiers = ["docs"]', "content", "names docs, which this bank lacks"),
        (".claude/settings.json", '{"disableAllHooks": true}', "hooks", "disableAllHooks"),
    ],
    ids=["encoding", "settings", "store", "feedback", "tier", "hooks off"],
)
def test_a_broken_file_is_named_and_left_as_it_is(project, file, content, check, words):
    file = project.paths.private / file if file.endswith(".sqlite") else file
    write_files(project.root, {file: content})
    before = (project.root / file).read_bytes()
    project.index()
    (found,) = problems(project, "--fix")
    assert (found["check"], words in found["message"]) == (check, True), found
    assert str(project.root / file) in found["message"] + found["fix"]
    assert (project.root / file).read_bytes() == before


def test_an_emptied_store_is_named_and_its_write_ahead_log_is_left(project):
    write_files(project.paths.private, {"store.sqlite": "", "store.sqlite-wal": "what is left"})
    (found,) = problems(project)
    assert "is damaged (it is empty)" in found["message"]
    assert (project.paths.private / "store.sqlite-wal").read_text() == "what is left"


def test_a_store_that_cannot_be_reached_is_named_without_its_password(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}/memory"
        user.configure(store_url=f"postgresql://me:s3cret@{place}")
        (found,) = problems(user.project(NOTES))
    assert found["message"].startswith(f"cannot use the store at postgresql://me:***@{place}")
    assert found["fix"] == "start the server, or check `store_url`"
    assert "s3cret" not in found["message"] + user.home.log.read_text()


def test_notes_beside_the_fragments_folder_are_pointed_out(shared_user):
    project = shared_user.project()
    write_files(project.root / ".brain", {"invoices.md": NOTES[INVOICES]})
    (found,) = problems(project)
    assert found["fix"].startswith("move invoices.md from")


def test_a_log_of_a_newer_release_is_refused_and_a_damaged_one_replaced(project):
    project.recalls(ABOUT[INVOICES])
    run(project, "log")
    agent = Registry(project.user.home).find(project.root)
    file = project.user.home.state / "recall" / f"{agent.id}.sqlite"
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    (found,) = problems(project, "--fix")
    assert "newer brain-inject" in found["message"]
    file.write_text("no database" * 50)
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    assert len(report(project, "log")) == 1


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("managed-settings.json", {"disableAllHooks": True}),
        ("managed-settings.json", {"allowManagedHooksOnly": True}),
        ("managed-settings.d/10-hooks.json", {"strictPluginOnlyCustomization": ["hooks"]}),
    ],
)
def test_an_administrators_settings_that_turn_hooks_off_are_named(
    project, tmp_path, monkeypatch, file, settings
):
    monkeypatch.setattr(_settings, "MANAGED_FOLDER", tmp_path)
    write_files(project.root, {".claude/settings.json": '{"disableAllHooks": false}'})
    write_files(tmp_path, {file: json.dumps(settings)})
    (found,) = problems(project)
    assert (min(settings) in found["message"], str(tmp_path / file) in found["fix"]) == (True, True)
