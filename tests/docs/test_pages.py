"""The manual matches the product."""

import re
import runpy
import shlex
from collections import Counter
from pathlib import Path

import pytest
import typer

from brain_inject.cli.app import make_app

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [*sorted((ROOT / "docs").glob("*.md")), ROOT / "benchmarks" / "README.md"]


def path_of(page):
    return page.relative_to(ROOT).as_posix()


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_in(page):
    """Name each heading as GitHub does, which numbers a name that comes again."""
    anchors, seen = set(), Counter()
    for heading in re.findall(r"^#+ (.*)$", without_code_blocks(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return anchors


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(ROOT / "scripts" / "reference.py")["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, "run scripts/reference.py"


def test_the_readme_links_every_page():
    text = README.read_text(encoding="utf-8")
    assert [path for path in map(path_of, PAGES) if f"({path})" not in text] == []


@pytest.mark.parametrize("page", [README, *PAGES], ids=path_of)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not leads_somewhere(link, page)] == []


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
