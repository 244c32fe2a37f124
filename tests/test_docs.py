"""The manual matches the product."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from brain_inject.cli._app import make_app

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(ROOT / "scripts" / "reference.py")["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, "run scripts/reference.py"


def test_the_readme_links_every_page():
    text = README.read_text(encoding="utf-8")
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in text] == []


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_in_an_example_exists_with_its_options():
    root, checked = typer.main.get_command(make_app()), 0
    for page in [README, *PAGES, ROOT / "skills" / "brain-inject" / "SKILL.md"]:
        text = page.read_text(encoding="utf-8")
        for line in re.findall(r"^(?: {4}|\$ )?brain-inject ([a-z].*?)\\?$", text, re.MULTILINE):
            command, words = root, shlex.split(line, comments=True)
            while words and words[0] in getattr(command, "commands", ()):
                command = command.commands[words.pop(0)]
            assert command is not root, f"{page.name}: {line}"
            known = {name for each in command.params for name in each.opts + each.secondary_opts}
            used = {w.partition("=")[0] for w in words if re.match(r"--?[a-z]", w)} - {"--help"}
            assert used <= known, f"{page.name}: {line}"
            checked += 1
    assert checked > 30


def test_the_readmes_first_steps_work(shared_user):
    (steps,) = re.findall(r"```sh\n(brain-inject init.*?)```", README.read_text("utf-8"), re.DOTALL)
    project = shared_user.project()
    for step in steps.splitlines():
        output = project.run(*shlex.split(step, comments=True)[1:]).stdout
    assert "Stop the worker" in output
    assert project.recalls("the migration hangs, waiting for a lock. is it the worker?")
