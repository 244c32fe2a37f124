"""The manual's command lines run, page by page and in order, in a project that fits them."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.rigs.claude_home import recorded_chat
from tests.rigs.user import write_files

DOCS = Path(__file__).parents[2] / "docs"
QUEUE = "Why did we drop the old RabbitMQ queue for Postgres jobs?"
NOTES = {
    "map.md": "# Map\n\nSee [[locks]].\n",
    "misc.md": "# Odds and ends\n\nThe kettle is in the basement.\n",
    "notes/locks.md": "# Locks\n\nThe worker holds one on the jobs table.\n",
    "notes/misc.md": "".join(f"- Shelf {n} holds the spare oars.\n" for n in range(40)),
    "pitfalls/dns.md": "# Stale DNS\n\nThe resolver caches a failed lookup for an hour.\n",
    "decisions/old-queue.md": "# We dropped the old RabbitMQ queue\n\nPostgres holds the jobs.\n",
}
ENDLESS = re.compile(r"(store watch|serve|ui)\b")
"""Tests of their own start and stop these."""
UNDONE_AFTER = {
    "split notes/misc.md": "split --undo",
    "move notes/locks.md pitfalls": "move --undo",
}
"""The line after each of these is another way to do the same."""
TEAMMATES = {"store-sharing.md": ("transcriber", "sentiment")}
"""A team changes the user's settings, so such a page gets a user of its own."""


def examples_in(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    lines = re.findall(r"^(?: {4}|\$ )?brain-inject ([a-z].*)$", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if not ENDLESS.match(line)]


@pytest.mark.parametrize(
    "page",
    [
        "feedback.md",
        "fragments.md",
        "search.md",
        "store.md",
        "store-sharing.md",
        "troubleshooting.md",
    ],
)
def test_a_pages_commands_succeed(request, page):
    user = request.getfixturevalue("user" if page in TEAMMATES else "shared_user")
    project = user.project(NOTES)
    for teammate in TEAMMATES.get(page, ()):
        user.project(name=teammate)
    write_files(user.folder, {"Obsidian/Work/plan.md": "# Plan\n\nShip it.\n"})
    chat = json.dumps({"role": "user", "content": QUEUE})
    write_files(project.root, {"docs/guide.md": "# Guide\n\nRead it.\n", "chat.jsonl": chat})
    assert recorded_chat(project).say(QUEUE).paths == ["decisions/old-queue.md"]
    examples = examples_in(page)
    assert examples
    for words in examples:
        project.run(*(re.sub("^~", str(user.folder), word) for word in words))
        if undo := UNDONE_AFTER.get(" ".join(words)):
            project.run(*undo.split())
