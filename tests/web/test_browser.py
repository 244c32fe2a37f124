"""The page in real Chromium, over a real daemon and the real hook."""

import os
import shutil
import signal
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from brain_inject.bank.registry import Registry
from brain_inject.learning._lessons import Citation, Lesson
from brain_inject.learning.bucket import Bucket
from brain_inject.learning.journal import BrainState, Journal, NeuronState
from brain_inject.store import Store
from tests.rigs import apt
from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, UNRELATED
from tests.rigs.waiting import eventually

pytestmark = pytest.mark.external

HTML = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
_NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        if not any(map(shutil.which, _NAMES)):
            apt.install("chromium", "Chromium or Chrome on PATH")
        program = next(filter(None, map(shutil.which, _NAMES)))
        yield playwright.chromium.launch(executable_path=program, timeout=120_000)


@pytest.fixture
def page(browser):
    """Any script error, breach of the policy or request to another host fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
        assert page.evaluate("window.ran") is None
    assert faults == []


@pytest.fixture
def visit(page, serve, project):
    def go(view=""):
        client, keys = serve(project.user.home, project.root)
        page.goto(f"{client.base_url}#key={keys.ticket}")
        page.get_by_role("link", name=view or "Turns").click()

    return go


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_command_serves_helpful_empty_views_until_it_is_stopped(page, shared_user, home):
    project = shared_user.project()
    opener = home / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{home}/opened"\n')
    (home / "opened").touch()
    opener.chmod(0o700)
    with subprocess.Popen(
        [*shared_user.program, "ui"],
        cwd=project.root,
        env=shared_user.environment | {"BROWSER": os.fspath(opener)},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = server.stdout.readline().strip()
            page.goto(address.partition("#")[0])
            expect(page.locator("main")).to_contain_text("needs its key")
            page.goto(address)
            expect(page.locator(".empty pre")).to_contain_text("doctor")
            assert "key" not in page.url
            for key, command in enumerate(["remember", "write tasks", "write graph", "learn"], 2):
                page.keyboard.press(str(key))
                expect(page.locator(".empty pre")).to_contain_text(command)
            opened = eventually(lambda: (home / "opened").read_text().strip())
            assert opened.partition("=")[0] == address.partition("=")[0]
            assert opened != address
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    expect(page.get_by_role("alert")).to_contain_text("has stopped")


def test_turns_appear_live_with_reasons_and_noise_takes_effect(page, visit, project):
    visit()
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


def test_search_read_and_edit_by_keyboard_without_losing_either_change(page, visit, project):
    project.write({"html.md": f"# Zebra {HTML}\n\n{HTML} ![](https://example.com/p) [[invoices]]"})
    visit("Fragments")
    expect(page.locator(".row")).to_have_count(6)
    page.keyboard.press("/")
    page.keyboard.type("zebra")
    expect(page.locator(".row:has(.excerpt)").first).to_contain_text(f"Zebra {HTML}")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".prose")).to_contain_text(HTML)
    assert page.locator("main img, main script").count() == 0
    page.locator(".prose a").press("Enter")
    expect(page.locator("h1")).to_contain_text("Invoice totals")

    file = project.fragments / INVOICES
    page.keyboard.press("e")
    page.get_by_label("Text").fill("# Mine\n\nRound half up.")
    file.write_text("Theirs.")
    page.keyboard.press("Control+s")
    expect(page.get_by_label("On disk")).to_have_text("Theirs.")
    assert file.read_text() == "Theirs."

    page.get_by_role("link", name="Tasks").click()
    expect(page.locator("main")).to_contain_text("No tasks")
    with page.expect_response("**/api/fragment"):
        page.go_back()
    expect(page.get_by_label("On disk")).to_have_count(0)
    expect(page.get_by_label("Text")).to_have_value("# Mine\n\nRound half up.")
    press(page, "Save")
    press(page, "Replace it with mine")
    expect(page.locator(".prose")).to_have_text("Round half up.")
    assert file.read_text() == "# Mine\n\nRound half up."

    press(page, "Mute")
    expect(page.get_by_role("article")).to_contain_text("Muted")


def test_tasks_and_the_graph_follow_the_store(page, visit, project):
    with project.user.acting(), Store(project.root) as store:
        store.write("tasks", "move", {"title": HTML})
        store.write("graph", "a", {"from": "API", "type": "reads", "to": "Postgres"})
        store.write("graph", "b", {"from": HTML, "type": "backs up", "to": "postgres"})
        visit("Tasks")
        expect(page.get_by_label("Pending")).to_contain_text(HTML)
        store.claim("move")
        expect(page.get_by_label("In progress")).to_contain_text(HTML)
        page.keyboard.press("4")
        expect(page.locator(".node")).to_have_count(3)
        page.keyboard.press("j")
        expect(page.locator("h1")).to_have_text("Postgres")
        relations = ["API reads Postgres", f"{HTML} backs up Postgres"]
        expect(page.locator(".relations li")).to_have_text(relations)


def test_neurons_their_events_and_the_review_queue(page, visit, project):
    agent = Registry(project.user.home).find(project.root)
    sources = (Citation("k", "2026-03-14", "a chat"),)
    lessons = {
        title: Lesson("decisions", title, "when it matters", f"{title} {HTML}", sources)
        for title in ("Keep this", "Drop that")
    }
    with Bucket.editing(agent) as bucket:
        bucket.sync(lessons, {"decisions"}, review={"new"})
    journal = Journal(agent)
    journal.save_state(
        BrainState("", (NeuronState("decisions", "Decisions", HTML, False, 2, 0, 0.5),))
    )
    visit("Learning")
    expect(page.get_by_label("Neurons")).to_contain_text("2 lessons")
    journal.append("neuron:observed", "decisions", HTML)
    expect(page.get_by_label("Events")).to_contain_text(HTML)
    page.get_by_label("Keep this").get_by_role("button", name="Accept").click()
    page.get_by_label("Drop that").get_by_role("button", name="Reject").click()
    expect(page.get_by_label("Review queue")).to_contain_text("Nothing is waiting")
    assert [file.name for file in project.paths.private_fragments.glob("learned/*.md")] == [
        "keep-this.md"
    ]


def test_the_theme_follows_the_system_until_one_is_chosen(page, visit):
    light, dark = "rgb(255, 255, 255)", "rgb(22, 25, 27)"
    visit()
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    press(page, "Theme: auto")
    page.reload()
    expect(page.locator("main")).to_contain_text("No turns yet")
    expect(page.locator("body")).to_have_css("background-color", light)
