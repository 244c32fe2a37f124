"""The `claude -p` runtime against programs that behave as the real one does not."""

import json
import os
import shlex

import pytest

from brain_inject.harnesses.table import HARNESSES
from brain_inject.learning import claude_runtime
from tests.learning.known_facts import PNPM

NOTHING = {"type": "result", "is_error": False, "structured_output": {"observations": []}}


@pytest.fixture
def claude(learner, monkeypatch):
    """Put a shell script in Claude Code's place."""

    def install(script):
        (program := learner.root / "claude").write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o700)

    monkeypatch.setenv("PATH", f"{learner.root}{os.pathsep}{os.environ['PATH']}")
    learner.project.user.configure(learn_model="claude-code", learn_in_background=True)
    learner.talk(PNPM.said)
    return install


def test_a_runner_that_calls_our_hooks_sets_nothing_going(learner, claude):
    user, heard = learner.project.user, learner.root / "heard"
    HARNESSES["claude-code"].install(learner.agent, user.home)
    script = []
    for event in ("SessionStart", "UserPromptSubmit", "SessionEnd"):
        payload = {
            "hook_event_name": event,
            "session_id": "1",
            "cwd": str(learner.root),
            "prompt": "a",
        }
        hook = learner.project.hook_command(event)
        script.append(f"echo {shlex.quote(json.dumps(payload))} | ({hook}) >> {heard}")
    claude("\n".join([*script, "echo A wrapper speaks.", f"echo '{json.dumps(NOTHING)}'"]))
    assert "Read 1 of 1 new passage (1 call," in learner.run("learn")
    assert (heard.read_text(), user.home.state.exists()) == ("", False)


def test_a_runner_that_fails_is_quoted(learner, claude):
    claude("echo \"error: unknown option '--tools'\" >&2; exit 1")
    assert "`claude -p` failed: error: unknown option '--tools'" in learner.run("learn", status=1)


def test_a_runner_that_hangs_is_ended(learner, claude, monkeypatch):
    monkeypatch.setattr(claude_runtime, "_TIMEOUT_S", 1)
    monkeypatch.setattr(claude_runtime, "_STATUS_TIMEOUT_S", 0.2)
    claude(f"echo $$ > {learner.root}/pid; exec sleep 600")
    assert "gave no answer in 1 s" in learner.run("learn", status=1)
    with pytest.raises(ProcessLookupError):
        os.kill(int((learner.root / "pid").read_text()), 0)


def test_a_prompt_that_is_too_long_halves_the_batch(learner, claude):
    too_long = {"type": "result", "is_error": True, "result": "Prompt is too long"}
    learner.talk("Hello.")
    choice = f"then echo '{json.dumps(too_long)}'; else echo '{json.dumps(NOTHING)}'"
    claude(f"if grep -q '\"number\": 2'; {choice}; fi")
    assert "Read 2 of 2 new passages (3 calls" in learner.run("learn")
