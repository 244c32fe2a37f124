"""`install` and `uninstall`, for each harness."""

import json
import shutil

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.harnesses.table import HARNESSES
from tests.rigs.notes import INVOICES, NOTES
from tests.rigs.user import Project, write_files

FILES = {
    "claude-code": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = {
    "description": "Größe",
    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo hello"}]}]},
}


@pytest.fixture
def folder(shared_user, request):
    """A project without a bank."""
    return Project(shared_user, shared_user.folder / request.node.name)


def bindings(user):
    return {each.name: each.letta for each in Registry(user.home).agents().values() if each.letta}


@pytest.mark.parametrize("harness", FILES)
def test_what_was_there_outlives_installing_twice_and_uninstalling(folder, harness):
    file = folder.root / FILES[harness]
    write_files(folder.root, {file: json.dumps(THEIRS, indent=1).replace("\n", "\r\n")})
    folder.write(NOTES)
    assert "5 fragments" in folder.run("install", harness).stdout
    once = file.read_text()
    folder.run("install", harness)
    assert file.read_text() == once
    assert once.count(f"client.py {harness} ") == len(HARNESSES[harness].hooks())
    assert "echo hello" in once
    assert f"Removed the hooks of {harness}." in folder.run("uninstall", harness).stdout
    assert json.loads(file.read_text()) == THEIRS
    assert (folder.fragments / INVOICES).exists()


def test_uninstall_takes_one_harness_or_all_and_leaves_no_empty_files(project):
    project.run("install", "codex")
    project.run("install", "gemini")
    project.run("uninstall", "codex")
    assert {entry.name for entry in project.root.iterdir()} == {".brain", ".claude", ".gemini"}
    assert "claude-code, gemini" in project.run("uninstall").stdout
    assert not (project.root / ".gemini").exists()


def test_the_switches_that_gemini_once_kept_among_its_events_stay(project):
    theirs = {"hooks": {"enabled": True, "disabled": ["lint"], "notifications": False}}
    write_files(project.root, {FILES["gemini"]: json.dumps(theirs)})
    project.run("install", "gemini")
    assert "gemini" in project.run("uninstall", "gemini").stdout
    assert json.loads((project.root / FILES["gemini"]).read_text()) == theirs


def test_settings_with_comments_are_left_alone_and_hinder_no_other_harness(project):
    write_files(project.root, {FILES["gemini"]: (text := '{\n  // dark\n  "ui": {}\n}')})
    error = project.run("install", "gemini", status=1).stderr
    assert "settings.json has a comment on line 2" in error
    assert "claude-code" in project.run("uninstall").stdout
    assert (project.root / FILES["gemini"]).read_text() == text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("install cursor", "choose one of claude-code, codex, gemini, letta"),
        ("install codex --agent agent-1", "leave it out for codex"),
        ("install codex --bank missing", "missing is not a folder"),
        ("install letta", "name one with --agent ID"),
        ("install letta --agent Memo", "not a Letta agent's id"),
        ("uninstall letta --agent agent-9", "bound to no bank"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(folder, arguments, cause):
    (line,) = folder.run(*arguments.split(), status=1).stderr.splitlines()
    assert cause in line
    assert list(folder.root.iterdir()) == []


def test_letta_agents_are_bound_moved_and_unbound(user):
    one, two = Project(user, user.folder / "one"), Project(user, user.folder / "two")
    mod, theirs = user.folder / ".letta/mods/brain-inject.ts", user.folder / ".letta/mods/other.ts"
    write_files(user.folder, {theirs: "// theirs"})
    for project in (one, two):
        write_files(project.root, {".letta/settings.local.json": '{"lastAgent": "agent-1"}'})

    one.run("install", "letta")
    assert "Read by agent-1" in one.run("install", "letta").stdout
    assert "pass --agent agent-1" in two.run("install", "letta", status=1).stderr
    one.run("install", "letta", "--agent", "agent-2")
    assert "no longer reads" in two.run("install", "letta", "--agent", "agent-1").stderr
    assert bindings(user) == {"one": ("agent-2",), "two": ("agent-1",)}

    user.run("uninstall", "--agent", "agent-1")
    assert (bindings(user), mod.exists()) == ({"one": ("agent-2",)}, True)
    one.run("uninstall", "letta")
    assert (bindings(user), list(mod.parent.iterdir())) == ({}, [theirs])


def test_in_a_letta_agents_shell_that_agent_is_bound(folder, monkeypatch):
    write_files(folder.root, {".letta/settings.local.json": '{"lastAgent": "agent-1"}'})
    monkeypatch.setitem(folder.user.environment, "LETTA_AGENT_ID", "agent-2")
    assert "Read by agent-2\n" in folder.run("install", "letta").stdout
    assert "agent-2 no longer reads" in folder.run("uninstall", "--agent", "agent-2").stdout


def test_a_binding_follows_a_move_but_not_a_copy(user):
    registry, old = Registry(user.home), user.folder / "old"
    registry.bind("agent-1", registry.register(old))
    registry.register(shutil.copytree(old, user.folder / "copy"))
    new = old.rename(user.folder / "new")
    assert registry.bound_to("agent-1") is None
    registry.register(new)
    assert registry.bound_to("agent-1").root == str(new)


def test_somebody_elses_mod_of_the_same_name_is_left_alone(user):
    write_files(user.folder, {(mod := user.folder / ".letta/mods/brain-inject.ts"): "// mine"})
    assert "not ours" in user.run("install", "letta", "--agent", "agent-1", status=1).stderr
    user.run("uninstall", "letta")
    assert mod.read_text() == "// mine"
