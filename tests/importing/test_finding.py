"""`init` offers the notes that are there already, as collections."""

import shlex

import pytest

from tests.importing.test_notes import MEMORY
from tests.rigs.claude_home import claude_folder_of, recorded_chat
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.repository import ABOUT_HARBOUR, HARBOUR, empty_repository
from tests.rigs.terminal import Terminal
from tests.rigs.user import write_files
from tests.rigs.waiting import eventually

FILES = {
    ".cursor/rules/tls.mdc": "---\ndescription: TLS\nglobs: *.conf,ops/**\nalwaysApply: true\n---\n"
    + NOTES[CERTIFICATE],
    ".claude/rules/crane.md": HARBOUR,
    "docs/adr/0001.md": "# Queues\n\nWe use none.",
    "docs/solutions/a.md": "# Otters\n\nThey swim.",
    "NOTES.md": "# Badgers\n\nThey dig.",
    "CLAUDE.md": "Be kind.",
}


@pytest.fixture
def shop(shared_user):
    project = empty_repository(shared_user, FILES)
    write_files(claude_folder_of(project) / "memory", MEMORY)
    return project


def offers(result):
    lines = (line.partition("brain-inject ")[2] for line in result.stdout.splitlines())
    commands = (shlex.split(line) for line in lines if line.startswith("collection add"))
    return {each[each.index("--name") + 1]: each for each in commands}


def test_each_offer_is_one_command_after_which_the_notes_stay_live(shop):
    recorded_chat(shop).transcript.exchange("Hello.", "Hi.")
    said = shop.run("init")
    assert "import --sessions" in said.stdout
    names = ["auto-memory", "cursor-rules", "docs-adr", "docs-solutions", "root-notes"]
    assert list(offers(said)) == names
    for command in offers(said).values():
        shop.run(*command)
    assert offers(shop.run("init")) == {}
    assert shop.recalls(ABOUT[INVOICES]) == ["invoices.md"]
    assert shop.recalls(ABOUT[CERTIFICATE]) == ["tls.mdc"]
    write_files(claude_folder_of(shop) / "memory", {"crane.md": HARBOUR})
    eventually(lambda: shop.recalls(ABOUT_HARBOUR) == ["crane.md"])


def test_one_harnesss_rules_are_offered_to_another_and_recalled_only_there(shop):
    shop.run("init")
    shop.run(*offers(shop.run("install", "codex"))["claude-rules"])
    assert shop.recalls(ABOUT_HARBOUR) == []
    shop.claude_settings = shop.root / ".codex" / "hooks.json"
    assert shop.recalls(ABOUT_HARBOUR) == ["crane.md"]


def test_on_a_terminal_one_answer_adds_them_all(shop):
    with Terminal(
        [*shop.user.program, "init", "--no-mcp"], shop.root, shop.user.environment
    ) as tty:
        tty.wait_for("Add them all?")
        tty.type("\n")
        tty.wait_for("Next:")
    assert len(shop.json("collection", "list")) == 6
