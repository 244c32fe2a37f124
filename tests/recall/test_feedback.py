import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from brain_inject import UsageError
from brain_inject.bank.marks import FeedbackFile
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation
from brain_inject.recall._gate import Candidate
from brain_inject.recall.feedback import Feedback
from brain_inject.system.sqlite_file import open_database
from tests.rigs.commands import report, run
from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, NOTES, PNPM, RULES

BOTH = "both.md"
REDIS = "The Redis cache evicts login sessions when maxmemory is reached. Why?"
REDIS_AGAIN = "Why are login sessions evicted from our Redis cache once it reaches maxmemory?"
TERRAFORM = "Terraform says that the state is locked in the S3 backend bucket."


def test_noise_holds_a_fragment_back_only_in_similar_conversations(shared_user):
    project = shared_user.project(NOTES | {BOTH: f"# Two pitfalls\n\n{REDIS} {TERRAFORM}"})
    assert [project.recalls(each) for each in (REDIS_AGAIN, TERRAFORM, REDIS)] == [[BOTH]] * 3
    assert "like that of turn 3" in run(project, "feedback", "noise", "both")
    assert [project.recalls(each) for each in (TERRAFORM, REDIS, REDIS_AGAIN)] == [[BOTH], [], []]
    assert report(project, "why", BOTH)["outcome"] == "noise"

    run(project, "feedback", "useful", BOTH, "--turn", "3")
    assert [(m["verdict"], m["turn"]) for m in report(project, "feedback")] == [("useful", 3)]
    assert project.recalls(REDIS) == [BOTH]


def test_noise_works_by_words_where_the_model_cannot_read(shared_user):
    note = (
        "# Миграции зависают\n\nМиграции базы зависают на блокировке таблицы, пока работает воркер."
    )
    project = shared_user.project(NOTES | {"ru.md": note})
    prompt = "Почему миграции базы зависают на блокировке таблицы, пока работает воркер?"
    assert project.recalls(prompt) == ["ru.md"]
    run(project, "feedback", "noise", "ru.md")
    assert project.recalls(prompt) == []


def test_useful_raises_a_score(project):
    project.recalls("Are the totals right?")
    before = report(project, "why", INVOICES)["score"]
    run(project, "feedback", "useful", INVOICES, "--turn", "1")
    project.recalls("Are the totals right?")
    assert report(project, "why", INVOICES)["score"] > before


def test_noise_stays_away_for_the_rest_of_a_conversation_like_the_marked_one(shared_user):
    def play():
        chat = project.chat()
        return [chat.say(prompt).paths for prompt in (REDIS, TERRAFORM, "ok go on")]

    project = shared_user.project(NOTES | {BOTH: f"# Two pitfalls\n\n{REDIS} {TERRAFORM}"})
    assert play() == [[BOTH], [], []]
    run(project, "feedback", "noise", BOTH)
    assert play() == [[], [], []]
    assert project.recalls(TERRAFORM) == [BOTH]


def test_noise_at_a_command_holds_for_that_command_in_any_conversation(shared_user):
    def shown(prompt, command):
        (chat := project.chat()).say(prompt)
        return chat.run(command).paths

    project = shared_user.project(NOTES | RULES)
    assert shown("Add a date picker.", "npm install picker") == [PNPM]
    run(project, "feedback", "noise", PNPM)
    assert shown("The kettle has boiled over again.", "npm install picker") == []


@pytest.mark.parametrize("others", [0, 60])
def test_useful_brings_a_fragment_for_the_same_prompt_however_far_it_is(shared_user, others):
    prompt = "What shall we cook for the guests tonight?"
    meals = {f"meals/{n}.md": f"Guests ate meal {n}, which we had cooked." for n in range(others)}
    project = shared_user.project(NOTES | meals)
    assert INVOICES not in project.recalls(prompt)
    run(project, "feedback", "useful", INVOICES, "--turn", "1")
    assert project.recalls(prompt)[0] == INVOICES
    assert INVOICES not in project.recalls(TERRAFORM)


def test_a_rule_that_was_broken_counts_for_more_everywhere():
    passage = SimpleNamespace(collection="brain", path=INVOICES)
    before, talk = Candidate(passage, 0.1, 0.5, "gate"), Conversation("Anything.")
    (after,) = Feedback(broken=[INVOICES]).rescore([before], talk, None, Settings())
    assert (after.score > before.score, after.barred_by) == (True, None)


def test_marks_leave_and_return_with_a_forgotten_fragment(project):
    run(project, "feedback", "mute", INVOICES)
    run(project, "forget", INVOICES)
    project.write({INVOICES: NOTES[INVOICES]})
    project.index()
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    (project.fragments / INVOICES).unlink()
    run(project, "forget", "--undo")
    project.index()
    assert project.recalls(ABOUT[INVOICES]) == []


def test_a_new_note_does_not_inherit_the_mute_of_a_deleted_one(project):
    run(project, "remember", "Walruses nap at noon.")
    (file,) = project.fragments.glob("walruses*")
    run(project, "feedback", "mute", file.name)
    run(project, "remember", "Walruses nap at noon.")
    assert len(report(project, "feedback")) == 1
    file.unlink()
    run(project, "remember", "Walruses nap at noon.")
    assert report(project, "feedback") == []


def test_a_mute_holds_until_it_is_cleared_and_stays_out_of_git(project):
    file = project.paths.feedback
    assert (report(project, "feedback"), file.exists()) == ([], False)
    run(project, "feedback", "mute", INVOICES)
    assert project.recalls(ABOUT[INVOICES]) == []
    assert report(project, "why", INVOICES)["outcome"] == "muted"
    assert f"{INVOICES} led, but it was muted" in project.run("why").stdout
    assert report(project, "stats")["silences"] == {"muted": 1}
    assert report(project, "search", "invoice totals")[0]["path"] == INVOICES
    assert (file.exists(), file.is_relative_to(project.root)) == (True, False)
    assert report(project, "feedback", "clear", INVOICES) == []
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]


def test_marks_can_follow_a_fragment_and_be_cleared_once_it_is_gone(project):
    run(project, "feedback", "mute", INVOICES)
    FeedbackFile(Registry(project.user.home).find(project.root)).rename(INVOICES, "gone.md")
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    assert "mute    gone.md" in run(project, "feedback")
    assert report(project, "feedback", "clear", "gone.md") == []


def test_what_cannot_be_meant_is_refused(project):
    for arguments, cause in [
        (["noise"], "name the fragment"),
        (["noise", INVOICES], "has surfaced in no recorded turn"),
        (["noise", INVOICES, "--turn", "7"], "holds no turn 7"),
        (["mute", INVOICES, "--turn", "7"], "--turn goes only with"),
        (["mute", "../../secret.md"], "outside this bank"),
    ]:
        with pytest.raises(UsageError, match=cause):
            run(project, "feedback", *arguments)


def test_a_newer_file_is_refused_while_recall_goes_on_and_says_so(project):
    run(project, "feedback", "mute", INVOICES)
    with closing(sqlite3.connect(project.paths.feedback)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match="newer brain-inject"):
        run(project, "feedback", "mute", MIGRATIONS)
    answer = project.chat().submit(ABOUT[MIGRATIONS])
    assert (answer.paths, "newer brain-inject" in answer.notice) == ([MIGRATIONS], True)


@pytest.mark.parametrize("durable", [False, True])
def test_a_durable_file_asks_macos_to_flush_the_drive(tmp_path, durable):
    with open_database(tmp_path / "marks.sqlite", (), durable=durable) as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (durable,)
