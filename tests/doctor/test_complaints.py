"""Each of the three complaints is caused, diagnosed, fixed as `doctor` offers, and gone."""

import re
from pathlib import Path

import pytest

from tests.rigs.commands import follow, problems, report, run
from tests.rigs.notes import ABOUT, INVOICES, MIGRATIONS, NOTES, UNRELATED
from tests.rigs.user import Project, write_files


def take_out(fix):
    name, file = re.match(r"take `(\w+)` out of (\S+)", fix).groups()
    Path(file).write_text(re.sub(rf"{name} = .*\n", "", Path(file).read_text()))


def test_stale_an_edit_that_the_refresher_missed(shared_user):
    project = Project(shared_user, shared_user.folder / "stale")
    project.write({"note.md": NOTES[MIGRATIONS]})
    elsewhere = project.root / "note.md"  # a write through a hard link is not seen by a watch
    elsewhere.hardlink_to(project.fragments / "note.md")
    shared_user.project(name="stale")
    run(project, "doctor")
    elsewhere.write_text(NOTES[INVOICES])
    assert project.recalls(ABOUT[INVOICES]) == []
    assert project.recalls(ABOUT[MIGRATIONS]) == []
    assert report(project, "why", "note.md")["outcome"] == "stale"

    (found,) = problems(project)
    assert (found["check"], found["message"]) == ("index", "the index is stale for note.md")
    assert run(project, "doctor", "--fix").startswith("fixed    index")
    project.index()
    assert project.recalls(ABOUT[INVOICES]) == ["note.md"]


def test_irrelevant_a_threshold_that_lets_everything_in(project):
    def recalled():
        chat = project.chat()
        chat.transcript.exchange("Hello.", UNRELATED)
        return chat.submit(UNRELATED).paths

    project.configure(strategy="classic", min_similarity=0)
    assert recalled()
    (note,) = [f for f in report(project, "doctor")["findings"] if f["status"] == "note"]
    take_out(note["fix"])
    assert recalled() == []


def test_nothing_surfaces_since_the_notes_are_in_another_tier(shared_user):
    project = shared_user.project()
    write_files(project.root / "docs", NOTES)
    run(project, "collection", "add", "docs", "--tier", "manuals")
    assert project.recalls(ABOUT[INVOICES]) == []
    assert report(project, "why", "invoices")["outcome"] == "tier"

    (found,) = problems(project)
    line, file = re.fullmatch("set `(.*)` in (.*)", found["fix"]).groups()
    Path(file).write_text(line)
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    run(project, "doctor")


@pytest.mark.parametrize(
    ("name", "value", "outcome"), [("min_similarity", 0.97, "floor"), ("turn_tokens", 20, "budget")]
)
def test_nothing_surfaces_since_a_setting_is_too_strict(project, name, value, outcome):
    project.configure(context_tokens=5000, **{name: value})
    assert project.recalls(ABOUT[INVOICES]) == []
    assert report(project, "why", INVOICES)["outcome"] == outcome

    (found,) = problems(project, "--fix")  # a setting is the user's choice, so this leaves it
    assert found["message"].startswith(f"`{name}` is {value}")
    take_out(found["fix"])
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    run(project, "doctor")


def test_the_same_fragment_again(project):
    prompts = [
        "The Redis cache evicts sessions when maxmemory is reached.",
        "Playwright screenshots are flaky in the nightly pipeline.",
        "Terraform state is locked in the S3 backend bucket.",
        "Webpack source maps are missing from the Sentry release.",
    ]
    project.write({"misc.md": "# Things to know\n\n" + " ".join(prompts)})
    project.index()
    assert [project.recalls(prompt) for prompt in prompts] == [["misc.md"]] * 4
    assert report(project, "stats")["everywhere"] == [
        {"address": "misc.md", "turns": 4, "conversations": 4}
    ]

    (found,) = problems(project)
    follow(project, found["fix"])
    assert project.recalls(prompts[0]) == []
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]
    run(project, "doctor")
