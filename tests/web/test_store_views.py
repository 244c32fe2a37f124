"""The views Tasks and Graph in real Chromium."""

import math
from itertools import combinations

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from brain_inject.store import Store
from tests.rigs.browser import HTML, press

pytestmark = pytest.mark.external

LONG = "Some words. " * 46 + "The end."


@pytest.fixture
def store(project):
    with project.user.acting(), Store(project.root) as opened:
        yield opened


def test_tasks_and_the_graph_follow_the_store(page, visit, project, store):
    store.write("tasks", "move", {"title": HTML})
    store.write("graph", "a", {"from": "API", "type": "reads", "to": "Postgres"})
    store.write("graph", "b", {"from": HTML, "type": "backs up", "to": "postgres"})
    visit(project, "Tasks")
    expect(page.get_by_label("Pending")).to_contain_text(HTML)
    store.claim("move")
    expect(page.get_by_label("In progress")).to_contain_text(HTML)
    expect(page.get_by_label("In progress").locator("dd")).to_have_text(project.agent.name)
    page.keyboard.press("4")
    expect(page.locator(".node")).to_have_count(3)
    page.keyboard.press("j")
    expect(page.locator("h1")).to_have_text("Postgres")
    relations = ["API reads Postgres", f"{HTML} backs up Postgres"]
    expect(page.locator(".relations li")).to_have_text(relations)


def test_values_are_shown_whole_and_with_their_structure(page, visit, project, store):
    value = {"title": LONG, "steps": ["dump", "restore"], "why": "One\nTwo", "log": LONG * 3}
    store.write("tasks", "move", value)
    store.write("graph", "Postgres", LONG)
    visit(project, "Tasks")
    card = page.locator(".card")
    expect(card.locator(".own-line").first).to_have_text(LONG)
    expect(card.locator("li")).to_have_text(["dump", "restore"])
    assert "One\nTwo" in card.inner_text()
    press(card, "Show all 1,680 characters")
    expect(card.locator("dd").last).to_have_text(LONG * 3)
    page.keyboard.press("4")
    page.locator(".row").click()
    expect(page.locator(".note")).to_have_text(LONG)


def test_finished_tasks_do_not_push_out_the_live_ones(page, visit, project, store):
    live = store.write("tasks", "z", {"title": "Still to do"})
    done = store.write("tasks", "a", {"status": "done"})
    store.restore(replace(done, key=f"a{number}") for number in range(2000))
    visit(project, "Tasks")
    expect(page.get_by_label("Pending")).to_contain_text(live.value["title"])
    expect(page.locator(".cut")).to_contain_text("201 of 2,002 tasks")


def test_each_relationship_of_a_pair_has_its_own_line_and_label(page, visit, project, store):
    for at, other in enumerate(["Postgres", "ledger", "queue", "cache", "mail"]):
        store.write("graph", f"a{at}", {"from": "billing-api", "type": "reads from", "to": other})
        store.write("graph", f"b{at}", {"from": other, "type": "notifies", "to": "billing-api"})
    visit(project, "Graph")
    expect(page.locator("text.type")).to_have_count(10)
    boxes = page.locator("text.type").evaluate_all("all => all.map(e => e.getBoundingClientRect())")
    for a, b in combinations(boxes, 2):
        sides = (("x", "width"), ("y", "height"))
        assert any(a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at] for at, size in sides)
    halfway = "paths => paths.map(p => p.getPointAtLength(p.getTotalLength() / 2))"
    points = page.locator(".edge").evaluate_all(f"{halfway}.map(p => [p.x, p.y])")
    assert min(math.dist(*pair) for pair in combinations(points, 2)) > 15
    page.get_by_label("Filter").fill("Billing API")
    expect(page.locator(".row .name")).to_have_text(["billing-api"])
