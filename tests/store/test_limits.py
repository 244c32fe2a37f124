"""Bad input is refused before it is sent, and a budget holds for real tokenizers."""

import tracemalloc
from io import BytesIO

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from tokenizers import Tokenizer

from brain_inject.errors import UsageError
from brain_inject.store import Store
from brain_inject.store.assembly import ScoredEntry, assemble
from brain_inject.store.engine import _graph as graph
from brain_inject.store.entity_names import name_of
from brain_inject.store.entries import SCOPES
from brain_inject.store.export import pack, unpack
from brain_inject.store.requests import Neighbours, Paths, Restore, Search, Write
from brain_inject.text.tokens import tokens_at_most
from tests.rigs.environment import MODELS
from tests.store.agents import AWKWARD, HEBREW, dated


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scope": "facts"}, "unknown scope 'facts'; use one of tasks, working"),
        ({"key": ""}, "a key must be text, and not empty"),
        ({"key": "é" * 257}, "a key has 514 bytes; the limit is 512"),
        ({"key": "a\0"}, "NUL"),
        ({"key": "\ud800"}, "not valid Unicode"),
        *(({"ttl": ttl}, "the TTL must be") for ttl in (0, -1, float("nan"), float("inf"), "1h")),
        ({"tags": "one"}, "not one string"),
        ({"tags": ("a",) * 33}, "the limit is 32"),
        ({"value": "x" * (1024 * 1024 - 1)}, "the limit is 1 MB"),
        ({"value": nested(65)}, "nested more than 64 deep"),
        ({"value": float("nan")}, "not JSON"),
        ({"value": {1, 2}}, "not JSON"),
        ({"value": "\ud800"}, "not valid Unicode"),
        ({"scope": "tasks", "value": {"status": ["done"]}}, "unknown task status"),
        ({"scope": "graph", "value": {"from": "a", "to": "b"}}, '"type" must be text'),
    ],
)
def test_a_bad_write_is_refused_with_its_cause(change, cause):
    good = {"scope": "semantic", "key": "k", "value": nested(64)}
    Write(**good)
    with pytest.raises(UsageError, match=cause):
        Write(**good | change)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: Search(" "), "not empty"),
        (lambda: Search("a" + " " * 8000), "the limit is 8000"),
        (lambda: Search("a", budget=-1), "the budget must be"),
        (lambda: Neighbours("a", depth=7), "the depth must be from 1 to 6"),
        (lambda: Paths("a", "b", depth=0), "the depth must be from 1 to 6"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(ask, cause):
    with pytest.raises(UsageError, match=cause):
        ask()


def test_a_malformed_url_is_refused_with_its_cause():
    with pytest.raises(UsageError, match="Invalid port"):
        Store(url="http://127.0.0.1:port", token="t")


def graph_of(pairs):
    links = [dated("graph", f"{a}{b}", {"from": a, "type": "t", "to": b}) for a, b in pairs]
    links = [replace(entry, version=at) for at, entry in enumerate(links)]

    def adjacent(names, most):
        names = set(names)
        return [e for e in links if names & {name_of(e.value[end]) for end in ("from", "to")}][
            :most
        ]

    return [adjacent]


def test_a_walk_that_reaches_too_much_of_the_graph_is_refused():
    star = graph_of([("start", "hub"), *(("hub", f"n{n}") for n in range(10_000))])
    assert len(graph.neighbours(star, Neighbours("start"))) == 1
    with pytest.raises(UsageError, match="over 10,000 relationships lie within 2 steps"):
        graph.neighbours(star, Neighbours("start", depth=2))


def test_a_search_for_paths_gives_up_among_dead_ends():
    clique = [(f"n{a}", f"n{b}") for a in range(80) for b in range(a)]
    dense = graph_of([("start", "n0"), ("n0", "end"), *clique])
    assert len(graph.paths(dense, Paths("start", "end", depth=4))) == 1
    with pytest.raises(UsageError, match="too dense"):
        graph.paths(dense, Paths("start", "end", depth=6))


@given(st.lists(st.tuples(st.sampled_from(SCOPES), st.text(max_size=300))), st.integers(0, 900))
def test_no_context_exceeds_its_budget(items, budget):
    found = [ScoredEntry(dated(scope, text[:9] or "k", text), text, 1) for scope, text in items]
    answer = assemble(found, SCOPES, budget)
    assert tokens_at_most(answer.context) == answer.tokens <= budget
    assert answer.context.count("<entry ") == len(answer.entries)


@pytest.mark.external
@pytest.mark.parametrize("model", ["openai-community/gpt2", "Xenova/all-MiniLM-L6-v2"])
def test_real_tokenizers_count_no_more_than_the_budget_does(model):
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json", cache_dir=MODELS))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    for text in [
        "Drew prefers concise updates, sent before the stand-up.",
        "for(i=0;i<n;++i){a[i]^=~b[i]>>2;}\n\t\t}",
        "9f86d081884c7d659a2feaa0c55ad015 aGVsbG8gd29ybGQhIQ== qXuJoZiQeVaKuW",
        "数据库连接池已经耗尽，请重启服务。",
        "데이터베이스 연결",
        "👩‍👩‍👧🦆🫠",
        HEBREW["text"],
        *AWKWARD,
    ]:
        context = assemble(
            [ScoredEntry(dated("semantic", "k", text), text * 20, 1)], SCOPES, 400
        ).context
        assert 0 < len(tokenizer.encode(context, add_special_tokens=False).ids) <= 400


def test_an_export_survives_an_editor_and_a_damaged_one_is_refused_whole():
    entries = [dated("semantic", "a", HEBREW), dated("semantic", "b", "\u2028")]
    export = pack(entries)
    assert list(unpack(BytesIO(b"\xef\xbb\xbf" + export.replace(b"\n", b"\r\n\r\n")))) == entries
    for content, cause in [
        (b"", "the export is empty"),
        (export + b" " * 2**24, "line 4 cannot be imported: it is over 8 MB"),
        (export.replace(b'"key":"b"', b'"key":""'), "line 3 cannot be imported: a key must"),
        (export.decode().encode("utf-16"), "line 1 is not from a store export"),
        (export[:-20], "line 3 is not from a store export"),
        (export[: export.rindex(b'{"agent"')], "should hold 2 entries, not 1"),
        (export.replace(b'"format":1', b'"format":2'), "newer brain-inject"),
    ]:
        with pytest.raises(UsageError, match=cause):
            next(unpack(BytesIO(content)))


def test_an_export_is_put_in_order_of_version_without_being_held_in_memory():
    entry = dated("semantic", "k", "x" * 200_000)
    export = BytesIO(pack([replace(entry, version=200 - at) for at in range(200)]))
    tracemalloc.start()
    try:
        batches = Restore.in_batches(unpack(export))
        assert [e.version for batch in batches for e in batch.entries] == list(range(1, 201))
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
