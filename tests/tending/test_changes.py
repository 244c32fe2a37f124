"""`split` and `move`, on files alone."""

import datetime as dt
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_inject.bank.marks import FeedbackFile, Mark, StoredMark
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.system.home import Home
from brain_inject.tending import changes
from brain_inject.tending._cutting import cut
from brain_inject.tending.changes import apply, undo
from brain_inject.tending.plans import plan_move, plan_split
from tests.rigs.user import write_files

MISC = """\
---
title: Shop
description: >
  Odds and ends
tags: [ops]  # ours
date: 2026-01-05
---
## Backups

They run at night. See [how keys change](#rotating-the-signing-keys).

## Rotating the signing keys

Follow the [runbook][book].

### Cause

```sh
## not a heading
```

## DNS

Records live at the registrar.

[book]: https://example.com/book
"""


@pytest.fixture
def agent(home):
    return Registry(Home.find()).register(home / "project")


def files(agent):
    found = (file for file in agent.fragments.rglob("*") if file.is_file())
    return {str(file.relative_to(agent.fragments)): file.read_bytes().decode() for file in found}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a](../old/note.md)", "[a](../new/deep/renamed.md)"),
        ('[a](../old/note.md#top "Title")', '[a](../new/deep/renamed.md#top "Title")'),
        ("[a](<../old/note.md>)", "[a](<../new/deep/renamed.md>)"),
        ("[a]\n\n[a]: ../old/note.md", "[a]\n\n[a]: ../new/deep/renamed.md"),
        ("[[note]] [[old/note#Top|label]]", "[[renamed]] [[renamed#Top|label]]"),
        ("| [[note\\|label]] |", "| [[renamed\\|label]] |"),
        ('---\nsee: "[[note]]"\n---\nText', '---\nsee: "[[renamed]]"\n---\nText'),
        ("\ufeffé\r\n[[note]]\r\n", "\ufeffé\r\n[[renamed]]\r\n"),
        ("`[[note]]` [[note]]", "`[[note]]` [[renamed]]"),
        ("```\n[a](../old/note.md)\n```\n\n    [[note]]", None),
        ("[[The title]] [[gone]] [a](gone.md) [a](https://example.com/old/note.md)", None),
    ],
)
def test_a_move_mends_links_from_other_fragments(agent, before, after):
    write_files(agent.fragments, {"old/note.md": "# The title\n\nText.", "other/a.md": before})
    apply(agent, plan_move(agent, "note", "new/deep/renamed.md"))
    assert files(agent) == {
        "new/deep/renamed.md": "# The title\n\nText.",
        "other/a.md": after or before,
    }


def test_a_moved_fragment_keeps_its_own_links(agent):
    text = "[b](my%20b.md) ![p]({}p.png) [code](../../../{}src/) [top](#top) [me](a.md) [r](/r.md)"
    write_files(agent.fragments, {"x/a.md": text.format("", ""), "x/my b.md": "B"})
    apply(agent, plan_move(agent, "x/a.md", "y/z"))
    expected = text.format("../../x/", "../").replace("(my", "(../../x/my")
    assert files(agent)["y/z/a.md"] == expected


def test_a_move_does_not_capture_a_link_to_a_namesake(agent):
    write_files(agent.fragments, {"a/setup.md": "A", "b/setup.md": "B", "c/x.md": "[[setup]]"})
    apply(agent, plan_move(agent, "b/setup.md", "c"))
    assert files(agent)["c/x.md"] == "[[a/setup]]"


def test_feedback_and_permissions_follow_a_move_and_its_undoing(agent):
    write_files(agent.fragments, {"a/x.md": "X"})
    (agent.fragments / "a/x.md").chmod(0o600)
    feedback = FeedbackFile(agent)
    feedback.add(StoredMark(Mark("a/x.md", "mute", dt.datetime.now(dt.UTC), None, ""), None))
    apply(agent, plan_move(agent, "x", "."))
    assert feedback.read()[0].mark.address == "x.md"
    assert (agent.fragments / "x.md").stat().st_mode & 0o777 == 0o600
    undo(agent, "move")
    assert feedback.read()[0].mark.address == "a/x.md"


@pytest.mark.parametrize(
    ("name", "to", "cause"),
    [
        ("a/x.md", "a", "there already"),
        ("a/x.md", "b", "b/x.md exists"),
        ("x", "c", "fits 2"),
        ("nothing", "c", "no fragment"),
        ("../config.toml", "c", "outside the bank"),
        ("a/x.md", "../out", "plain subfolder"),
        ("a/x.md", "/tmp/x.md", "plain subfolder"),
        ("a/x.md", ".x.md", "left out"),
        ("a/x.md", "drafts", "left out"),
        ("a/x.md", "b/x.md/c", "is a file"),
        ("a/x.md", "link", "through a link"),
        ("latin.md", "c", "not indexed"),
    ],
)
def test_a_move_that_would_lose_something_is_refused(agent, home, name, to, cause):
    notes = {"a/x.md": "A", "b/x.md": "B", ".brainignore": "drafts/", "latin.md": b"\xe9"}
    write_files(agent.fragments, notes)
    (agent.fragments / "link").symlink_to(home)
    with pytest.raises(UsageError, match=cause):
        plan_move(agent, name, to)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_split_keeps_front_matter_and_links_and_can_be_undone(agent, newline):
    links = "[[misc]] [[misc#DNS]] [c](ops/misc.md#cause) [[misc#Backups]]"
    before = {"ops/misc.md": MISC.replace("\n", newline), "index.md": links}
    write_files(agent.fragments, before)
    apply(agent, plan_split(agent, "misc"))
    shared, book = "---\ntags: [ops]  # ours\ndate: 2026-01-05\n---\n", MISC.splitlines()[-1]
    keys = "rotating-the-signing-keys.md"
    expected = {
        "ops/misc.md": MISC.partition("(#")[0] + f"({keys}).\n",
        f"ops/{keys}": f"{shared}# Rotating the signing keys\n\nFollow the [runbook][book].\n\n"
        f"### Cause\n\n```sh\n## not a heading\n```\n\n{book}\n",
        "ops/shop-dns.md": f"{shared}# Shop: DNS\n\nRecords live at the registrar.\n\n{book}\n",
        "index.md": f"[[misc]] [[shop-dns]] [c](ops/{keys}#cause) [[misc#Backups]]",
    }
    assert files(agent) == {path: text.replace("\n", newline) for path, text in expected.items()}
    undo(agent, "split")
    assert files(agent) == before


@pytest.mark.parametrize(
    ("text", "at", "parts"),
    [
        ("# T\n\n- one\n- two\n  - in\n", (), ["# T\n\n- one\n", "two\n- in\n"]),
        ("Run:\n\nthis\n\n    code\n\nNext.", (), ["Run:\n\nthis\n\n    code\n", "Next.\n"]),
        ("a[^1]\n\nb\n\n[^1]: c d", (), ["a[^1]\n\n[^1]: c d\n", "b\n\n[^1]: c d\n"]),
        ("Steps\n\n1. a\n2. b\n\nOther", (), ["Steps\n\n1. a\n2. b\n", "Other\n"]),
        ("\ufeff# A\na\n# B\nb", (), ["\ufeff# A\na\n", "# B\n\nb\n"]),
        ("# T\n## A\n## B\nb\n## C\nc", (), ["# T\n## A\n## B\nb\n", "# T: C\n\nc\n"]),
        ("---\ntitle: T\n---\na\n\nb\n\nc", (8,), ["---\ntitle: T\n---\na\n\nb\n", "c\n"]),
    ],
)
def test_where_a_split_cuts(agent, text, at, parts):
    write_files(agent.fragments, {"x.md": text})
    change = plan_split(agent, "x", at)
    apply(agent, change)
    assert [files(agent)[path] for path in change.outcome.into] == parts


def test_a_split_overwrites_nothing_and_says_when_it_cannot_cut(agent):
    write_files(agent.fragments, {"x.md": "One.\n\nTwo.\n\nTwo.", "two.md": "Mine\nalone"})
    with pytest.raises(UsageError, match="nearest line that does is 3"):
        plan_split(agent, "x", [2])
    with pytest.raises(UsageError, match="no sections"):
        plan_split(agent, "two")
    assert plan_split(agent, "x").outcome.into == ("x.md", "two-2.md", "two-3.md")


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(["# a", "## b", "- c", "  d", "", "e:", "```", "---", "\f", "f\r"]))
)
def test_cutting_loses_no_character(lines):
    pieces = cut(text := "\n".join(["text", *lines][len(lines) % 2 :]).replace("---\ne", "e"))
    parts = "".join(part.head + part.body for part in pieces.parts)
    assert pieces.front_matter + pieces.title + parts == text


def test_neither_a_change_nor_its_undoing_overwrites_an_edit(agent):
    write_files(agent.fragments, {"x.md": "One.\n\nTwo."})
    change = plan_split(agent, "x")
    write_files(agent.fragments, {"x.md": "One!\n\nTwo."})
    with pytest.raises(UsageError, match="changed on disk"):
        apply(agent, change)
    apply(agent, plan_split(agent, "x"))
    write_files(agent.fragments, {"two.md": "Edited."})
    with pytest.raises(UsageError, match=r"two\.md has changed"):
        undo(agent, "split")
    assert files(agent) == {"x.md": "One!\n", "two.md": "Edited."}


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("at", ["b.md", "c.md"])
def test_a_change_that_breaks_off_loses_nothing(agent, monkeypatch, fault, at):
    write_files(agent.fragments, before := {"a.md": "A", "b.md": "[[a]]"})
    real = changes.replace_file

    def failing(file, content):
        if file.name == at:
            raise fault
        real(file, content)

    monkeypatch.setattr(changes, "replace_file", failing)
    with pytest.raises(fault):
        apply(agent, plan_move(agent, "a", "c.md"))
    if fault is KeyboardInterrupt:
        undo(agent, "move")
    assert files(agent) == before
    with pytest.raises(UsageError, match="no move to undo"):
        undo(agent, "move")


def test_a_move_spells_names_as_the_disk_does(agent, monkeypatch):
    write_files(agent.fragments, {"cafe\u0301.md": "A", "ops/b.md": "[a](../cafe\u0301.md)"})
    if not (typed := agent.fragments / "OPS").exists():  # play a disk that takes any case
        typed.symlink_to("ops")
        listdir = os.listdir
        monkeypatch.setattr(os.path, "realpath", lambda at, **_: str(Path(at).absolute()))
        monkeypatch.setattr(os, "listdir", lambda at: list(set(listdir(at)) - {typed.name}))
    outcome = plan_move(agent, "caf\u00e9", "OPS/new").outcome
    assert (outcome.into, outcome.relinked) == (("ops/new/cafe\u0301.md",), ("ops/b.md",))


def test_a_move_below_an_ignored_folder_is_refused_despite_an_exception(agent):
    write_files(agent.fragments, {"a.md": "A", ".brainignore": "drafts/\n!*.md"})
    with pytest.raises(UsageError, match="left out of the index"):
        plan_move(agent, "a", "drafts")


def test_the_first_format_of_record_is_read_and_a_newer_one_refused(agent):
    record = {
        "outcome": {"action": "move", "fragment": "a.md", "into": ["b.md"], "relinked": []},
        "edits": [
            {"path": "a.md", "before": "A", "after": None},
            {"path": "b.md", "before": None, "after": "A"},
        ],
        "mode": 0o644,
    }
    write_files(agent.fragments, {"b.md": "A"})
    write_files(agent.paths.undo, {"1-move.json": '{"format": 2}'})
    with pytest.raises(UsageError, match="newer brain-inject"):
        undo(agent, "move")
    write_files(agent.paths.undo, {"1-move.json": json.dumps(record | {"format": 1})})
    undo(agent, "move")
    assert files(agent) == {"a.md": "A"}
