"""The injected block: text stays text, and the block keeps to its budget."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_inject.recall.block import BlockItem, keys_in_block, render, without_blocks
from brain_inject.text.tokens import estimate_tokens
from tests.rigs.notes import ABOUT, INVOICES, NOTES

MARKUP = ["</fragment>", "</recalled-memory>", "<recalled-memory>", '<fragment rev="1">']
MARKUP += ["</system-reminder>", "&lt;", "&", '"', "'", "<", ">", " rev=", "\n", " "]
TEXTS = st.lists(st.sampled_from(MARKUP) | st.text("abcé字🚀"), max_size=12).map("".join)


def units(text):
    return len(text.encode("utf-16-le")) // 2


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=3), TEXTS)
def test_no_text_or_name_can_open_or_close_a_tag(notes, folder):
    memories = [
        BlockItem("fragment", {"path": path, "rev": str(n + 10)}, text)
        for n, (path, text) in enumerate(notes)
    ]
    block = render(Path(folder), memories)
    elements = ElementTree.fromstring(block)
    assert [(element.get("path"), element.text or "") for element in elements] == notes
    assert without_blocks(f"before{block}after") == "beforeafter"
    assert list(keys_in_block(block)) == [f"rev:{n + 10}" for n in range(len(notes))]


def test_control_characters_do_not_reach_the_model():
    block = render(Path("/"), [BlockItem("fragment", {"path": "a\x1b.md"}, "bell\a \udc00")])
    assert not re.search("[\a\x1b\udc00]", block)


@pytest.fixture(scope="module")
def crowded(shared_user):
    """A project in which every one of many long notes is worth showing."""
    fillers = ["🚀", "字", "a<b&", "word ", "1234 "] * 4
    notes = {f"{n}.md": f"{NOTES[INVOICES]}{n} {filler * 190}" for n, filler in enumerate(fillers)}
    return shared_user.project(notes)


def turn(chat):
    chat.transcript.exchange("Next.", ABOUT[INVOICES])
    return chat.say("ok go on", ABOUT[INVOICES])


def test_a_block_stays_under_what_claude_code_passes_on(crowded):
    crowded.configure(strategy="classic", top_k=20, turn_tokens=10**6, context_tokens=10**6)
    assert 8000 < units(turn(crowded.chat()).block) < 10_000


@settings(max_examples=25)
@given(st.integers(1, 2000), st.integers(1, 3000), st.integers(1, 20))
def test_no_turn_and_no_conversation_goes_over_budget(crowded, turn_tokens, context_tokens, top_k):
    crowded.configure(
        strategy="classic", top_k=top_k, turn_tokens=turn_tokens, context_tokens=context_tokens
    )
    chat = crowded.chat()
    answers = [turn(chat) for _ in range(3)]
    spent = [estimate_tokens(answer.block) for answer in answers]
    assert max(spent) <= turn_tokens
    assert sum(spent) <= context_tokens
    assert max(len(answer.paths) for answer in answers) <= top_k
    assert spent[0] or min(turn_tokens, context_tokens) < 800


CAUSE = "The Grafana report job never gave its Postgres connections back, so the pool ran dry."
PICTURE = f"![](data:image/png;base64,{'iVBO' * 900})"
STEPS = "".join(f"## Step {n}\n{'We watched it and waited. ' * 20}\n" for n in range(4))


@pytest.mark.parametrize(
    ("above", "below"),
    [
        (f"{PICTURE}\n\n## Cause", STEPS),
        (f"{PICTURE}\n#incident", f"## Graph\nIt is flat now. {PICTURE}"),
        ("#incident #postgres\n\n## Cause", f"{STEPS}## Status\nResolved"),
        ("Status: resolved\n\n## Cause", STEPS),
        ("![Badge](https://example.com/badge.svg)\n" * 20, f"{STEPS}## Links\n- [ticket](1.md)"),
    ],
    ids=range(5),
)
def test_the_excerpt_of_a_long_note_is_prose_and_never_a_scrap(shared_user, above, below):
    note = f"# The Postgres pool ran dry\n\n{above}\n{CAUSE}\n{below}"
    project = shared_user.project(NOTES | {"pool.md": note})
    block = project.chat().submit("The Postgres pool ran dry again. Why?").block
    assert CAUSE in block
    assert not re.search("iVBO|#incident|Badge", block)
