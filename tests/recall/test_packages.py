"""In a monorepo, a note can belong to a package."""

import pytest

from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.repository import changes, commit, empty_repository, findings, repository
from tests.rigs.user import Project

WEB, API = "run-the-tests-with-vitest.md", "run-the-tests-with-pytest.md"
LAYOUTS = {
    "workspace": {"apps/web/src/a.ts": "", "apps/api/src/a.py": ""},
    "manifests": {"web/package.json": "", "api/pyproject.toml": "", "api/src/a.py": ""},
}


@pytest.fixture(params=LAYOUTS, scope="module")
def packages(request, shared_user):
    project = repository(shared_user, files=LAYOUTS[request.param])
    top = project.root / "apps" if request.param == "workspace" else project.root
    triggers = ["--path", ".", "--kind", "rule", "--when", "run the tests"]
    for package, runner in (("web", "vitest"), ("api", "pytest")):
        text = f"# Run the tests with {runner}\n\nAlways run the tests with {runner}."
        project.run("remember", text, *triggers, "--error", f"E_{runner}_X", cwd=top / package)
    project.index()
    return project, top


def test_run_the_tests_means_those_of_the_package_that_the_agent_is_in(packages):
    project, top = packages
    assert project.chat(top / "web").submit("run the tests").paths == [WEB]
    (chat := project.chat()).cwd = top / "api" / "src"
    assert chat.submit("run the tests").paths == [API]
    assert project.json("why", WEB)["outcome"] == "package"
    for package, note in (("web", WEB), ("api", API)):
        found = project.run("search", "run the tests", "-n", "1", cwd=top / package).stdout
        assert note in found


def test_naming_the_other_package_or_meeting_its_error_brings_its_note(packages):
    project, top = packages
    assert WEB in project.chat(top / "api").submit("run the web tests with vitest").paths
    assert WEB in project.chat(top / "api").run("make tests", "E_vitest_X", failed=True).paths


def test_a_note_about_a_folder_that_is_no_package_counts_everywhere(packages):
    project, top = packages
    project.write({INVOICES: f"---\npaths: [db/migrations/**]\n---\n{NOTES[INVOICES]}"})
    project.index()
    assert project.chat(top / "api").submit(ABOUT[INVOICES]).paths == [INVOICES]


def test_banks_in_packages_share_the_hooks_at_the_top_of_their_repository(shared_user):
    top = empty_repository(shared_user)
    one, two = (Project(shared_user, top.root / name) for name in ("one [1]", "two"))
    one.write(NOTES), two.write({"a.md": "A walrus."})
    for each in (one, two):
        each.run("init")
    assert [path for path in changes(top) if ".brain/" not in path or "/id" in path] == []
    commit(top)
    (sub := one.root / "sub").mkdir()
    two.run("uninstall")
    assert top.chat(sub).submit(ABOUT[INVOICES]).paths == [INVOICES]
    assert top.chat(two.root).submit(ABOUT[INVOICES]).paths == []
    top.claude_settings.unlink()
    assert str(top.claude_settings) in findings(one, "hooks", status=1)[0]["message"]
    one.run("doctor", "--fix")
    one.run("uninstall")
    assert "client.py" not in top.claude_settings.read_text()
