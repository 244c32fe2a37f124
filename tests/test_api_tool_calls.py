"""Tool calls among the messages of `Bank.recall`."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from anthropic.types import ToolUseBlock
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall

from brain_inject import Bank
from brain_inject.harnesses.transcripts.chat import moments_inside_turn
from brain_inject.protocol.chat import read_messages
from brain_inject.protocol.conversation import AgentCall
from tests.rigs.chat_messages import anthropic, completions, responses
from tests.rigs.notes import ABOUT, GENERATED, INVOICES, LOCKFILE, NOTES, PNPM, RULES
from tests.rigs.waiting import eventually

GO = {"role": "user", "content": "Carry on with the ticket."}
INSTALL = {"command": "cd web && CI=1 npm install lodash"}
ERROR = "ERR_PNPM_OUTDATED_LOCKFILE Cannot install with a frozen lockfile"


@pytest.fixture
def project(shared_user):
    return shared_user.project(NOTES | RULES)


@pytest.fixture
def bank(project):
    with project.user.acting():
        return Bank(project.root)


def paths(block):
    return re.findall('<fragment path="(.*?)"', block)


def calls(*messages):
    moments = moments_inside_turn(list(read_messages([GO, *messages])), 5, Path("/shop"))
    return list(moments[-1].calls) if moments else []


@pytest.mark.parametrize("shape", [completions, responses, anthropic])
def test_a_command_an_edit_and_an_error_are_cues(bank, project, shape):
    def recalled(*call):
        return paths(bank.recall([GO, *shape(*call)]))

    assert recalled("run", INSTALL) == [PNPM]
    assert recalled("run", {"command": 'grep "npm install" README.md'}) == []
    assert recalled("save", {"path": str(project.root / "src/generated/client.ts")}) == [GENERATED]
    block = bank.recall([GO, *shape("run_tests", {}, f"{ERROR}\nof the walrus \ud800")])
    assert (paths(block)[0], "walrus" in block) == (LOCKFILE, False)


def test_only_the_last_batch_is_a_cue_and_a_block_that_is_kept_is_not_repeated(bank):
    install, listing = completions("bash", INSTALL), completions("bash", {"command": "ls"})
    block = {"role": "user", "content": bank.recall([GO, *install])}
    assert paths(block["content"]) == [PNPM]
    assert bank.recall([GO, *install, block]) == bank.recall([GO, *install, block, *install]) == ""
    assert bank.recall([GO, *install, *listing]) == bank.recall([GO, *install, GO]) == ""


def test_a_program_that_drops_its_blocks_still_gets_the_prompts_notes(bank):
    asked, install = {"role": "user", "content": ABOUT[INVOICES]}, anthropic("bash", INSTALL)
    assert paths(bank.recall([asked, *install])) == [INVOICES, PNPM]
    kept = {"role": "user", "content": bank.recall([asked])}
    assert paths(bank.recall([asked, kept, *install])) == [PNPM]


def test_each_call_of_recall_is_logged_once(bank, project):
    bank.recall([GO])
    bank.recall([GO, *completions("bash", INSTALL)])
    eventually(lambda: any(each["shown"] for each in project.json("log")))
    assert sorted(each["shown"] for each in project.json("log")) == [[], [PNPM]]


def test_a_note_that_a_tool_has_read_is_not_recalled(bank, project):
    read = responses("open_file", {"filename": str(project.fragments / PNPM)}, RULES[PNPM])
    assert bank.recall([GO, *read, *responses("bash", INSTALL)]) == ""


@pytest.mark.parametrize("setting", [{"mid_turn": False}, {"strategy": "classic"}])
def test_a_setting_leaves_tool_calls_unread(bank, project, setting):
    project.configure(**setting)
    messages = [GO, *completions("bash", INSTALL)]
    assert bank.recall(messages) == bank.recall([GO, {"role": "assistant", "content": "On it."}])
    assert PNPM not in bank.recall(messages)


@pytest.mark.parametrize(
    ("tool", "arguments", "kind", "subject"),
    [
        ("execute", {"cmd": "make"}, "command", "make"),
        ("run_command", {"CommandLine": "make", "Cwd": "/"}, "command", "make"),
        ("runInTerminal", {"text": "make", "wait": True}, "command", "make"),
        ("shell", {"command": ["bash", "-lc", "make all"]}, "command", "make all"),
        ("shell", {"command": "open", "path": "/shop"}, "command", "open"),
        ("execute", {"command": "cat a.py", "path": "/shop"}, "command", "cat a.py"),
        ("str_replace_based_edit_tool", {"command": "view", "path": "a.py"}, "read", "a.py"),
        ("str_replace_based_edit_tool", {"command": "create", "path": "a.py"}, "edit", "a.py"),
        ("mcp__files__read_text_file", {"path": "/shop/src/a.py"}, "read", "src/a.py"),
        ("writeToFile", {"TargetFile": "/etc/hosts", "text": "x"}, "edit", "/etc/hosts"),
        ("change", {"diff": "*** Begin Patch\n*** Update File: a.py\n"}, "edit", "a.py"),
        ("delegate_work", {"task": "Fix the tests."}, "task", "Fix the tests."),
        ("create_task", {"title": "Buy milk"}, "other", "create_task"),
        ("search_files", {"path": "src", "regex": "npm install"}, "other", "search_files"),
        ("get_weather", {"city": "Oslo"}, "other", "get_weather"),
        ("edit", {"path": ["a.py"], "command": ["x"]}, "other", "Edit"),
        ("bash", [1, 2], "other", "bash"),
    ],
)
def test_an_unknown_tool_is_told_by_its_name_and_arguments(tool, arguments, kind, subject):
    (call,) = calls(*completions(tool, arguments))
    assert (call.kind, call.subject) == (kind, subject)


@pytest.mark.parametrize(
    ("tool", "result", "failed"),
    [
        ("deploy", "Traceback (most recent call last):\n  ...\nKeyError: 1", True),
        ("deploy", "3 tests ran\n1 failed, 2 passed", True),
        ("deploy", "3 tests ran\n0 failed", False),
        ("deploy", '{"error": {"code": "E_QUOTA"}}', True),
        ("deploy", {"exit_code": 2, "stderr": "boom"}, True),
        ("deploy", '{"error": null, "exitCode": 0}', False),
        ("search", "src/error.py\nsrc/error/a.py", False),
        ("read_file", "class Error(Exception):", False),
        ("read_file", "Error: no such file", True),
    ],
)
def test_a_failure_is_told_from_the_result(tool, result, failed):
    (call,) = calls(*completions(tool, {"path": "a"}, result))
    assert (call.failed, bool(call.output)) == (failed, failed)


def test_parallel_calls_are_one_batch_whatever_the_order_of_their_results():
    asked = [{"type": "tool_use", "id": c, "name": "sh", "input": {"cmd": c}} for c in "ab"]
    answers = [
        {"type": "tool_result", "tool_use_id": "b", "content": "B", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": "A"},
    ]
    assert calls({"role": "assistant", "content": asked}, {"role": "user", "content": answers}) == [
        AgentCall("command", "b", "B", failed=True),
        AgentCall("command", "a", "A"),
    ]


def test_the_tools_that_are_built_into_the_responses_api():
    printed = {"stdout": "", "stderr": "boom", "outcome": {"type": "exit", "exit_code": 1}}
    assert calls(
        {"type": "shell_call", "call_id": "1", "action": {"commands": ["cd web", "make"]}},
        {"type": "local_shell_call", "call_id": "2", "action": {"command": ["ls", "a b"]}},
        {"type": "apply_patch_call", "call_id": "3", "operation": {"path": "a.py", "diff": ""}},
        {"type": "custom_tool_call", "call_id": "4", "name": "bash", "input": "pwd"},
        {"type": "computer_call", "call_id": "5", "action": {"type": "click"}},
        {"type": "shell_call_output", "call_id": "1", "output": [printed]},
        {"type": "local_shell_call_output", "id": "2", "output": ""},
        {"type": "apply_patch_call_output", "call_id": "3", "status": "failed"},
        {"type": "custom_tool_call_output", "call_id": "4", "output": "/"},
        {"type": "computer_call_output", "call_id": "5", "output": {"image_url": "data:"}},
    ) == [
        AgentCall("command", "cd web\nmake", "boom", failed=True),
        AgentCall("command", "ls 'a b'"),
        AgentCall("edit", "a.py", failed=True),
        AgentCall("command", "pwd", "/"),
        AgentCall("other", "computer"),
    ]


def test_the_objects_of_the_sdks_and_older_shapes_are_read():
    asked, answer = completions("sh", {"cmd": "ls"})
    _, item, output = responses("sh", {"cmd": "ls"})
    use, result = anthropic("sh", {"cmd": "ls"})
    langchain = SimpleNamespace(type="ai", tool_calls=[{"id": "1", "name": "sh", "args": "ls"}])
    for messages in [
        (ChatCompletionMessage(**asked), answer),
        (ResponseFunctionToolCall(**item), output),
        (use | {"content": [ToolUseBlock(**use["content"][0])]}, result),
        (langchain, {"type": "tool", "tool_call_id": "1", "name": "sh", "content": "ok"}),
        (
            {"role": "assistant", "function_call": asked["tool_calls"][0]["function"]},
            {"role": "function", "name": "sh", "content": "ok"},
        ),
    ]:
        assert calls(*messages) == [AgentCall("command", "ls", "ok")]


def test_a_call_that_has_no_result_yet_is_no_moment():
    assert calls(completions("bash", INSTALL)[0]) == []
