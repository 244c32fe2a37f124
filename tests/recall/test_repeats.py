"""A fragment does not surface while it is still in the model's context."""

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, INVOICES, NOTES

PROMPT = ABOUT[INVOICES]


@pytest.fixture
def chat(project):
    """A conversation in which the note on invoices has surfaced."""
    chat = project.chat()
    assert chat.say(PROMPT).paths == [INVOICES]
    return chat


def test_the_same_prompt_again_and_again_recalls_once(chat):
    assert [chat.say(PROMPT) for _ in range(3)] == [SILENCE] * 3


def test_that_holds_without_a_transcript(project):
    chat = project.chat()
    assert [chat.submit(PROMPT).paths for _ in range(3)] == [[INVOICES], [], []]


def test_that_holds_far_into_a_conversation(chat):
    for _ in range(12):
        chat.transcript.pad(200_000)
        chat.transcript.exchange("Go on.", "Done.")
    assert chat.say(PROMPT) == SILENCE


@pytest.mark.parametrize("announced", [True, False])
def test_after_compaction_it_surfaces_once_more(chat, announced):
    chat.transcript.compact()
    if announced:
        chat.fire("SessionStart", source="compact")
    assert [chat.say(PROMPT).paths for _ in range(2)] == [[INVOICES], []]


def test_after_clear_it_surfaces_again(chat, project):
    chat.fire("SessionEnd", reason="clear")
    cleared = project.chat()
    cleared.fire("SessionStart", source="clear")
    assert cleared.say(PROMPT).paths == [INVOICES]


def test_a_fork_knows_what_its_parent_was_shown(chat, project):
    fork = project.chat()
    fork.transcript.append(chat.transcript.file.read_text())
    assert fork.submit(PROMPT) == SILENCE


def test_what_was_shown_on_a_rewound_branch_surfaces_again(project):
    chat = project.chat()
    chat.say("Hello.")
    before = chat.transcript.tip
    assert chat.say(PROMPT).paths == [INVOICES]
    chat.transcript.tip = before
    chat.transcript.exchange("Let us start over.", "Okay.")
    assert chat.say(PROMPT).paths == [INVOICES]


def test_a_rename_is_no_news_but_an_edit_is(chat, project):
    (project.fragments / INVOICES).rename(project.fragments / "vat.md")
    project.index()
    assert chat.say(PROMPT) == SILENCE
    project.write({"vat.md": NOTES[INVOICES] + "Credit notes follow the same rule.\n"})
    project.index()
    assert chat.say(PROMPT).paths == ["vat.md"]


@pytest.mark.parametrize("tool", ["Write", "Edit", "Read"])
def test_a_note_that_the_agent_has_written_or_read_is_not_recalled(project, tool):
    chat = project.chat()
    chat.transcript.prompt("Note that down.")
    chat.transcript.tool(tool, {"file_path": str(project.fragments / INVOICES)})
    assert chat.submit(PROMPT) == SILENCE


def test_a_note_that_the_agent_has_remembered_is_not_recalled(project):
    (project.fragments / INVOICES).unlink()
    output = project.run("remember", "-", stdin=NOTES[INVOICES]).stdout
    project.index()
    chat = project.chat()
    command = f"brain-inject remember - <<'NOTE'\n{NOTES[INVOICES]}NOTE"
    chat.transcript.tool("Bash", {"command": command}, output)
    assert chat.submit(PROMPT) == SILENCE
    assert len(project.recalls(PROMPT)) == 1


def test_a_note_that_a_command_has_only_named_is_recalled(project):
    chat = project.chat()
    chat.transcript.prompt("Commit that.")
    chat.transcript.tool("Bash", {"command": f"git add .brain/fragments/{INVOICES}"})
    assert chat.submit(PROMPT).paths == [INVOICES]


def test_the_user_is_told_once_that_the_budget_binds(project):
    project.configure(context_tokens=150, announce=False)
    chat = project.chat()
    notices = [chat.say(prompt).notice for prompt in [*ABOUT.values()] * 2]
    assert ["`context_tokens`" in notice for notice in notices if notice] == [True]
