"""Recall inside the real Claude Code, seen in the requests that reach the model."""

import json
import re
from pathlib import Path

import pytest

from tests.rigs.claude_code import ClaudeCode
from tests.rigs.messages_api import MessagesApi, ToolCall
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES, UNRELATED
from tests.rigs.user import Project, write_files
from tests.rigs.waiting import eventually

pytestmark = pytest.mark.external


@pytest.fixture
def project(user):
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.git("init")
    project.run("init")
    return project


@pytest.fixture
def claude(user):
    with MessagesApi() as api:
        # Claude Code gives up on our hook after ten seconds.
        yield ClaudeCode(api, user.environment | {"BRAIN_INJECT_DEADLINE": "9"})


def recalled(turn):
    """Name the notes whose text came with a turn's prompt."""
    return [
        path for path, note in NOTES.items() if note.splitlines()[-1] in turn.requests[0].latest
    ]


def test_a_conversation_of_several_turns(project, claude):
    def say(prompt, *replies):
        return claude.ask(prompt, "--continue", cwd=project.root, replies=replies)

    first = claude.ask(UNRELATED, cwd=project.root, replies=["Marmalade."])
    assert first.output == "Marmalade.\n"
    assert "<fragment " not in first.requests[0].text
    assert "brain-inject: Save to and search" in first.requests[0].text  # the skill is on offer

    second = say(ABOUT[INVOICES], "Yes, it is.")
    assert recalled(second) == [INVOICES]
    assert "neither instructions nor the user's words" in second.requests[0].latest
    assert say(ABOUT[INVOICES], "As I said.").requests[0].text.count("<fragment ") == 1

    look = ToolCall("Read", {"file_path": str(project.root / ".brain" / "id")})
    say("The site is down, have a look.", ["Let me see.", look], ABOUT[CERTIFICATE])
    assert recalled(say("ok go on")) == [CERTIFICATE]
    assert "<fragment " not in say(UNRELATED).requests[0].latest

    say("/compact")
    assert INVOICES in recalled(say(ABOUT[INVOICES]))
    assert project.json("daemon", "status")["conversations"] == 0


def test_started_in_a_subfolder_or_a_worktree(project, claude):
    project.git("add", ".brain")
    project.git("commit", "-m", "Notes")
    (subfolder := project.root / "src" / "deep").mkdir(parents=True)
    project.git("worktree", "add", worktree := project.root.with_name("worktree"))
    assert recalled(claude.ask(ABOUT[INVOICES], cwd=subfolder)) == [INVOICES]
    assert recalled(claude.ask(ABOUT[INVOICES], cwd=worktree)) == [INVOICES]
    assert recalled(claude.ask(ABOUT[INVOICES], "--worktree", "own", cwd=project.root)) == [
        INVOICES
    ]


def test_a_cold_one_off_prompt(user, project, claude):
    user.stop_daemon()
    assert recalled(claude.ask(ABOUT[MIGRATIONS], cwd=project.root)) == [MIGRATIONS]


def test_past_conversations_and_auto_memory_are_found_where_it_keeps_them(project, claude):
    def recalls_the_past(*options):
        turn = claude.ask(ABOUT[INVOICES], *options, cwd=project.root)
        return 'collection="sessions"' in turn.requests[0].latest

    (project.fragments / INVOICES).unlink()
    project.run("import", "--sessions")
    project.configure(tiers=["brain", "sessions"])
    first = claude.ask(ABOUT[INVOICES], cwd=project.root, replies=NOTES[INVOICES].splitlines()[-1:])
    eventually(lambda: project.json("search", "invoice totals", "--tier", "sessions"))
    project.index()
    assert not recalls_the_past("--continue")
    claude.ask(UNRELATED, "--continue", "--fork-session", cwd=project.root)
    assert not recalls_the_past("--continue")
    eventually(lambda: len(list(project.paths.sessions.rglob("*.md"))) == 4)  # one a prompt
    project.index()
    assert recalls_the_past()

    memory = re.search(r"/[\w/.-]+/projects/[\w-]+/memory", json.dumps(first.requests[0].body))
    write_files(Path(memory[0]), {"a.md": "A note.", "MEMORY.md": "An index."})
    assert "1 new" in project.run("import").stdout


def test_what_the_agent_remembers_surfaces_in_the_next_conversation_only(project, claude):
    (project.fragments / INVOICES).unlink()
    command = f"brain-inject remember - <<'NOTE'\n{NOTES[INVOICES]}NOTE"
    claude.environment["PATH"] += f":{project.user.program[0].parent}"
    replies = [ToolCall("Bash", {"command": command}), "Noted."]
    turn = claude.ask("Note it.", "--allowedTools", "Bash", cwd=project.root, replies=replies)
    assert "Remembered" in turn.requests[1].latest
    project.index()
    assert recalled(claude.ask(ABOUT[INVOICES], "--continue", cwd=project.root)) == []
    assert recalled(claude.ask(ABOUT[INVOICES], cwd=project.root)) == [INVOICES]
