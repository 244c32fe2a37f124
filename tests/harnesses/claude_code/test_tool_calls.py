"""Recall after tool calls, through the installed hooks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.installation import CHECKOUT
from tests.rigs.notes import NOTES
from tests.rigs.rules import ERROR, PNPM, PORT, RULES, SCHEMA


@pytest.fixture(params=["2.1.100", "2.1.358"], ids=["single", "batch"])
def project(request, shared_user, on_path):
    on_path(shared_user, request.param)
    return shared_user.project(NOTES | RULES)


def edit(chat, file):
    return chat.use("Edit", {"file_path": str(file), "old_string": "a", "new_string": "b"})


def test_a_command_and_an_error_bring_their_notes_once(project):
    chat = project.chat()
    assert chat.say("Go ahead.") == SILENCE
    assert chat.run('grep -r "npm install" docs') == SILENCE
    assert chat.run("cd web && CI=1 npm install left-pad").paths == [PNPM]
    assert chat.run("npm install right-pad") == SILENCE
    answer = chat.run("./start", ERROR, failed=True)
    assert answer.paths == [PORT]
    assert "while starting" not in answer.block


def test_the_error_of_any_tool_is_a_cue_but_what_a_file_says_is_not(project):
    chat = project.chat()
    assert chat.use("Read", {"file_path": "/notes.txt"}, f"1\t{ERROR}") == SILENCE
    error = "MCP error -32603: ERR_WALRUS_PORT_TAKEN"
    assert chat.use("mcp__emulator__start", {}, error, failed=True).paths == [PORT]


def test_both_ends_of_a_huge_output_are_cues(project):
    filler = '<li class="row">nothing to see</li>\n' * 30_000
    for output in (f"{ERROR}\n{filler}", f"{filler}{ERROR}"):
        assert project.chat().run("./start", output).paths == [PORT]


def test_paths_start_at_the_root_in_a_subfolder_or_a_worktree(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Start")
    project.git("worktree", "add", worktree := project.root.with_name(f"{project.root.name}-w"))
    (web := project.root / "web").mkdir()
    assert edit(project.chat(web), "generated/schema.ts").paths == [SCHEMA]
    assert edit(project.chat(worktree), worktree / "web/generated/schema.ts").paths == [SCHEMA]
    assert edit(project.chat(), "/elsewhere/web/generated/a.c") == SILENCE


@pytest.mark.parametrize("plugin_first", [True, False])
def test_beside_the_plugin_a_call_is_answered_once(project, plugin_first):
    chat = project.chat()
    chat.environment["CLAUDE_PLUGIN_ROOT"] = str(CHECKOUT)
    chat.hook_files.insert(0 if plugin_first else 1, CHECKOUT / "hooks/hooks.json")
    assert chat.run("npm install left-pad").paths == [PNPM]
    assert chat.run("./start", ERROR, failed=True).paths == [PORT]
    assert len(project.json("log")) == 2


@pytest.mark.parametrize("setting", [{"mid_turn": False}, {"strategy": "classic"}])
def test_a_setting_turns_it_off(project, setting):
    project.configure(**setting)
    assert project.chat().run("npm install left-pad") == SILENCE
    assert project.json("log") == []


def test_what_came_with_one_of_several_parallel_calls_is_not_repeated(project):
    chat = project.chat()
    chat.say("Go ahead.")
    calls = chat.transcript.tip
    assert chat.run("npm install left-pad").paths == [PNPM]
    chat.transcript.tip = calls
    chat.transcript.prompt([{"type": "tool_result", "tool_use_id": "other", "content": "ok"}])
    assert chat.run("npm install right-pad") == SILENCE


def test_hooks_that_run_at_once_show_a_note_once(project):
    chat = project.chat()

    def finish(number):
        call = {"tool_name": "Bash", "tool_input": {"command": f"npm i x{number}"}}
        return chat.fire_all("PostToolUse", **call) + chat.fire_all(
            "PostToolBatch", tool_calls=[call]
        )

    with ThreadPoolExecutor(8) as pool:
        assert [each.paths for found in pool.map(finish, range(8)) for each in found] == [[PNPM]]
