"""Texts, buckets and clocks that the commands once got wrong."""

import datetime as dt
import time

import pytest

from brain_inject.bank import forget
from brain_inject.errors import UsageError
from brain_inject.tending.changes import apply, undo
from brain_inject.tending.plans import plan_split
from fragments_indexer import parse_fragment
from tests.rigs.commands import report, run
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, UNRELATED

TOML = '+++\ntitle = "Otters"\n+++\n## Food\n\nThey eat fish.\n\n## Sleep\n\nThey hold hands.\n'


@pytest.mark.parametrize(
    "text",
    ["- Otters eat fish.", "--force drowns otters", "-5 is too cold for otters", "-Wotters"],
)
def test_a_text_may_start_with_a_dash(project, text):
    project.run("remember", "--tag", "zoo", text, "--bucket", "animals")
    (hit,) = project.json("search", text, "--bucket", "animals", "--tag", "zoo")
    assert hit["text"] == text


def test_a_misspelt_option_is_still_no_text(project):
    assert "--bucket" in project.run("remember", "- Otters.", "--buckt", "a", status=2).stderr


@pytest.mark.parametrize(("pattern", "bucket"), [("drafts/", "drafts/new"), ("otters*", "")])
def test_a_note_that_would_be_ignored_is_refused(project, pattern, bucket):
    project.write({".brainignore": pattern})
    with pytest.raises(UsageError, match=r"\.brainignore ignores"):
        run(project, "remember", "Otters eat fish.", "--bucket", bucket)
    assert not [*project.fragments.rglob("otters*"), *project.fragments.glob("drafts")]


def test_a_note_with_bad_front_matter_is_remembered_with_a_warning(project):
    result = project.run("remember", "---\ntitle: Otters\nauthor: @sam\n---\nThey eat fish.")
    assert "`author`" in result.stderr
    assert project.json("search", "fish")[0]["title"] == "Otters"


def test_toml_stays_toml_when_a_note_is_remembered_and_split(project):
    for _ in range(2):
        run(project, "remember", TOML, "--tag", "zoo")
    run(project, "split", "otters.md")
    notes = report(project, "list", "--tag", "zoo")
    assert [note["title"] for note in notes] == ["Otters: Sleep", "Otters"]
    assert all(note["date"] for note in notes)


def test_a_link_leads_to_an_alias(project):
    project.write({"a.md": "See [[quokka]].", "b.md": "---\naliases: [Quokka]\n---\nBilling."})
    project.index()
    assert "b.md" in run(project, "walk", "a.md", "--depth", "1").partition("wikilink")[2][:20]


@pytest.mark.parametrize(
    "text",
    ["# Log\n\n" + "## Day\n\nDry.\n\n" * 21_000, "# Log\n\n" + "walrus " * 620_000],
    ids=["headings", "one paragraph"],
)
def test_a_note_that_is_too_long_to_index_can_be_split(user, text):
    project = user.cold_project({"log.md": text})
    with user.acting():
        apply(project.agent, plan := plan_split(project.agent, "log.md"))
        parts = [project.file_of(path).read_bytes() for path in plan.outcome.into]
        assert all(parse_fragment(part).body for part in parts)
        for word in ("walrus", "Dry.", "Day"):
            assert b" ".join(parts).decode().count(word) == text.count(word)
        undo(project.agent, "split")
    assert project.file_of("log.md").read_text() == text


def test_the_turn_in_the_log_is_the_one_that_why_takes(project):
    for prompt in (UNRELATED, ABOUT[INVOICES]):
        project.chat().submit(prompt)
    logged = project.json("log")
    assert [each["conversation_turn"] for each in logged] == [1, 1]
    assert [project.json("why", "--turn", str(each["turn"])) for each in logged] == logged


def test_undo_takes_back_the_last_change_though_the_clock_went_back(project, monkeypatch):
    run(project, "move", INVOICES, "first")
    run(project, "forget", CERTIFICATE)

    class Earlier(dt.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls(2001, 1, 1, tzinfo=tz)

    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: 10**18)
        patch.setattr(forget.dt, "datetime", Earlier)
        run(project, "move", "first/invoices.md", "second")
        run(project, "forget", "second/invoices.md")
    assert "second/invoices.md" in run(project, "forget", "--undo")
    run(project, "move", "--undo")
    assert project.file_of("first/invoices.md").exists()
