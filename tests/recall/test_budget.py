"""A long conversation still gets what it clearly needs."""

import pytest

from brain_inject.bank.settings import Settings
from brain_inject.recall._budget import Budget
from brain_inject.text.tokens import estimate_tokens
from fragments_indexer._background import passages

SUBJECTS = [text for text in passages() if len(text) > 80][::3][:45]


@pytest.fixture(scope="module")
def wordy(shared_user):
    """A project with a note of 700 characters on each subject."""
    notes = {f"{n}.md": (f"{text} " * 9)[:700] for n, text in enumerate(SUBJECTS)}
    return shared_user.project(notes)


def talk_through(project, **settings):
    project.configure(**settings)
    chat = project.chat()
    answers = [chat.say(subject) for subject in SUBJECTS]
    return answers, [estimate_tokens(answer.block) for answer in answers]


def test_clear_matches_overdraw_the_default_budget_one_at_a_time(wordy):
    answers, spent = talk_through(wordy)
    assert sum(spent[:-5]) > Settings().context_tokens
    assert [answer.paths for answer in answers[-5:]] == [[f"{n}.md"] for n in range(40, 45)]
    assert max(spent) <= Settings().turn_tokens


def test_a_chosen_budget_is_kept_and_lasts_longer_through_shorter_blocks(wordy):
    _, spent = talk_through(wordy, context_tokens=5000)
    given = list(filter(None, spent))
    assert sum(given) <= 5000
    assert max(given[-3:]) < min(given[:3])


def test_the_last_tokens_are_kept_for_clearer_matches():
    budgets = [Budget.of({"key": spent}, Settings()) for spent in (3000, 4000, 6000, 60_000)]
    assert budgets[0].min_score < 0 < budgets[1].min_score < budgets[2].min_score < 0.9
    assert budgets[2] == budgets[3]
