"""The view Fragments in real Chromium: finding, writing and tending notes."""

import re

import pytest
from playwright.sync_api import expect

from brain_inject.bank.forget import forgotten
from brain_inject.bank.notes import NoteFiles
from brain_inject.bank.sidecar import Dispute, editing_sidecar
from tests.rigs.browser import HTML, open_row, press
from tests.rigs.claude_home import recorded_chat
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES, PNPM, RULES
from tests.rigs.user import write_files

pytestmark = pytest.mark.external

MINE, THEIRS = "# Invoices\n\nRound half up.", "# Invoices\n\nRound half even."


@pytest.fixture
def editing(page, visit, project):
    """The editor, with `MINE` typed over the note on invoices. Give that note's file."""
    visit(project, "Fragments")
    open_row(page, INVOICES)
    press(page, "Edit")
    page.get_by_label("Text").fill(MINE)
    return project.file_of(INVOICES)


def test_search_read_and_edit_by_keyboard(page, visit, project):
    project.write({"html.md": f"# Zebra {HTML}\n\n{HTML} ![](https://example.com/p) [[invoices]]"})
    visit(project, "Fragments")
    expect(page.locator(".row")).to_have_count(6)
    page.keyboard.press("/")
    page.keyboard.type("zebra")
    expect(page.locator(".row:has(.excerpt)").first).to_contain_text(f"Zebra {HTML}")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".prose")).to_contain_text(HTML)
    assert page.locator("main img, main script").count() == 0
    page.locator(".prose a").press("Enter")
    expect(page.locator("h1")).to_contain_text("Invoice totals")

    page.keyboard.press("e")
    page.get_by_label("Text").fill(MINE)
    page.keyboard.press("Control+s")
    expect(page.locator(".prose")).to_have_text("Round half up.")
    assert project.file_of(INVOICES).read_text() == MINE


def test_a_note_is_created_moved_forgotten_and_restored(page, visit, project):
    visit(project, "Fragments")
    press(page, "New note")
    page.get_by_label("Text").fill("# Fridays\n\nDeploys are frozen on Fridays.")
    page.get_by_label("Bucket").fill("rules")
    page.get_by_label("Audience").select_option("private")
    press(page, "Save")
    expect(page.locator(".row[aria-current]")).to_contain_text("rules/fridays.md")
    project.write({"link.md": "See [[rules/fridays]]."})

    press(page, "Move")
    page.get_by_label("New place").fill("ops/certificate.md")
    press(page, "Move")
    expect(page.locator("#toast")).to_contain_text("ops/certificate.md exists")
    page.get_by_label("New place").fill("ops")
    page.keyboard.press("Enter")
    expect(page.locator(".row[aria-current]")).to_contain_text("ops/fridays.md")
    text = (file := project.paths.private_fragments / "ops/fridays.md").read_text()

    page.get_by_role("button", name="Forget", exact=True).dblclick()
    expect(page.locator("h1")).to_have_text("Forgotten")
    expect(page.locator(".row", has_text="Fridays")).to_have_count(1)  # the link to it
    assert not file.exists()
    page.reload()
    press(page, "Forgotten")
    expect(page.locator(".row")).to_contain_text(["ops/fridays.md"])
    press(page, "Restore")
    expect(page.locator(".prose")).to_have_text("Deploys are frozen on Fridays.")
    assert (file.read_text(), forgotten(project.agent)) == (text, [])


def test_an_emptied_note_is_not_saved(page, editing):
    page.get_by_label("Text").fill(" \n")
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("would hold no text")
    assert editing.read_text() == NOTES[INVOICES]


@pytest.mark.parametrize(
    ("choice", "stays", "kept"),
    [("Keep the version on disk", THEIRS, MINE), ("Replace it with mine", MINE, THEIRS)],
    ids=["theirs", "mine"],
)
def test_a_conflict_shows_the_difference_and_loses_neither_version(
    page, editing, choice, stays, kept
):
    editing.write_text(THEIRS)
    press(page, "Save")
    expect(page.locator(".diff .removed")).to_have_text("-Round half even.")
    expect(page.locator(".diff .added")).to_have_text("+Round half up.")
    assert editing.read_text() == THEIRS
    press(page, choice)
    expect(page.locator(".prose")).to_have_text(stays.splitlines()[-1])
    assert editing.read_text() == stays

    press(page, "Forgotten")
    expect(page.locator(".row")).to_have_count(1)
    open_row(page, INVOICES)
    press(page, "Restore")
    expect(page.locator(".prose")).to_have_text(kept.splitlines()[-1])
    press(page, "Forgotten")
    expect(page.locator(".row")).to_have_count(1)
    open_row(page, INVOICES)
    expect(page.locator(".source")).to_contain_text(stays.splitlines()[-1])


def test_a_draft_outlives_a_reload_and_its_file(page, editing):
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_label("Text")).to_have_value(MINE)
    editing.unlink()
    page.reload()
    expect(page.get_by_label("Text")).to_have_value(MINE)
    press(page, "Save")
    press(page, "Put it back with my text")
    expect(page.locator(".prose")).to_have_text("Round half up.")
    assert editing.read_text() == MINE


def test_triggers_are_tried_out_while_typing_and_saved_with_the_audience(page, visit, project):
    chat = recorded_chat(project)
    chat.say(ABOUT[CERTIFICATE])
    chat.run("sudo certbot renew --quiet")
    visit(project, "Fragments")
    open_row(page, CERTIFICATE)
    press(page, "Triggers and audience")
    fired = page.get_by_label("Past moments").locator("li bdi")
    page.get_by_label("Commands their first words").fill("certbot renew\ncertbot revoke")
    expect(fired).to_have_text(["sudo certbot renew --quiet"])
    page.get_by_label("When what someone").fill("nginx serves an expired certificate")
    expect(fired).to_have_text([ABOUT[CERTIFICATE], "sudo certbot renew --quiet"])
    page.get_by_label("Hold:").check()
    page.get_by_label("Audience").select_option("private")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    press(page, "Save")
    expect(page.get_by_role("article")).to_contain_text(f"{CERTIFICATE} · private")
    assert not (project.fragments / CERTIFICATE).exists()
    assert project.chat().run("certbot revoke").held


def test_an_open_form_never_shares_a_note_that_has_become_private(page, visit, project):
    page.on("dialog", lambda dialog: dialog.accept())
    visit(project, "Fragments")
    open_row(page, INVOICES)
    press(page, "Triggers and audience")
    page.get_by_label("Commands their first words").fill("make invoices")
    project.run("move", INVOICES, "--private")
    page.reload()
    press(page, "Save")
    expect(page.locator(".triggers")).to_contain_text("make invoices")
    assert not (project.fragments / INVOICES).exists()

    press(page, "Triggers and audience")
    page.get_by_label("Commands their first words").fill("my own command")
    project.write({INVOICES: THEIRS})  # as a pull might
    press(page, "Save")
    expect(page.locator(".triggers")).to_contain_text("my own command")
    assert (project.fragments / INVOICES).read_text() == THEIRS

    open_row(page, MIGRATIONS)
    expect(page.locator("h1")).to_contain_text("Alembic")
    press(page, "Move")
    project.run("move", MIGRATIONS, "--private")
    page.get_by_label("New place").fill("ops")
    press(page, "Move")
    expect(page.get_by_role("article")).to_contain_text("ops/migrations.md · private")


def test_a_draft_whose_note_has_moved_keeps_a_row(page, project, editing):
    open_row(page, MIGRATIONS)
    project.run("move", INVOICES, "ops")
    open_row(page, "A note that has moved or gone")
    expect(page.get_by_label("Text")).to_have_value(MINE)
    assert not editing.exists()


def test_a_slow_double_click_does_not_press_the_button_that_comes_next(page, project, editing):
    page.set_viewport_size({"width": 400, "height": 800})
    # Both clicks are made in the page, since the second must come within a second by its clock.
    clicked = page.evaluate("""async () => {
      const first = new MouseEvent("click", { detail: 1 });
      const second = new MouseEvent("click", { detail: 1 });
      const forget = () => document.querySelector('[data-key="Forget"]');
      document.querySelector("#save").dispatchEvent(first);
      while (!forget()) await new Promise((resume) => setTimeout(resume, 20));
      return forget().dispatchEvent(second);
    }""")
    press(page, "Mute")
    expect(page.get_by_role("article")).to_contain_text("Muted")
    assert (clicked, editing.read_text(), forgotten(project.agent)) == (True, MINE, [])


def test_the_list_goes_on_following_after_an_answer_is_overtaken(page, visit, project):
    visit(project, "Fragments")
    open_row(page, INVOICES)
    expect(page.locator("h1")).to_contain_text("Invoice")
    held = []

    def hold(route):
        held.append(route)

    page.route("**/api/fragment", hold, times=1)
    with page.expect_request("**/api/fragment"):
        project.write({INVOICES: THEIRS})
    open_row(page, MIGRATIONS)
    expect(page.locator("h1")).to_contain_text("Alembic")
    held[0].continue_()
    project.write({"new.md": "# Zebras\n\nThey are striped."})
    expect(page.locator(".row", has_text="Zebras")).to_be_visible()


def test_the_list_and_the_reader_follow_the_disk(page, visit, shared_user):
    project = shared_user.project()
    visit(project, "Fragments")
    expect(page.locator("main")).to_contain_text("The bank is empty")
    project.run("remember", "Deploys are frozen on Fridays")
    expect(page.locator("main")).not_to_contain_text("The bank is empty")
    open_row(page, "frozen")
    expect(page.locator(".prose")).to_contain_text("Fridays")
    (file,) = project.fragments.glob("*.md")
    file.write_text("Deploys are frozen on Mondays")
    expect(page.locator(".prose")).to_contain_text("Mondays")
    file.unlink()
    expect(page.locator(".row")).to_have_count(0)


def test_filters_find_the_notes_that_need_care(page, visit, shared_user):
    project = shared_user.project(NOTES | {PNPM: RULES[PNPM], "old.md": "Run `src/old.py` first."})
    write_files(project.root, {"src/old.py": ""})
    for arguments in (["init"], ["add", "src"], ["commit", "-m", "Add"]):
        project.git(*arguments)
    visit(project, "Fragments")
    expect(page.get_by_label("Filters")).to_contain_text("Stale 0")
    project.git("rm", "src/old.py")
    project.run("feedback", "mute", MIGRATIONS)
    with editing_sidecar(project.agent) as sidecar:
        sidecar.disputes = [Dispute(PNPM, NoteFiles(project.agent).get(INVOICES).version)]
    project.index()
    for name, addresses in {
        "Muted 1": [MIGRATIONS],
        "No triggers 6": sorted([*NOTES, "old.md"]),
        "In conflict 2": [INVOICES, PNPM],
        "Stale 1": ["old.md"],
    }.items():
        press(page, name)
        expect(page.locator(".row .result")).to_have_text(addresses)
    open_row(page, "old.md")
    expect(page.locator(".note")).to_have_text(re.compile(r"src/old\.py, which git no longer"))
