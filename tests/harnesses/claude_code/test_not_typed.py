"""What no person typed is not the user's: it is no cue, and is neither kept nor learned."""

import pytest

from brain_inject.harnesses.claude_code.past import read_turns
from brain_inject.harnesses.transcripts.past import TranscriptFile
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, INVOICES

TOPIC = ABOUT[INVOICES]


def kept_prompts(chat):
    """Give the prompts as `learn` and the `sessions` tier read them."""
    return [turn.prompt for turn in read_turns(TranscriptFile(chat.transcript.file, "", "", ""))]


@pytest.mark.parametrize("tag", ["ide_opened_file", "ide_selection", "ide_diagnostics"])
def test_an_editors_tags(project, tag):
    chat = project.chat()
    assert chat.say(f"<{tag}>The user selected:\n<b>{TOPIC}</b></{tag}>\nHello.") == SILENCE
    assert chat.say("ok go on") == SILENCE
    assert "invoice" not in project.run("log", "--json").stdout.replace(INVOICES, "")
    assert kept_prompts(chat) == ["Hello.", "ok go on"]


def test_a_tag_that_the_user_only_mentions_stays(project):
    chat = project.chat()
    assert chat.say(prompt := f"<ide_selection> aside: {TOPIC}").paths == [INVOICES]
    assert kept_prompts(chat) == [prompt]


@pytest.mark.parametrize(
    ("source", "marks"),
    [
        ("loop_wakeup", {"turnOrigin": "scheduled"}),
        ("schedule_wakeup", {"origin": {"kind": "task-notification"}}),
        ("system", {"promptSource": "system"}),
    ],
)
def test_a_prompt_from_a_timer_or_the_system(project, source, marks):
    chat = project.chat()
    assert chat.fire("UserPromptSubmit", prompt=TOPIC, source=source) == SILENCE
    assert project.json("log") == []
    chat.transcript.prompt(TOPIC, **marks)
    chat.transcript.reply("Okay.")
    assert chat.say("ok go on") == SILENCE
    assert kept_prompts(chat) == ["", "ok go on"]
    assert chat.fire("UserPromptSubmit", prompt=TOPIC, source="user").paths == [INVOICES]
