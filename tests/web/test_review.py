"""The view Learning in real Chromium."""

import pytest
from playwright.sync_api import expect

from brain_inject.learning._lessons import Citation, Lesson
from brain_inject.learning.bucket import Bucket
from brain_inject.learning.journal import BrainState, Journal, NeuronState
from brain_inject.learning.review import waiting
from tests.rigs.browser import HTML, press

pytestmark = pytest.mark.external


def learn(project, titles, review=("new", "superseded", "withdrawn")):
    sources = (Citation("k", "2026-03-14", "a chat"),)
    lessons = {
        key: Lesson("decisions", title, "when it matters", f"{title} {HTML}", sources)
        for key, title in titles.items()
    }
    with Bucket.editing(project.agent) as bucket:
        bucket.sync(lessons, {"decisions"}, review=review)


def learned(project):
    return sorted(file.stem for file in project.paths.private_fragments.glob("learned/*.md"))


def test_neurons_and_their_events(page, visit, project):
    journal = Journal(project.agent)
    neuron = NeuronState("decisions", "Decisions", HTML, False, 2, 0, 0.5)
    journal.save_state(BrainState("", (neuron,)))
    visit(project, "Learning")
    expect(page.get_by_label("Neurons")).to_contain_text("2 lessons")
    journal.append("neuron:observed", "decisions", HTML)
    expect(page.get_by_label("Events")).to_contain_text(HTML)


@pytest.mark.parametrize(("answer", "files"), [("Accept", ["first"]), ("Reject", [])])
def test_a_double_click_decides_once_and_that_can_be_undone(page, visit, project, answer, files):
    learn(project, {"a": "First", "b": "Second"})
    visit(project, "Learning")
    first = page.get_by_label("First")
    first.get_by_role("button", name=answer).dblclick()
    expect(first).to_contain_text(f"{answer}ed")
    expect(first).to_be_focused()
    page.mouse.down()  # and a click that comes later still
    page.mouse.up()
    expect(page.locator("#toast")).to_be_empty()
    page.reload()
    expect(first).to_contain_text(f"{answer}ed")
    assert ([each.title for each in waiting(project.agent)], learned(project)) == (
        ["Second"],
        files,
    )
    press(first, "Undo")
    expect(first.get_by_role("button")).to_have_text(["Reject", "Accept"])
    assert (len(waiting(project.agent)), learned(project)) == (2, [])


def test_cards_name_the_note_that_gives_way(page, visit, project):
    learn(project, {"a": "Use npm", "b": "Deploy on Fridays"}, review=())
    learn(project, {"a": "Use bun"})
    visit(project, "Learning")
    superseding, withdrawal = page.get_by_label("Use bun"), page.get_by_label("Deploy on Fridays")
    expect(superseding).to_contain_text("takes the place of “Use npm”, learned/use-npm.md")
    press(superseding, "Accept")
    press(withdrawal, "Accept")
    expect(withdrawal.get_by_role("status")).to_contain_text("Forgot “Deploy on Fridays”")
    expect(withdrawal).not_to_contain_text("Accepted")
    assert learned(project) == ["use-bun"]
    for card in (superseding, withdrawal):
        press(card, "Undo")
        expect(card.get_by_role("button", name="Accept")).to_be_visible()
    assert learned(project) == ["deploy-on-fridays", "use-npm"]
