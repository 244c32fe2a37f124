"""`init` installs only the events that Claude Code knows, and `doctor` notices a change."""

import json

import pytest

from tests.rigs.notes import ABOUT, INVOICES

RELEASED = {"SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"}
SINGLE = RELEASED | {"PreToolUse", "PostToolUse", "PostToolUseFailure", "SubagentStart"}
BATCH = RELEASED | {"PreToolUse", "PostToolBatch", "SubagentStart"}


def hooks(project):
    return json.loads(project.claude_settings.read_bytes())["hooks"]


@pytest.mark.parametrize(
    ("versions", "events"),
    [
        ([], SINGLE),
        (["broken"], SINGLE),
        (["2.0.42"], RELEASED | {"PreToolUse", "PostToolUse"}),
        (["2.1.117"], SINGLE),
        (["2.1.118"], BATCH),
        (["3.0.0"], BATCH),
        (["2.1.358", "2.1.100"], SINGLE),
    ],
)
def test_the_oldest_copy_decides(project, on_path, versions, events):
    on_path(project.user, *versions)
    project.run("init")
    assert hooks(project).keys() == events
    project.run("uninstall")
    assert hooks_are_gone(project)


def hooks_are_gone(project):
    return json.loads(project.claude_settings.read_bytes()) == {}


def test_doctor_mends_a_downgrade_and_accepts_an_upgrade(project, on_path):
    on_path(project.user, "2.1.358")
    project.run("init")
    on_path(project.user)
    project.run("doctor")

    on_path(project.user, "2.1.100")
    assert "2.1.100 does not know PostToolBatch" in project.run("doctor", status=1).stdout
    project.run("doctor", "--fix")
    assert hooks(project).keys() == SINGLE

    on_path(project.user, "2.1.358")
    project.run("doctor")


def test_the_hooks_of_the_release_work_until_init_adds_the_rest(project, on_path):
    on_path(project.user)
    released = {event: groups for event, groups in hooks(project).items() if event in RELEASED}
    project.claude_settings.write_text(json.dumps({"hooks": released}))
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    report = " ".join(project.run("doctor", status=1).stdout.split())
    assert "PreToolUse, PostToolUse, PostToolUseFailure, SubagentStart are missing" in report
    project.run("init")
    assert hooks(project).keys() == SINGLE
    assert hooks(project).items() >= released.items()
