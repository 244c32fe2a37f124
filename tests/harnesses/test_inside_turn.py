"""The hooks that Codex, Gemini CLI and Letta Code run inside a turn, without those programs."""

import json
import subprocess
import uuid
from pathlib import Path

import pytest

from brain_inject.harnesses.base import MID_TURN
from brain_inject.harnesses.hook_settings import installed_hooks, set_hooks
from brain_inject.harnesses.table import HARNESSES
from brain_inject.protocol.conversation import AgentCall
from tests.rigs.commands import problems, run
from tests.rigs.notes import NOTES, PNPM, RELEASE, RULES
from tests.rigs.user import write_files

SHELLS = {"codex": "Bash", "gemini": "run_shell_command"}


@pytest.fixture
def project(shared_user):
    return shared_user.project(NOTES | RULES)


def output_of(command, payload, user, **variables):
    result = subprocess.run(
        command,
        shell=True,
        input=json.dumps(payload),
        env=user.environment | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return result.stdout


def fire(project, harness, moment, line):
    """Run the installed hook for a shell command in a new conversation."""
    hooks = installed_hooks(project.root / HARNESSES[harness].settings)
    ((event, command),) = [(h.event, each) for h, each in hooks.items() if h.moment == moment]
    call = {"tool_name": SHELLS[harness], "tool_input": {"command": line}}
    payload = {"session_id": str(uuid.uuid4()), "cwd": str(project.root), "hook_event_name": event}
    return output_of(command, payload | call, project.user)


def complaints(project):
    return [each["message"] for each in problems(project)]


@pytest.mark.parametrize("harness", SHELLS)
def test_a_command_is_denied_or_left_alone_and_a_setting_turns_both_hooks_off(project, harness):
    run(project, "install", harness)
    held = fire(project, harness, "command", "touch released")
    assert '"deny"' in held
    assert RELEASE in held
    assert fire(project, harness, "command", "npm install lodash") == ""
    assert PNPM in fire(project, harness, "tools", "npm install lodash")
    project.configure(mid_turn=False)
    assert fire(project, harness, "command", "touch released") == ""
    assert fire(project, harness, "tools", "npm install lodash") == ""


@pytest.mark.parametrize(
    ("harness", "events"),
    [("codex", "PreToolUse, PostToolUse, SubagentStart"), ("gemini", "BeforeTool, AfterTool")],
)
def test_doctor_names_the_hooks_that_an_earlier_install_lacks(project, harness, events):
    run(project, "install", harness)
    hooks = installed_hooks(file := project.root / HARNESSES[harness].settings)
    set_hooks(file, {h: {"command": each} for h, each in hooks.items() if h.moment not in MID_TURN})
    assert complaints(project) == [f"in {file}, the hooks for {events} are missing"]
    run(project, "install", harness)
    assert installed_hooks(file) == hooks


def test_lettas_settings_get_one_hook_and_lose_it_with_the_last_binding(user):
    project, file = user.project(NOTES), user.folder / ".letta/settings.json"
    theirs = {"lastAgent": "agent-1", "hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}}
    write_files(user.folder, {file: json.dumps(theirs)})
    project.run("install", "letta", "--agent", "agent-1")
    ours = json.loads(file.read_text())

    file.write_text(json.dumps(theirs))
    assert complaints(project) == [f"in {file}, the hook for Bash is missing"]
    file.write_text(json.dumps({"hooks": ours["hooks"] | {"disabled": True}}))
    assert complaints(project) == ["letta: `hooks.disabled` turns recall after shell commands off"]
    file.write_text(json.dumps(ours))
    mod = user.folder / ".letta/mods/brain-inject.ts"
    mod.write_text(mod.read_text().replace('"letta", "tools"', '"letta", "end"'))
    assert complaints(project) == [f"in {mod}, the hooks for tools are missing"]

    project.run("uninstall", "letta")
    assert json.loads(file.read_text()) == theirs


def test_lettas_hook_after_bash_answers_only_for_a_call_that_the_mod_has_named(user):
    project = user.project(NOTES | RULES)
    project.run("install", "letta", "--agent", "agent-1")
    (command,) = installed_hooks(user.folder / ".letta/settings.json").values()
    call = {"tool_call_id": "1", "tool_name": "Bash", "tool_input": {"command": "npm install x"}}
    payload = call | {"tool_result": {"status": "success", "output": ""}, "working_directory": "/"}

    def answer(call_id, session):
        senders = {call_id: {"agent_id": "agent-1", "session_id": session, "pid": 1}}
        return output_of(command, payload, user, BRAIN_INJECT_SENDERS=json.dumps(senders))

    assert output_of(command, payload, user) == answer("2", "a") == ""
    assert PNPM in json.loads(answer("1", "a"))["additionalContext"]
    project.configure(mid_turn=False)
    assert answer("1", "b") == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "response", "expected"),
    [
        (
            "run_shell_command",
            {"command": "make"},
            {"llmContent": "Output: boom\nExit Code: 3\nProcess Group PGID: 7"},
            AgentCall("command", "make", "boom", failed=True),
        ),
        (
            "run_shell_command",
            {"command": "make"},
            {"llmContent": "Output: a\nExit Code: 3\nb\nProcess Group PGID: 7"},
            AgentCall("command", "make", "a\nExit Code: 3\nb"),
        ),
        (
            "read_file",
            {"file_path": "a.py"},
            {"llmContent": "Could not read it.", "error": {"message": "File not found"}},
            AgentCall("read", "/shop/a.py", "File not found", failed=True),
        ),
        (
            "read_file",
            {"file_path": "a.png"},
            {"llmContent": {"inlineData": {}}},
            AgentCall("read", "/shop/a.png"),
        ),
    ],
)
def test_geminis_results_are_read_without_their_framing(tool, arguments, response, expected):
    call = {"tool_name": tool, "tool_input": arguments, "tool_response": response}
    payload = {"hook_event_name": "AfterTool", "session_id": "s", "cwd": "/shop"}
    assert HARNESSES["gemini"].event(payload | call, Path("/shop")).calls == (expected,)


def test_an_error_that_gemini_must_handle_itself_is_left_alone():
    response = {"error": {"type": "no_space_left", "message": "No space left on device"}}
    call = {"tool_name": "write_file", "tool_input": {"file_path": "a"}, "tool_response": response}
    payload = {"hook_event_name": "AfterTool", "session_id": "s", "cwd": "/shop"}
    assert HARNESSES["gemini"].event(payload | call, None) is None
