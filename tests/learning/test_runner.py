"""The `claude -p` runtime against programs that behave as the real one does not."""

import json
import os
import shlex

import pytest

from brain_inject.harnesses import HARNESSES
from brain_inject.learning import _claude
from tests.learning.pupil import PNPM

NOTHING = {"type": "result", "is_error": False, "structured_output": {"observations": []}}


@pytest.fixture
def claude(desk, monkeypatch):
    """Put a shell script in Claude Code's place."""

    def install(script):
        (program := desk.root / "claude").write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o700)

    monkeypatch.setenv("PATH", f"{desk.root}{os.pathsep}{os.environ['PATH']}")
    desk.project.user.configure(learn_model="claude-code", learn_in_background=True)
    desk.talk(PNPM.said)
    return install


def test_a_runner_that_calls_our_hooks_sets_nothing_going(desk, claude):
    user, heard = desk.project.user, desk.root / "heard"
    HARNESSES["claude-code"].install(desk.agent, user.home)
    script = []
    for event in ("SessionStart", "UserPromptSubmit", "SessionEnd"):
        payload = {
            "hook_event_name": event,
            "session_id": "1",
            "cwd": str(desk.root),
            "prompt": "a",
        }
        hook = desk.project.hook_command(event)
        script.append(f"echo {shlex.quote(json.dumps(payload))} | ({hook}) >> {heard}")
    claude("\n".join([*script, "echo A wrapper speaks.", f"echo '{json.dumps(NOTHING)}'"]))
    assert "Read 1 of 1 new passage (2 calls" in desk.run("learn")
    assert (heard.read_text(), user.home.state.exists()) == ("", False)


def test_a_runner_that_fails_is_quoted(desk, claude):
    claude("echo \"error: unknown option '--tools'\" >&2; exit 1")
    assert "`claude -p` failed: error: unknown option '--tools'" in desk.run("learn", status=1)


def test_a_runner_that_hangs_is_ended(desk, claude, monkeypatch):
    monkeypatch.setattr(_claude, "_PATIENCE_S", 1)
    claude(f"echo $$ > {desk.root}/pid; exec sleep 600")
    assert "gave no answer in 1 s" in desk.run("learn", status=1)
    with pytest.raises(ProcessLookupError):
        os.kill(int((desk.root / "pid").read_text()), 0)
