"""`init` and `uninstall`."""

import json
import sys

import pytest

from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import Project, write_files

THEIR_HOOK = {"type": "command", "command": "python hooks/client.py --café"}
THEIRS = {
    "permissions": {"allow": ["Bash(ls)"]},
    "hooks": {
        "UserPromptSubmit": [{"hooks": [THEIR_HOOK]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "http", "url": "unused"}]}],
    },
}


@pytest.fixture
def project(shared_user, tmp_path):
    project = Project(shared_user, tmp_path.resolve() / "shop")
    project.write(NOTES)
    return project


def settings(project):
    return json.loads(project.claude_settings.read_text())


def test_init_makes_recall_work_and_says_what_to_do_next(project):
    project.git("init")
    output = project.run("init", "--name", "Tilly").stdout
    assert all(part in output for part in ("Tilly is ready", "5 fragments", "Next:"))
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    skill = (project.root / ".claude/skills/brain-inject/SKILL.md").read_text()
    assert all(f"brain-inject {command}" in skill for command in ("remember", "search"))
    for_git = project.git("ls-files", "--others", "--exclude-standard").split()
    assert set(for_git) == {
        ".brain/.gitignore",
        ".brain/README.md",
        ".brain/format",
        *(f".brain/fragments/{path}" for path in NOTES),
    }


def test_other_peoples_hooks_outlive_installing_twice_and_uninstalling(project):
    write_files(project.root, {project.claude_settings: json.dumps(THEIRS)})
    project.run("init")
    once = project.claude_settings.read_text(), (project.root / ".brain/id").read_text()
    project.run("init")
    assert (project.claude_settings.read_text(), (project.root / ".brain/id").read_text()) == once
    theirs, ours = settings(project)["hooks"]["UserPromptSubmit"]
    assert (theirs, ours["hooks"][0]["type"]) == ({"hooks": [THEIR_HOOK]}, "command")

    assert "Removed" in project.run("uninstall").stdout
    assert settings(project) == THEIRS
    assert not (project.root / ".claude/skills").exists()
    assert (project.fragments / INVOICES).read_text() == NOTES[INVOICES]
    assert "no hooks of ours" in project.run("uninstall").stdout


def test_a_hook_that_was_added_to_our_group_stays(shared_user):
    project = shared_user.project()
    edited = settings(project)
    edited["hooks"]["Stop"][0]["hooks"].append(THEIR_HOOK)
    project.claude_settings.write_text(json.dumps(edited))
    project.run("uninstall")
    assert settings(project) == {"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}


@pytest.mark.parametrize("content", [b'{"hooks": {},}', b"[]", b'{"hooks": {"Stop": 1}}', b"\xff"])
@pytest.mark.parametrize("command", ["init", "uninstall"])
def test_malformed_settings_are_named_and_left_alone(project, command, content):
    write_files(project.root, {project.claude_settings: content})
    assert str(project.claude_settings) in project.run(command, status=1).stderr
    assert project.claude_settings.read_bytes() == content


@pytest.mark.skipif(sys.platform == "darwin", reason="its disks take only UTF-8 names")
@pytest.mark.parametrize(("folder", "name"), [("caf\udce9", "Tilly"), ("cafe", "caf\udce9")])
def test_a_name_that_is_not_utf8_is_refused_before_anything_is_made(project, folder, name):
    (place := project.root / folder).mkdir()
    (line,) = project.run("init", "--name", name, cwd=place, status=1).stderr.splitlines()
    assert "is not UTF-8" in line
    assert list(place.iterdir()) == []
