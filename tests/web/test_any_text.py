"""Right-to-left text and wide tables, by where Chromium draws their words."""

import pytest
from playwright.sync_api import expect

from brain_inject.store import Store
from tests.rigs.browser import left_to_right, open_row, press
from tests.web.test_review import learn

pytestmark = pytest.mark.external

SENTENCES = {
    "Hebrew": ["ראשון", "Docker", "אחרון"],
    "Arabic": ["الأول", "Docker", "الأخير"],
    "English first": ["Docker", "ראשון", "אחרון"],
}
CODE = "```sh\n" + "make it\n" * 9 + "```\n"
TABLE = """| Service | Port | Owner | Since | Replicas | Notes |
|---|---|---|---|---|---|
| billing-api | 54321 | payments | 2026-01-02 | 12 | {} |"""


@pytest.mark.parametrize("words", SENTENCES.values(), ids=SENTENCES)
def test_a_sentence_runs_from_right_to_left_in_every_view(page, visit, project, words):
    def check(*selectors):
        for selector in selectors:
            element = page.locator(selector, has_text=text).first
            assert left_to_right(element, *words) == words[::-1], selector

    text = " ".join(words)
    project.write({"a.md": f"# {text}\n\n{text}\n\n- {text}\n\n| {text} |\n|---|\n\n{CODE}"})
    project.index()
    project.recalls(text)
    learn(project, {"a": text})
    with project.user.acting(), Store(project.root) as store:
        store.write("tasks", "a", {"title": text, "steps": [text]})
        store.write("graph", text, text)
    visit(project)
    check(".row .name", "h1", ".candidate .title", ".cues dd")
    page.keyboard.press("2")
    open_row(page, "a.md")
    check(".prose p", ".row .name", "h1", ".prose li", ".prose th")
    press(page, "Edit")
    assert page.get_by_label("Text").evaluate("area => area.matches(':dir(rtl)')")
    page.keyboard.type(f"{text}\n")
    project.write({"a.md": "Theirs."})
    press(page, "Save")
    check(".diff .added")
    page.get_by_role("link", name="Tasks").click()
    check(".card .title", ".card li")
    page.get_by_role("link", name="Graph").click()
    open_row(page, text)
    check(".note", ".row .name", "h1", ".node text")
    page.get_by_role("link", name="Learning").click()
    check(".card strong")


def test_a_relationship_reads_the_same_way_in_any_script(page, visit, project):
    project.run("store", "write", "graph", "a", '{"from": "דנה", "type": "מנהלת", "to": "יוסי"}')
    visit(project, "Graph")
    words = ["דנה", "מנהלת", "יוסי"]
    assert left_to_right(page.locator(".relations li"), *words) == words


@pytest.mark.parametrize("width", [1280, 400])
def test_a_wide_table_scrolls_and_breaks_no_value(page, visit, project, width):
    project.write({"ports.md": TABLE.format("Drain it before every deploy. " * 6)})
    page.set_viewport_size({"width": width, "height": 800})
    visit(project, "Fragments")
    open_row(page, "ports.md")
    cells = ["billing-api", "54321", "payments", "2026-01-02"]
    assert left_to_right(page.locator("table"), *cells) == cells
    expect(page.locator("main")).to_have_js_property("scrollWidth", width)
