"""The two kinds of note that bypass the gate, through the installed hooks."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.installation import CHECKOUT
from tests.rigs.notes import NOTES
from tests.rigs.rules import PNPM, SCHEMA, with_key
from tests.rigs.waiting import eventually

HOLD = {PNPM: with_key(PNPM, "hold")}
ALWAYS = {SCHEMA: with_key(SCHEMA, "always")}


@pytest.fixture
def chat(shared_user):
    return shared_user.project(NOTES | HOLD).chat()


def before(chat, command):
    return chat.fire("PreToolUse", tool_name="Bash", tool_input={"command": command})


def test_a_command_is_held_once_in_each_context(chat):
    assert not chat.run('grep "npm install" README.md').held
    answer = chat.run("cd web && npm i left-pad")
    assert (answer.held, answer.paths) == (True, [PNPM])
    assert "try it again and it will pass" in answer.block
    assert chat.project.json("log")[-1]["moment"] == "hold"
    assert chat.run("cd web && npm i left-pad") == SILENCE
    assert chat.subagent().run("npm i left-pad").held
    chat.fire("SessionStart", source="compact")
    assert chat.run("npm install").held


def test_a_note_that_was_shown_before_holds_all_the_same(chat):
    assert chat.say("Should we use pnpm or npm? A second lock file breaks the release.").paths == [
        PNPM
    ]
    assert chat.run("npm install").held


def test_three_commands_at_most_are_held_even_in_parallel(shared_user):
    tools = ["alpha", "beta", "gamma", "delta", "epsilon"]
    notes = {f"{t}.md": f"---\ncommands: {t}\nhold: true\n---\nAvoid {t} today.\n" for t in tools}
    chat = shared_user.project(notes).chat()
    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(lambda tool: before(chat, tool), tools * 2))
    held = [path for answer in answers for path in answer.paths]
    assert len(held) == len(set(held)) == 3


def test_a_mute_or_the_setting_disables_it(chat):
    chat.project.configure(mid_turn=False)
    assert before(chat, "npm install") == SILENCE
    chat.project.configure()
    chat.project.run("feedback", "mute", PNPM)
    assert before(chat, "npm install") == SILENCE


def test_if_recall_fails_the_command_runs(chat):
    chat.project.configure(top_k="many")
    assert before(chat, "npm install") == SILENCE


@pytest.mark.parametrize("by_plugin", [False, True])
def test_python_starts_only_once_a_note_holds(project, by_plugin):
    def starts_python():
        command = project.hook_command("PreToolUse")
        argv = [CHECKOUT / "hooks/plugin.sh", "command"] if by_plugin else ["-c", command]
        options = {"env": chat.environment, "input": b"", "capture_output": True}
        return b"client.py" in subprocess.run(["sh", "-x", *argv], check=True, **options).stderr

    chat = project.chat()
    assert before(chat, "npm install") == SILENCE
    eventually(lambda: not starts_python())
    project.write(HOLD)
    eventually(starts_python)
    assert before(chat, "npm install").held


def test_a_note_written_while_no_daemon_ran_holds(user):
    project = user.project(NOTES)
    chat = project.chat()
    chat.say("Hello.")
    flag = eventually(lambda: next(user.home.socket.parent.glob("no-holds-*"), None))
    user.kill_daemon()
    project.write(HOLD)
    flag.write_text(f"{os.getpid()}\n")  # as if another process had got the daemon's id
    chat.fire("SessionStart", source="startup")
    assert before(chat, "npm install").held


def test_an_always_note_comes_once_in_each_context(shared_user):
    chat = shared_user.project(NOTES | ALWAYS).chat()
    assert chat.fire("SessionStart", source="startup").paths == [SCHEMA]
    assert chat.project.json("log")[-1]["moment"] == "start"
    assert chat.say("Hello.") == chat.run("ls") == SILENCE
    assert chat.fire("SessionStart", source="resume") == SILENCE

    chat.delegate("Count the files.")
    for subagent in (chat.subagent(), chat.subagent()):  # the second has no task
        assert subagent.fire("SubagentStart").paths == [SCHEMA]
        assert subagent.run("ls") == SILENCE

    chat.transcript.compact()
    assert chat.fire("SessionStart", source="compact").paths == [SCHEMA]
    assert chat.say("Hello again.") == SILENCE
    assert chat.project.chat().fire("SessionStart", source="clear").paths == [SCHEMA]


def test_the_person_is_told_once_of_an_always_note_that_does_not_fit(shared_user):
    long = "---\nalways: true\n---\n" + "Keep every sentence short and plain. " * 300
    chat = shared_user.project({"style.md": long}).chat()
    start = chat.fire("SessionStart", source="startup")
    assert (start.block, "left out style.md" in start.notice) == ("", True)
    assert chat.say("Name my goldfish.").notice == ""


def test_a_held_command_passes_even_if_some_of_its_notes_did_not_fit(shared_user):
    head = "---\ncommands: [git push]\nhold: true\n---\n"
    chat = shared_user.project({f"{n}.md": f"{head}Check thing {n}." for n in range(5)}).chat()
    assert [chat.run("git push").held for _ in range(2)] == [True, False]
