"""The `sessions` tier: past conversations, searchable exchange by exchange."""

import shutil
from pathlib import Path

import pytest

from brain_inject.harnesses.claude_code.past import read_turns
from brain_inject.harnesses.transcripts.past import TranscriptFile
from tests.harnesses.claude_code.test_transcripts import REPLIES, SAMPLES
from tests.rigs.claude_home import recorded_chat
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, NOTES, UNRELATED
from tests.rigs.waiting import eventually

TOKEN = "ghp_" + "a1B2" * 9
ASKED, ANSWERED = ABOUT[INVOICES], NOTES[INVOICES].splitlines()[-1]


@pytest.fixture
def project(project):
    (project.fragments / INVOICES).unlink()
    return project


def copies(project):
    return sorted(project.paths.sessions.rglob("*.md"))


def found(project):
    return project.json("search", ASKED, "--tier", "sessions")


@pytest.mark.parametrize("name", REPLIES)
def test_a_real_transcript_gives_its_turns(name):
    turns = read_turns(TranscriptFile(SAMPLES / f"{name}.jsonl", name, "", ""))
    assert [turn.reply for turn in turns] == REPLIES[name]


def test_it_is_off_until_asked_for_and_then_searchable_with_date_and_source(project):
    chat = recorded_chat(project)
    chat.say(UNRELATED, "Marmalade.")
    chat.say(ASKED, ANSWERED)
    chat.fire("SessionEnd", reason="other")
    assert "no tier" in project.run("search", "x", "--tier", "sessions", status=1).stderr
    assert not copies(project)

    project.git("init")
    assert "2 new exchanges" in project.run("import", "--sessions").stdout
    hit = found(project)[0]
    assert (hit["text"], hit["date"]) == (f"User: {ASKED}\n\nAgent: {ANSWERED}", "2026-03-14")
    assert f"session {chat.session}, turn 2" in copies(project)[1].read_text()
    assert "sessions" not in project.git("status", "--porcelain", "--untracked-files")
    assert project.recalls(ASKED) == []  # passive recall reads only the tiers that it is told to

    copies(project)[0].unlink()
    chat.transcript.exchange("More?", "No.")
    assert "1 new exchange." in project.run("import", "--sessions").stdout
    assert len(copies(project)) == 2


def test_a_conversation_is_added_when_it_ends_and_never_recalls_itself(project):
    project.run("import", "--sessions")
    project.configure(tiers=["brain", "sessions"])
    chat = recorded_chat(project)
    chat.say(ASKED, ANSWERED)
    chat.fire("SessionEnd", reason="other")
    eventually(lambda: copies(project))
    project.index()
    assert 'collection="sessions"' in project.chat().submit(ASKED).block

    fork = recorded_chat(project)
    shutil.copy(chat.transcript.file, fork.transcript.file)
    for resumed in (chat, fork):
        assert resumed.submit(ASKED) == SILENCE
        assert resumed.submit(ABOUT[MIGRATIONS]).paths == [MIGRATIONS]
        project.index()
        assert found(project) == []
        resumed.fire("SessionEnd", reason="other")
    project.run("import", "--sessions")
    assert len(found(project)) == len(copies(project)) == 1


def test_a_fork_rewrites_a_shared_exchange_only_if_it_has_grown(project):
    chat, fork = recorded_chat(project), recorded_chat(project)
    chat.transcript.exchange(ASKED, ANSWERED)
    chat.transcript.exchange(UNRELATED, "Marmalade.")
    project.run("import", "--sessions")
    shared = copies(project)[0].read_text()
    shutil.copy(chat.transcript.file, fork.transcript.file)
    fork.transcript.reply("Or Biscuit.")
    fork.transcript.exchange("More?", "No.")
    assert "1 new exchange." in project.run("import", "--sessions").stdout
    first, grown, last = (file.read_text() for file in copies(project))
    assert first == shared
    assert "Or Biscuit." in grown
    assert f"session {fork.session}, turn 3" in last
    chat.transcript.exchange("Anything else?", "No.")
    assert "1 new exchange." in project.run("import", "--sessions").stdout
    assert [file.read_text() for file in copies(project)[:2]] == [first, grown]


def test_only_this_projects_conversations_are_taken(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Start")
    project.git("worktree", "add", worktree := project.root.with_name("elsewhere"))
    project.git("init", nested := project.root / "vendor")
    places = {"subfolder": project.root / "src", "worktree": worktree, "nested": nested}
    places["twin"] = Path(*str(project.root).rsplit("-", 1))
    for name, place in places.items():
        recorded_chat(project, place).transcript.exchange("Where?", name)
    project.run("import", "--sessions")
    assert {file.read_text().split()[-1] for file in copies(project)} == {"subfolder", "worktree"}


def test_no_secret_private_text_tool_output_or_recalled_block_is_kept(project):
    block = project.chat().submit(ABOUT[MIGRATIONS]).block
    transcript = recorded_chat(project).transcript
    padding = "and so on " * 1100
    transcript.prompt(f"Use {TOKEN}. {padding}<private>{padding} walrus</private> {block}")
    transcript.context(block)
    transcript.tool("Bash", {"command": "cat badger"}, "badger")
    transcript.reply(f"I used {TOKEN}.")
    project.run("import", "--sessions")
    (copy,) = copies(project)
    assert copy.read_text().endswith("Agent: I used [redacted].\n")
    index = project.user.home.cache / "indexes" / (project.root / ".brain/id").read_text().strip()
    stored = b"".join(file.read_bytes() for file in [copy, *index.glob("catalog.*")])
    assert stored.count(b"I used") > 1
    assert not [word for word in (TOKEN, "walrus", "badger") if word.encode() in stored]
    assert "Celery" not in copy.read_text()
