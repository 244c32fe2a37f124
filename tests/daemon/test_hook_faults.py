"""Nothing can break a prompt. `Chat` itself checks each exit status and each output's shape."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.installation import install_copy
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import Project
from tests.rigs.waiting import eventually

PROMPT = ABOUT[INVOICES]


def hurried(project):
    """Open a conversation under the default deadline."""
    chat = project.chat()
    del chat.environment["BRAIN_INJECT_DEADLINE"]
    return chat


def hook_log(user):
    return user.home.socket.with_name("hook.log").read_text()


@pytest.mark.parametrize(
    "stdin",
    [b"", b"not json", b"[]", b"{}", b"\xff\xfe\0", b"[" * 100_000, b'{"prompt": "half'],
    ids=["empty", "text", "list", "no fields", "binary", "nested", "cut short"],
)
def test_unreadable_stdin_gives_silence(project, stdin):
    assert project.chat().pipe(stdin) == SILENCE


@pytest.mark.parametrize(
    "fields",
    [{"prompt": 1}, {"prompt": None}, {"transcript_path": 1}, {"hook_event_name": "NewEvent"}],
)
def test_a_payload_of_another_shape_gives_silence(project, fields):
    assert project.chat().fire("UserPromptSubmit", **fields) == SILENCE


@pytest.mark.parametrize("transcript", [None, "", "/", "/no/such/file"])
def test_recall_goes_on_without_a_transcript(project, transcript):
    answer = project.chat().fire("UserPromptSubmit", prompt=PROMPT, transcript_path=transcript)
    assert answer.paths == [INVOICES]


def test_a_huge_paste_is_used_in_part(project):
    assert project.chat().submit("\n" * 5_000_000 + PROMPT).paths == [INVOICES]


def test_stdin_that_never_ends_is_given_up_on(project):
    command, environment = project.hook_command("UserPromptSubmit"), hurried(project).environment
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, shell=True, env=environment, **streams) as hook:
        assert (hook.wait(60), hook.stdout.read()) == (0, b"")


def test_files_in_the_project_are_not_imported(user):
    project = user.cold_project(NOTES)
    for module in ("rescue", "json", "socket", "brain_inject", "sitecustomize"):
        (project.root / f"{module}.py").write_text("raise SystemExit(2)")
    chat = project.chat()
    chat.environment["PYTHONPATH"] = str(project.root)
    eventually(lambda: chat.submit(PROMPT).paths == [INVOICES])


def test_broken_settings_are_logged_and_shown_once_in_each_conversation(project):
    project.configure(topk=2)
    for chat in (project.chat(), project.chat()):
        assert chat.fire("SessionStart", source="startup") == SILENCE
        answer = chat.submit(PROMPT)
        assert (answer.block, "`topk`" in answer.notice) == ("", True)
        assert chat.submit(PROMPT) == SILENCE
    assert "`topk`" in hook_log(project.user)
    project.configure()
    assert chat.submit(PROMPT).paths == [INVOICES]


def test_indexing_that_fails_is_shown_once(project):
    project.write({".brainignore": b"\xff"})
    chat = project.chat()
    assert ".brainignore" in eventually(lambda: chat.submit("Hello.").notice)
    assert chat.submit("Hello.") == SILENCE


def test_a_deadline_that_is_no_number_is_named(project):
    chat = project.chat()
    chat.environment["BRAIN_INJECT_DEADLINE"] = "2s"
    notices = [chat.submit(PROMPT).notice for _ in range(3)]
    assert sum("BRAIN_INJECT_DEADLINE" in notice for notice in notices) == 1


def test_after_our_package_is_removed_the_prompt_goes_on(user):
    source = install_copy(user)
    project = Project(user, user.folder / "shop")
    project.run("init")
    user.stop_daemon()
    shutil.rmtree(source / "brain_inject")
    chat = project.chat()
    assert chat.submit(PROMPT) == SILENCE
    assert "not recalling: the daemon cannot start" in chat.submit(PROMPT).notice
    for folder in (source, user.folder / "venv"):
        shutil.rmtree(folder)
        assert project.chat().submit(PROMPT) == SILENCE


def test_a_daemon_that_cannot_start_is_not_waited_for_and_its_cause_is_told(user):
    project = user.cold_project(NOTES)
    user.home.log.mkdir(parents=True)
    chat = project.chat()
    assert chat.submit(PROMPT) == SILENCE
    for told in (chat.submit(PROMPT).notice, project.run("index", status=1).stderr):
        assert f"cannot start: [Errno 21] Is a directory: '{user.home.log}'" in told
    user.home.log.rmdir()
    assert chat.submit(PROMPT).paths == [INVOICES]


def test_a_harness_that_ignores_its_childrens_ends_is_told_the_cause_too(user, monkeypatch):
    project = user.cold_project(NOTES)
    user.home.log.mkdir(parents=True)
    ignoring = (
        "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN);"
        " os.execv(sys.argv[1], sys.argv[1:])"
    )
    event = "UserPromptSubmit"
    command = f"{shlex.join([sys.executable, '-c', ignoring])} {project.hook_command(event)}"
    monkeypatch.setattr(project, "hook_command", lambda _: command)
    chat = project.chat()
    assert "Is a directory" in [chat.submit(PROMPT).notice for _ in range(2)][-1]


def test_a_log_that_blocks_does_not_hold_the_hook(user):
    project = user.project(NOTES)
    project.configure(topk=2)
    os.mkfifo(user.home.socket.with_name("hook.log"))  # opening it waits, as a lost mount does
    assert hurried(project).submit(PROMPT) == SILENCE


def test_a_socket_that_never_answers_is_given_up_on_and_replaced(user):
    project = user.cold_project(NOTES)
    user.home.socket.parent.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(str(user.home.socket))
        mute.listen()
        assert hurried(project).submit(PROMPT) == SILENCE
        assert "deadline" in hook_log(user)
        eventually(lambda: hurried(project).submit(PROMPT).paths == [INVOICES])


def test_a_suspended_daemon_is_given_up_on_and_woken(user):
    project = user.project(NOTES)
    os.kill(user.daemon_pid(), signal.SIGSTOP)
    chat = hurried(project)
    assert chat.submit(PROMPT) == SILENCE
    eventually(lambda: chat.submit(PROMPT).paths == [INVOICES])


def test_what_a_killed_daemon_leaves_behind_is_no_obstacle(user):
    project = user.project(NOTES)
    user.kill_daemon()
    assert user.home.socket.exists()
    eventually(lambda: project.recalls(PROMPT) == [INVOICES])
