"""The mod by itself: its types, and what it does when something around it fails."""

import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.harnesses.table import HARNESSES
from tests.rigs import npm
from tests.rigs.installation import CHECKOUT
from tests.rigs.letta import node_22
from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, NOTES, PNPM, RELEASE, RULES
from tests.rigs.waiting import eventually

pytestmark = pytest.mark.external

PROMPT = [{"role": "user", "content": ABOUT[INVOICES]}]


class Mod:
    """The installed mod, and an agent that is bound to a project's bank."""

    def __init__(self, project):
        self.user, self.agent = project.user, f"agent-{uuid.uuid4()}"
        project.configure(every=1)
        with self.user.acting():
            registry = Registry(self.user.home)
            registry.bind(self.agent, owner := registry.find(project.root))
            installed = HARNESSES["letta"].install(owner, self.user.home)
        self.file = Path(shutil.copy(installed, project.root / "mod.mts"))

    def run_instead_of_the_hook(self, script):
        program = self.file.with_name("program")
        self.file.write_text(self.file.read_text().replace(sys.executable, str(program)))
        if script:
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o700)

    def turn(self, said=PROMPT, history="[]", deadline="30", interface=""):
        """Take a turn, in which the mod must neither print nor crash."""
        host = Path(__file__).with_name("letta_host.mjs")
        result = subprocess.run(
            [node_22(), host, self.file, self.agent, history, json.dumps(said), interface],
            env=self.user.environment | {"BRAIN_INJECT_DEADLINE": deadline},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)


@pytest.fixture
def mod(project):
    return Mod(project)


def test_it_type_checks_as_shipped_and_as_installed(mod):
    tsc = npm.install("typescript", "7.1.2") / ".bin" / "tsc"
    types = npm.install("@types/node", "22.20.8") / "@types"
    config = {
        "extends": str(CHECKOUT / "mods" / "tsconfig.json"),
        "compilerOptions": {"typeRoots": [str(types)]},
        "files": [str(CHECKOUT / "mods" / "brain-inject.ts"), str(mod.file)],
    }
    mod.file.with_name("tsconfig.json").write_text(json.dumps(config))
    subprocess.run([tsc, "--project", mod.file.parent], timeout=300, check=True)


def test_the_block_goes_in_front_of_the_prompt_and_all_else_stays(mod):
    approval, image = {"type": "approval", "approvals": []}, {"type": "image", "source": {}}
    parts = [{"type": "text", "text": ABOUT[INVOICES]}, image]
    kept, prompt = mod.turn([approval, {"role": "user", "otid": "7", "content": parts}])["input"]
    added = prompt["content"].pop(0)["text"]
    assert (kept, prompt) == (approval, {"role": "user", "otid": "7", "content": parts})
    assert added.startswith("<system-reminder>\n<recalled-memory>")
    assert f'<fragment path="{INVOICES}"' in added


def test_the_history_is_fetched_only_when_recall_is_due(project, mod):
    project.configure(every=2)
    reply = {"message_type": "assistant_message", "content": ABOUT[INVOICES]}
    said = [{"role": "user", "content": "ok go on"}]
    first, approval, second = (
        mod.turn(each, json.dumps([reply])) for each in (said, [{"type": "approval"}], said)
    )
    assert first == approval == {"diagnostics": [], "historyCalls": 0, "input": None}
    assert INVOICES in second["input"][0]["content"][0]["text"]


@pytest.mark.parametrize("history", ["failing", "hanging"])
def test_without_the_history_the_prompt_still_recalls(mod, history):
    turn = mod.turn(history=history, deadline="8")
    assert INVOICES in turn["input"][0]["content"][0]["text"]
    assert len(turn["diagnostics"]) == 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [(None, "ENOENT"), ("cat >/dev/null; echo '{'", "SyntaxError"), ("exec sleep 600", "deadline")],
)
def test_a_hook_that_is_gone_garbled_or_stuck_leaves_the_turn_alone(mod, script, cause):
    mod.run_instead_of_the_hook(script)
    turn = mod.turn(deadline="0.5" if cause == "deadline" else "30")
    assert turn["input"] is None
    assert cause in turn["diagnostics"][0]


def shell(line, **result):
    return {"toolName": "exec_command", "args": {"cmd": line}, **result}


def test_a_command_is_held_once_and_a_block_follows_a_whole_result(shared_user):
    mod = Mod(shared_user.project(NOTES | RULES))
    held = mod.turn(shell("touch released"))
    assert (held["execution"]["decision"], held.keys() & {"approval", "end"}) == ("deny", set())
    assert RELEASE in held["execution"]["reason"]
    assert "execution" not in mod.turn(shell("touch released"))
    output = "x" * 50_000
    result = mod.turn(shell("npm install x", status="error", output=output))["end"]["result"]
    assert (result["status"], result["output"].startswith(output)) == ("error", True)
    assert PNPM in result["output"]


@pytest.mark.parametrize("script", [None, "cat >/dev/null; echo '{'", "exec sleep 600"])
def test_a_hook_that_is_gone_garbled_or_stuck_lets_a_command_run(shared_user, script):
    mod = Mod(shared_user.project(NOTES | RULES))
    mod.run_instead_of_the_hook(script)
    call = mod.turn(shell("touch released"), deadline="0.5")
    assert call.keys() & {"approval", "execution", "end"} == set()
    assert call["diagnostics"]


def test_a_frozen_daemon_leaves_the_turn_alone_and_recall_comes_back(user):
    mod = Mod(user.project(NOTES))
    os.kill(daemon := user.daemon_pid(), signal.SIGSTOP)
    try:
        assert mod.turn(deadline="0.5")["input"] is None
    finally:
        with suppress(ProcessLookupError):  # the next daemon may have ended it
            os.kill(daemon, signal.SIGKILL)
    assert eventually(lambda: mod.turn([{"role": "user", "content": ABOUT[MIGRATIONS]}])["input"])


def test_the_terminal_shows_what_surfaced_and_once_what_impairs_recall(project, mod):
    (project.paths.feedback).write_text("not a database")
    turn = mod.turn(interface="terminal")
    recalled, warning = turn["shown"]
    assert (recalled, turn["diagnostics"]) == (f"recalled {INVOICES}", [warning])
    assert "recall is impaired" in warning
    assert mod.turn(interface="terminal")["shown"] == []


def test_the_terminal_shows_once_that_the_hook_is_gone(mod):
    mod.run_instead_of_the_hook(None)
    (line,) = mod.turn(interface="terminal")["shown"]
    assert "brain-inject install letta" in line


def test_an_agent_without_a_bank_starts_no_process(mod):
    mod.run_instead_of_the_hook(None)
    mod.agent = "agent-unbound"
    assert mod.turn() == {"diagnostics": [], "historyCalls": 0, "input": None}


def test_a_copy_made_by_hand_says_what_to_do(mod):
    shutil.copy(CHECKOUT / "mods" / "brain-inject.ts", mod.file)
    assert "brain-inject install letta" in mod.turn()["diagnostics"][0]
