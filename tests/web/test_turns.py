"""The view Turns in real Chromium, over a real daemon and the real hook."""

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import HTML, open_row, press
from tests.rigs.notes import ABOUT, CERTIFICATE, LOCKFILE, MIGRATIONS, NOTES, PNPM, RULES, UNRELATED

pytestmark = pytest.mark.external


def test_turns_appear_live_with_reasons_and_noise_takes_effect(page, visit, project):
    visit(project)
    expect(page.locator("main")).to_contain_text("No turns yet")
    assert project.recalls(ABOUT[MIGRATIONS]) == [MIGRATIONS]
    assert project.recalls(f"{UNRELATED} {HTML}") == []
    detail = page.get_by_role("article")
    expect(detail.locator("h1")).to_contain_text(HTML)
    expect(detail.locator(".note")).to_contain_text("Silent")

    gate = page.locator("path.gate").evaluate("path => path.getBBox().y")
    assert float(page.locator("circle.shown").get_attribute("cy")) < gate
    assert float(page.locator("circle.held").last.get_attribute("cy")) > gate

    page.keyboard.press("j")
    expect(detail.locator(".shown")).to_contain_text("The Celery worker holds a transaction")
    for key in ("Tab", "Tab", "Tab", "Enter"):  # past the title and Useful
        page.keyboard.press(key)
    noise = detail.locator(".shown").get_by_role("button", name="Noise")
    expect(noise).to_have_attribute("aria-pressed", "true")
    expect(noise).to_be_focused()
    assert project.recalls(ABOUT[MIGRATIONS]) == []
    expect(page.locator(".row")).to_have_count(3)
    page.locator(".row").first.click()
    expect(detail.locator(".note")).to_contain_text("marked as noise")


def test_moments_stay_with_their_turn_and_say_what_brought_each_note(page, visit, shared_user):
    project = shared_user.project(NOTES | RULES)
    one, other = project.chat(), project.chat()
    one.say("Please add zod.")
    other.say(UNRELATED)
    one.run("git status")
    assert one.run("cd web && npm install zod").paths == [PNPM]
    other.say("Thanks.")
    error = "Resolving\nfailed: ERR_PNPM_OUTDATED_LOCKFILE in web\nDone"
    assert one.run("make", error, failed=True).paths == [LOCKFILE]
    visit(project)

    first, second = (page.get_by_label(f"Conversation {each.session}") for each in (one, other))
    names = ["Please add zod.", "run cd web && npm install zod", "run make (failed)"]
    expect(first.locator(".name")).to_have_text(names)
    expect(second.locator(".name")).to_have_text(["Thanks.", UNRELATED])
    expect(page.locator("figcaption")).to_contain_text("spoke in 1 of the last 3 turns")
    brought = page.locator(".candidate.shown .reason code")
    expect(brought).to_have_text("failed: ERR_PNPM_OUTDATED_LOCKFILE in web")
    open_row(page, "npm install zod")
    expect(brought).to_have_text("cd web && npm install zod")
    press(first, "Show 1 silent moment")
    expect(first.locator(".name")).to_have_text([names[0], "run git status", *names[1:]])


def test_a_silent_moment_gives_a_note_the_trigger_that_it_lacked(page, visit, project):
    def fail():
        chat = project.chat()
        chat.say("Ship it.")
        return chat.run("./ship eu", "error: the gateway refused job 4711", failed=True).paths

    assert fail() == []
    visit(project)
    expect(page.locator(".call")).to_contain_text("./ship eu")
    press(page, "A note should have come here…")
    expect(page.locator(".missed label")).to_have_text(
        ["errors: error: the gateway refused job", "commands: ship eu"]
    )
    page.get_by_label("Which note").fill("certbot")
    press(page.locator(".missed").get_by_label(CERTIFICATE), "This note")
    expect(page.get_by_label("Past moments").locator("li")).to_contain_text(["./ship eu"])
    assert project.file_of(CERTIFICATE).read_text() == NOTES[CERTIFICATE]
    press(page, "Save")
    expect(page.locator(".triggers")).to_contain_text("the gateway refused job")
    assert fail() == [CERTIFICATE]


def test_one_mark_is_taken_back_and_a_mute_is_named_as_the_cause(page, visit, project):
    def marks():
        return [(each["verdict"], each["turn"]) for each in project.json("feedback")]

    for turn in ("1", "2"):
        project.recalls(ABOUT[MIGRATIONS])
        project.run("feedback", "useful", MIGRATIONS, "--turn", turn)
    project.run("feedback", "mute", MIGRATIONS)
    assert project.recalls(ABOUT[MIGRATIONS]) == []
    visit(project)
    expect(page.locator(".note")).to_contain_text(f"{MIGRATIONS} led, but it was muted")
    expect(page.locator(".row").first).to_contain_text("a note was muted")
    note = page.get_by_role("group", name=MIGRATIONS)
    press(note, "Mute")
    expect(note.locator("[aria-pressed=true]")).to_have_count(0)
    assert marks() == [("useful", 1), ("useful", 2)]

    page.locator(".row").last.click()
    note.get_by_role("button", name="Useful", pressed=True).click()
    expect(note.locator("[aria-pressed=true]")).to_have_count(0)
    assert marks() == [("useful", 2)]
    note.get_by_role("link").click()
    press(page, "Take back")
    expect(page.locator(".marks")).to_have_count(0)
    assert marks() == []


def test_a_cleared_turn_leaves_the_pane(page, visit, project):
    project.recalls(ABOUT[MIGRATIONS])
    visit(project)
    open_row(page, "Alembic")
    expect(page.locator("h1")).to_contain_text("Alembic")
    project.run("log", "--clear")
    expect(page.locator("main")).to_contain_text("No turns yet")
    project.recalls(UNRELATED)
    expect(page.locator("h1")).to_have_text(UNRELATED)
    expect(page.locator("main")).not_to_contain_text("My Alembic")
