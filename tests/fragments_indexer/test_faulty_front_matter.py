"""Front matter as people write it: a fault costs only its own key, and is named."""

import datetime as dt

import pytest

from fragments_indexer import parse_fragment, with_front_matter

TOML = """+++
title = "Pool"
date = 2024-03-05T10:00:00Z
always = true
tags = [
  "db",
]
[extra]
title = "Another"
+++
Body."""


def parse(text):
    return parse_fragment(text.encode())


@pytest.mark.parametrize(
    "line",
    [
        "related: [[A]], [[B]]",
        "author: @sam",
        "created: {{date}}",
        "owner: why: because",
        "seen: [a,\n  b",
        'quote: "\\UFFFFFFFF"',
        "deep: " + "[" * 1500,
        "banner: " + "x" * 20_000,
    ],
    ids=lambda line: line.partition(":")[0],
)
def test_a_key_that_cannot_be_read_is_named_and_costs_no_other(line):
    note = parse(f"---\ntitle: Pool\n{line}\ntags: [db]\ncommands:\n  - psql\n---\nBody.")
    assert (note.title, note.tags, note.body) == ("Pool", ("db",), "Body.")
    assert note.triggers.commands == ("psql",)
    assert note.warning.startswith(f"`{line.partition(':')[0]}` at line 3 ")


@pytest.mark.parametrize(
    "title",
    ["[WIP] x", "[WIP]", "{{title}}", "*Read* me", "#1 rule", '"Quoted" words', "100% & up"],
)
def test_a_title_counts_as_written(title):
    note = parse(f"---\ntitle: {title}\ntags: [db]\n---\nBody.")
    assert (note.title, note.tags, note.warning) == (title, ("db",), None)


@pytest.mark.parametrize(
    "lines",
    [
        "title: Pool\ntags: #a #b",
        "title: Pool\ntags: [#a, #b]",
        "title: Pool\ntags:\n  - #a\n  - #b",
        "title: Pool\ntags:\n\t- a\n\t- b",
        "title: Pool\n\ttags: [a, b]",
        "  title: Pool\n  tags: [a, b]",
        "title:Pool\ntags: [a, b] #later",
        "title:\tPool\ntags:\ta, b",
    ],
)
def test_tags_and_indents_that_yaml_would_refuse_or_drop(lines):
    note = parse(f"---\n{lines}\n---\nBody.")
    assert (note.title, note.tags, note.warning) == ("Pool", ("a", "b"), None)


@pytest.mark.parametrize(
    "body", ["Body.", "- one\n- two", "## Why\n\nIt is small.\n\n---\n\nMore."]
)
def test_front_matter_that_is_never_closed_ends_where_the_prose_begins(body):
    note = parse(f"---\ntitle: Pool\ntags: [db]\n\n{body}")
    assert (note.title, note.tags, note.body) == ("Pool", ("db",), body)
    assert "never closed" in note.warning


def test_toml_is_read_like_yaml():
    note = parse(TOML)
    assert (note.title, note.date, note.tags) == ("Pool", dt.date(2024, 3, 5), ("db",))
    assert (note.body, note.triggers.always, note.warning) == ("Body.", True, None)


def test_a_fault_in_toml_costs_only_its_key():
    note = parse(TOML.replace("always = true", "always = yes"))
    assert (note.title, note.tags, note.body) == ("Pool", ("db",), "Body.")
    assert "`always` at line 4 is not valid TOML" in note.warning


@pytest.mark.parametrize("text", [TOML, "---\ntitle: Pool\nalways: true\n\nBody."])
def test_keys_are_added_in_the_notes_own_syntax(text):
    note = parse(with_front_matter(text, 'always: false\nwhen: ["a: b"]\n'))
    assert (note.title, note.body) == ("Pool", "Body.")
    assert (note.triggers.always, note.triggers.when) == (False, ("a: b",))


@pytest.mark.parametrize("layout", ["{}\ntags: [db]", "tags: [db]\n{}"])
def test_a_merge_conflict_is_named_and_costs_no_key(layout):
    conflict = "<<<<<<< HEAD\ndate: 2025-01-01\n=======\ndate: 2025-02-01\n>>>>>>> other"
    note = parse(f"---\n{layout.format(conflict)}\n---\nBody.")
    assert (note.tags, note.body, "merge conflict" in note.warning) == (("db",), "Body.", True)
