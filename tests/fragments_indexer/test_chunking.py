import pytest
from hypothesis import given
from hypothesis import strategies as st

from fragments_indexer import CHUNK_CHARS, Fragment, plain
from fragments_indexer._chunking import Chunk, split


def squeezed(text):
    return "".join(text.split())


def test_each_chunk_carries_the_title_and_the_headings_above_it():
    body = "Intro.\n## Sizes\nTen.\n### Replicas\nFive.\n## Alarms\nNone."
    assert split(Fragment("Pool", body, "About limits")) == [
        Chunk("Pool. About limits", "Intro."),
        Chunk("Pool. About limits. Sizes", "Ten."),
        Chunk("Pool. About limits. Sizes > Replicas", "Five."),
        Chunk("Pool. About limits. Alarms", "None."),
    ]


@pytest.mark.parametrize("fence", ["```", "~~~", "````"])
def test_a_comment_in_a_code_block_is_not_a_heading(fence):
    code = f"{fence}sh\n# restart it\nsystemctl restart db\n{fence}"
    chunks = split(Fragment("Pool", f"{code}\n## After\nCheck."))
    assert chunks == [Chunk("Pool", code), Chunk("Pool. After", "Check.")]


def test_a_long_section_is_cut_between_paragraphs():
    paragraphs = [f"Paragraph {n} " + "says a thing " * 50 + "and ends." for n in range(4)]
    assert [c.text for c in split(Fragment("T", "\n\n".join(paragraphs)))] == paragraphs


@pytest.mark.parametrize(
    "fragment", [Fragment("", "# Use uv"), Fragment("T", "", "Use uv"), Fragment("Use uv", "")]
)
def test_a_note_that_is_only_a_heading_description_or_title_is_kept(fragment):
    (chunk,) = split(fragment)
    assert "Use uv" in chunk.text


def test_what_is_embedded_has_no_markup_or_addresses():
    assert plain("**See** [the docs](https://example.com/a) | `x`") == "See the docs x"


@pytest.mark.parametrize("unit", ["word ", "line\n", "paragraph\n\n", "字", "> "])
def test_a_giant_section_loses_nothing(unit):
    body = (unit * (80_000 // len(unit))).strip()
    chunks = split(Fragment("T", body))
    assert max(len(chunk.text) for chunk in chunks) <= CHUNK_CHARS
    assert squeezed("".join(chunk.text for chunk in chunks)) == squeezed(body)


WORDS = st.text("abcXYZ09é字🚀.,*_[]()<>|-", min_size=1, max_size=30)
LINES = st.lists(WORDS, min_size=1, max_size=25).map(" ".join)
BLOCKS = st.tuples(st.sampled_from(["{}", "- {}", "> {}", "```\n# {}\n```", "    {}"]), LINES)
SECTIONS = st.lists(BLOCKS.map(lambda block: block[0].format(block[1])), min_size=1, max_size=5)


@given(st.lists(SECTIONS.map("\n\n".join), min_size=1, max_size=4), st.integers(20, 400))
def test_chunks_fit_keep_all_text_in_order_and_know_their_heading(sections, size):
    body = "\n\n".join(f"## Part {n}\n\n{text}" for n, text in enumerate(sections))
    opening, *chunks = split(Fragment("Title", f"Some prose.\n\n{body}"), size)
    assert opening.text == "Some prose."
    assert all(0 < len(chunk.text) <= size for chunk in chunks)
    assert squeezed("".join(chunk.text for chunk in chunks)) == squeezed("".join(sections))
    for n, text in enumerate(sections):
        under_heading = [chunk.text for chunk in chunks if chunk.context == f"Title. Part {n}"]
        assert squeezed("".join(under_heading)) == squeezed(text)


PROSE = "The pool ran dry because the report job never gave its connections back."
BASE64 = "iVBORw0KGgoAAAANSUhEUg+/" * 400


@pytest.mark.parametrize(
    "scrap",
    [
        "![The pool's graph](img/pool (1).png)",
        "![[pool.png]]",
        "[![Build](https://example.com/b.svg)](https://example.com) ![](a.png)",
        '<p align="center">\n<img src="pool.png" width="400">\n</p>',
        "#incident #db/postgres",
        "**Tags:** #incident, #postgres\n\n---",
        f"![](data:image/png;base64,{BASE64})",
        "![](data:image/png;base64," + "\n".join([BASE64[:76]] * 50) + "\nAA==)",
        f'<img src="data:image/png;base64,{BASE64}">',
        f"![][image1]\n\n[image1]: <data:image/png;base64,{BASE64}>",
        "![](data:image/svg+xml;utf8,<svg>" + '<path d="M0 0 L9 9"/>' * 200 + "</svg>)",
        f"![Flow](https://example.com/img/{BASE64})",
    ],
    ids=range(12),
)
def test_a_picture_or_a_line_of_tags_is_no_chunk(scrap):
    for body in (f"{scrap}\n## Cause\n{PROSE}", f"## Cause\n{PROSE}\n## More\n{scrap}"):
        (chunk,) = split(Fragment("Pool", body))
        assert (chunk.text, "iVBOR" in chunk.searchable) == (PROSE, False)


def test_a_scrap_is_still_found_by_its_words():
    (chunk,) = split(Fragment("Pool", f"#incident\n![Grafana](a.png)\n## Cause\n{PROSE}"))
    assert chunk.context == "Pool. Cause. incident Grafana"


@pytest.mark.parametrize(
    ("opening", "shown"),
    [
        ("Status: resolved", "Status: resolved"),
        ("**Status:** resolved.\nOwner: Sam\n#incident", "**Status:** resolved.\nOwner: Sam"),
        ("## Status\nAccepted", "Status: Accepted"),
    ],
)
def test_a_label_under_the_title_goes_with_the_first_prose(opening, shown):
    (chunk,) = split(Fragment("Pool", f"{opening}\n## Cause\n{PROSE}"))
    assert chunk.text == f"{shown}\n\n{PROSE}"


def test_a_label_is_not_left_alone_before_a_long_paragraph():
    chunks = split(Fragment("Pool", "Status: resolved\n\n" + f"{PROSE} " * 30))
    assert PROSE in chunks[0].text


def test_a_note_of_scraps_alone_is_kept():
    assert split(Fragment("Pool", "Status: resolved")) == [Chunk("Pool", "Status: resolved")]


def test_data_in_a_link_goes_and_talk_of_it_stays():
    talk = "Begin it with `data:image/png;base64,` as in [this one]({}). Done."
    (chunk,) = split(Fragment("Icons", talk.format(f"data:image/png;base64,{BASE64}")))
    assert chunk.text == talk.format("")
