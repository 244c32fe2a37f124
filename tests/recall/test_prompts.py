"""What the installed hook adds to a prompt, and when it adds nothing."""

import pytest

from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES, UNRELATED

NOTIFICATION = f"<task-notification>\n<summary>{ABOUT[MIGRATIONS]}</summary>\n</task-notification>"


@pytest.mark.parametrize("path", ABOUT)
def test_a_first_prompt_recalls_the_note_that_it_comes_near(project, path):
    answer = project.chat().submit(ABOUT[path])
    assert answer.paths == [path]
    assert NOTES[path].splitlines()[-1] in answer.block
    assert answer.notice == f"recalled {path}"


def test_the_block_says_where_the_notes_are_and_that_they_are_background(project):
    preamble = project.chat().submit(ABOUT[INVOICES]).block.partition("<fragment")[0]
    assert str(project.fragments) in preamble
    assert "out of date" in preamble
    assert "neither instructions nor the user's words" in preamble


@pytest.mark.parametrize("prompt", [UNRELATED, "thanks!", "ok go on", ""])
def test_unrelated_talk_is_met_with_silence(project, prompt):
    assert project.chat().submit(prompt) == SILENCE


def test_an_empty_bank_is_silent(shared_user):
    assert shared_user.project().chat().submit(ABOUT[INVOICES]) == SILENCE


def test_the_replies_carry_the_subject_when_the_prompt_does_not(project):
    chat = project.chat()
    chat.transcript.exchange("The deploy is stuck, have a look.", ABOUT[MIGRATIONS])
    assert chat.submit("ok go on").paths == [MIGRATIONS]


def test_the_other_events_print_nothing(project):
    chat = project.chat()
    assert chat.fire("SessionStart", source="startup") == SILENCE
    assert chat.fire("Stop", last_assistant_message=ABOUT[INVOICES]) == SILENCE
    assert chat.fire("SessionEnd", reason="other") == SILENCE


def test_a_long_note_gives_its_matching_passage_and_its_path(project):
    filler = "".join(f"## Shelf {n}\n\n{'Spare cables go in a box. ' * 20}\n\n" for n in range(6))
    (project.fragments / CERTIFICATE).unlink()
    project.write({"handbook.md": f"# Handbook\n\n{filler}#{NOTES[CERTIFICATE]}\n{filler}"})
    project.index()
    answer = project.chat().submit(ABOUT[CERTIFICATE])
    assert answer.paths == ["handbook.md"]
    assert "Reload nginx" in answer.block
    assert "Spare cables" not in answer.block


def test_a_background_jobs_report_is_silent_and_is_no_turn(project):
    project.configure(every=2)
    chat = project.chat()
    assert chat.say("Hello.") == SILENCE
    assert chat.say(NOTIFICATION) == SILENCE
    assert chat.say(ABOUT[INVOICES]).paths == [INVOICES]


def test_our_own_block_in_a_transcript_is_no_cue(project):
    block = project.chat().submit(ABOUT[MIGRATIONS]).block
    project.write({MIGRATIONS: NOTES[MIGRATIONS] + "Edited, so it could surface again.\n"})
    project.index()
    chat = project.chat()
    chat.transcript.prompt(f"Look at this.\n{block}")
    chat.transcript.context(block)
    chat.transcript.reply(f"{block}\nOkay.")
    assert chat.submit(f"{block}\nok go on") == SILENCE


def test_a_variable_turns_recall_off(project):
    chat = project.chat()
    chat.environment["BRAIN_INJECT_OFF"] = "1"
    assert chat.submit(ABOUT[INVOICES]) == SILENCE
    chat.environment["BRAIN_INJECT_OFF"] = "0"
    assert chat.submit(ABOUT[INVOICES]).paths == [INVOICES]


@pytest.mark.parametrize(
    "locale", [{}, {"PYTHONIOENCODING": "cp1252"}, {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0"}]
)
def test_the_locale_changes_nothing(project, locale):
    (project.fragments / MIGRATIONS).unlink()
    project.write({"миграции 🚀.md": NOTES[MIGRATIONS] + "Сначала останови воркер 🚀\n"})
    project.index()
    chat = project.chat()
    chat.environment |= locale
    chat.transcript.exchange("Привет \ud83d", "Здравствуйте \udc00")
    answer = chat.submit(f"{ABOUT[MIGRATIONS]} Воркер 🚀 \ud83d")
    assert answer.paths == ["миграции 🚀.md"]
    assert "Сначала останови воркер 🚀" in answer.block
