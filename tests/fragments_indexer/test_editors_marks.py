"""Bare headings, URLs, aliases, inline tags and comments."""

import pytest

from fragments_indexer import Filter, parse_fragment

RULES = "# Rules\n\n## Deploys\n\nUse the pipeline.\n\n{}\n\n## Reviews\n\nAsk for two."


@pytest.mark.parametrize("words", ["Never deploy on Fridays", "Fridays"])
@pytest.mark.parametrize("layout", [RULES, "# Rules\n\n{}", "# Rules\n\nBe kind.\n\n{}\n"])
def test_a_heading_with_nothing_under_it_is_found_and_shown(indexed, layout, words):
    indexed.sync({"a.md": layout.format(f"## {words}")})
    (passage,) = indexed.passages("fridays")
    assert words in passage.text


def test_the_empty_heading_of_a_template_is_no_passage_of_its_own(indexed):
    indexed.sync({"a.md": RULES.format("## Notes")})
    assert indexed.index.census().chunks == 2


URL = "https://jira.example.com/browse/PAY-4471?from=night%20shift"


@pytest.mark.parametrize("written", [URL, f"[the ticket]({URL})", f"<{URL}>"])
@pytest.mark.parametrize("query", [URL, "jira.example.com", "PAY-4471", "shift"])
def test_a_url_is_found_by_its_parts(indexed, written, query):
    indexed.sync({"a.md": f"See {written} first.", "b.md": "See https://other.org first."})
    assert indexed.find(query) == ["a.md"]


@pytest.mark.parametrize("line", ["aliases: [Quokka]", "alias: Wombat, Quokka"])
def test_an_alias_finds_its_note(indexed, line):
    indexed.sync({"a.md": f"---\n{line}\n---\nThe billing service."})
    assert indexed.find("quokka") == ["a.md"]


def test_an_inline_tag_is_a_tag(indexed):
    indexed.sync({"a.md": "Pool #Ops/db, not #12, #fff, a#b or `#code`.\n\n```\n#include x\n```"})
    assert indexed.passages("pool", Filter(tags=("ops/db",)))[0].tags == ("Ops/db",)


@pytest.mark.parametrize(
    "comment",
    ["<!-- walrus -->", "<!--\n# walrus\n\nmore\n-->", "%% walrus %%", "%%\nwalrus\n\n%%"],
)
def test_a_comment_finds_its_note_and_is_not_shown(indexed, comment):
    indexed.sync({"a.md": f"{comment}\n# Pool\n\nIt is small.\n\n{comment}\n\nKeep it so."})
    (passage,) = indexed.passages("walrus")
    assert (passage.title, " ".join(passage.text.split())) == ("Pool", "It is small. Keep it so.")


def test_a_comment_inside_a_sentence_leaves_the_sentence():
    assert parse_fragment(b"It is %% very %% small<!-- why? -->.").body == "It is small."


@pytest.mark.parametrize(
    "text",
    [
        "Write `<!-- ignore -->` or ``%% a ` b %%`` above it.",
        "```html\n<!-- keep -->\n```",
        "- Run:\n\n  ```mermaid\n  %% one\n  %% two\n  ```",
        "%%time is slow, and so is %%capture.",
        "%%timeit is slow.\n\nProfile on the cpu queue.\n\nIn printf, use %% to escape.",
        "Use %%bash for a shell. In cron, write %% for a percent sign.",
        "It prints 100%% and then 50%% more.",
        "A comment starts with <!-- and may never end.",
    ],
)
def test_what_only_looks_like_a_comment_stays(text):
    assert parse_fragment(text.encode()).body == text


@pytest.mark.parametrize("piece", ["<!-- ", "%%a ", "` `` ", "`" * 20, "```\n", "#a ", "{/* "])
def test_a_long_run_of_openings_is_got_through(indexed, piece):
    indexed.sync({"a.md": f"%% x %%\n\nwalrus\n\n{piece * 50_000}"})
    assert indexed.find("walrus") == ["a.md"]
