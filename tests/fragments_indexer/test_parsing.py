import datetime as dt
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fragments_indexer import Fragment, UnreadableFragmentError, parse_fragment


def parse(text):
    return parse_fragment(text.encode())


def with_fields(fields):
    return parse(f"---\n{fields}\n---\nBody.")


def test_front_matter_gives_title_tags_and_date():
    assert with_fields("title: Pool\ntags: [db, ops]\ndate: 2024-03-05") == Fragment(
        "Pool", "Body.", tags=("db", "ops"), date=dt.date(2024, 3, 5)
    )


def test_claude_codes_own_front_matter_is_understood():
    fields = "name: pool-size\ndescription: Why the pool is small\nmetadata:\n  type: project"
    assert with_fields(fields) == Fragment("pool-size", "Body.", "Why the pool is small")


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("# Pool\n\nBody.", "Pool", "Body."),
        ("\n\n## Pool ##\nBody.", "Pool", "Body."),
        ("Pool\n====\nBody.", "Pool", "Body."),
        ("# C#\nBody.", "C#", "Body."),
        ("---\ntitle: Pool\n---\n# Pool\nBody.", "Pool", "Body."),
        ("---\ntitle: Pool\n---\n# Sizes\nBody.", "Pool", "# Sizes\nBody."),
        ("---\nname: slug\n---\n# Pool\nBody.", "Pool", "Body."),
        ("---\n---\n# Pool\nBody.", "Pool", "Body."),
        ("---\n\n# Pool\nBody.", "Pool", "Body."),
        ("---\n# Pool\n\nNote: x\n\n---\n\nMore.", "Pool", "Note: x\n\n---\n\nMore."),
        ("---\n\n# a comment\nTitle: Pool\n...\nBody.", "Pool", "Body."),
        ("Body.\n\n# Later", "", "Body.\n\n# Later"),
        ("#hashtag first", "", "#hashtag first"),
        ("# Only a heading", "", "# Only a heading"),
        ("#\xa0Typed\xa0on a Mac\nBody.", "Typed on a Mac", "Body."),
    ],
)
def test_the_title_is_the_front_matters_or_the_opening_heading(text, title, body):
    assert parse(text) == Fragment(title, body)


@pytest.mark.parametrize("text", ["Fix: it's the cache", "Issue #4", "`make` hangs", "To do:"])
def test_prose_needs_no_quotes(text):
    fragment = with_fields(f"title: {text}\ndescription: {text}")
    assert (fragment.title, fragment.description) == (text, text)


def test_no_break_spaces_in_front_matter_are_spaces():
    assert with_fields("title:\xa0Pool\xa0size\ntags:\xa0[db]").title == "Pool size"


def test_values_that_yaml_would_convert_stay_as_written():
    fragment = with_fields("title: no\ntags: [1.10, on]")
    assert (fragment.title, fragment.tags) == ("no", ("1.10", "on"))


def test_an_emoji_escaped_as_json_is_put_together_again():
    assert with_fields(f"title: {json.dumps('Ship 🚀')}").title == "Ship 🚀"
    assert with_fields(r'title: "half \ud83d"').title == "half \ufffd"


@pytest.mark.parametrize(
    "tags", ["[db, ops]", "\n  - db\n  - ops", "db, ops", "db ops", '"#db #ops"', "[db, ops, db]"]
)
def test_tags_may_be_a_string_or_a_list(tags):
    assert with_fields(f"tags: {tags}").tags == ("db", "ops")


@pytest.mark.parametrize(
    "date",
    [
        "2024-03-25",
        '"2024-03-25"',
        "2024/3/25",
        "20240325",
        "2024-03-25T23:30:00-08:00",
        "2024-03-25 09:15",
        "March 25, 2024",
        "25 Mar 2024",
        "Monday, 25th March 2024",
        "25.03.2024",
        "3/25/2024",
    ],
)
def test_dates_may_be_spelt_in_many_ways(date):
    fragment = with_fields(f"date: {date}")
    assert (fragment.date, fragment.warning) == (dt.date(2024, 3, 25), None)


@pytest.mark.parametrize("date", ["01/02/2024", "March 2024", "2024", "soon", "2024-02-31"])
def test_an_unclear_date_is_named_and_not_guessed(date):
    fragment = with_fields(f"date: {date}")
    assert (fragment.date, fragment.body) == (None, "Body.")
    assert date in fragment.warning


@pytest.mark.parametrize(
    "text",
    [
        "---\n\nA note between rules.\n\n---\n\nMore.",
        "---\nA note between rules.\n---\nMore.",
        "---\n\nWarning: the pool is small.\n\n---\n\nMore.",
        "---\nWarning: one rule only.",
    ],
)
def test_text_after_a_horizontal_rule_is_kept(text):
    assert parse(text).body == text


def test_a_file_that_is_too_large_is_refused():
    with pytest.raises(UnreadableFragmentError, match="larger than 4 MB"):
        parse("x" * (4 * 2**20 + 1))


PIECES = [
    "---\n",
    "title: ",
    "date: ",
    "tags: ",
    "# ",
    "\n",
    "\r",
    '"',
    "\\u",
    "d83d",
    "[",
    "1",
    "-",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join))
def test_no_front_matter_costs_a_note_its_body(text):
    fragment = parse(f"---\n{text}\n---\nBody.".replace("\0", ""))
    assert "Body." in fragment.body
    assert "\n" not in fragment.title.encode().decode()
