"""Creating and restoring a brain, and its stores."""

import sqlite3
from contextlib import closing

import pytest

from brain_inject.synthesis import (
    Brain,
    BrainConfig,
    ListNeuron,
    MemoryStore,
    SQLiteStore,
    StoreError,
    UsageError,
)
from tests.rigs.scripted_model import design, shown

pytestmark = pytest.mark.anyio


async def test_the_prompt_is_decomposed_into_neurons(model, dependencies):
    model.script("decompose", {"neurons": [design("Tea"), design("CO₂ Levels", type="list")]})
    brain = await Brain.create(prompt="Track my hobbies.", model="main", **dependencies)
    assert shown(model.requests[0]) == {"purpose": "Track my hobbies."}
    tea, levels = brain.get_neurons()
    assert (tea.id, tea.type, levels.id, levels.type) == ("tea", "text", "co₂-levels", "list")
    assert isinstance(levels, ListNeuron)
    assert levels.config.item_schema["required"] == ["name"]
    assert tea.config.observe_prompt == "Look closely."
    assert tea.config.understand_prompt == "Keep it tidy."
    assert brain.usage.calls == 1 + 2 * 2


async def test_neurons_are_prepared_at_once_and_announced_as_they_go(model, dependencies, events):
    await Brain.create(prompt="Track my hobbies.", model="main", **dependencies)
    assert model.most_at_once == 4
    init = ["neuron:init:started", "neuron:init:completed"]
    assert events.types() == [
        "brain:init:started",
        "brain:init:config:generating",
        "brain:init:config:generated",
        *["neuron:init:started"] * 2,
        *["neuron:init:completed"] * 2,
        *["brain:neuron:added"] * 2,
        *init * 4,
        "brain:init:completed",
    ]
    assert [p["neuron_id"] for p in events.payloads("neuron:init:completed")] == [
        "tea",
        "bikes",
        "__internal_global_understanding",
        "__internal_global_query_understanding",
        "__internal_injection_gaps",
        "__internal_query_gaps",
    ]
    assert events[-1].payload["neuron_ids"] == ["tea", "bikes"]
    assert len({event.id for event in events}) == len(events)


async def test_explicit_neurons_skip_decomposition(model, dependencies, events):
    await Brain.create(prompt="p", model="main", neurons=[design("Tea")], **dependencies)
    assert model.purposes == ["brief_observer", "brief_understand"]
    assert events.types("brain:init") == ["brain:init:started", "brain:init:completed"]


async def test_a_neuron_that_is_written_out_costs_no_call(model, dependencies):
    written = {"observe_prompt": "o", "understand_prompt": "u", "item_schema": {"type": "object"}}
    neurons = [design("Tea", type="list", **written)]
    brain = await Brain.create(prompt="p", model="main", neurons=neurons, **dependencies)
    assert brain.get_neuron("tea").config.observe_prompt == "o"
    assert model.requests == []


async def test_without_auto_setup_a_brain_starts_empty(model, dependencies):
    brain = await Brain.create(prompt="p", model="main", auto_setup=False, **dependencies)
    assert (brain.get_neurons(), model.requests) == ([], [])


async def test_neurons_of_one_name_get_different_ids(make_brain):
    brain = await make_brain(design("Tea"), design("Tea"), design("!!"))
    assert [neuron.id for neuron in brain.get_neurons()] == ["tea", "tea-2", "neuron"]


async def test_the_defaults_are_the_originals():
    config = BrainConfig(prompt="p", model="main").model_dump()
    assert config["ingest"] == {"batch_size": 20, "shared_observer": False}
    assert config["learning"]["understand"]["thresholds"] == {
        "max_observations": 10,
        "max_tokens": 8000,
        "min_importance": 0.5,
    }
    assert config["learning"]["governance"] == {
        "strategy": "cumulative",
        "max_tokens": 16000,
        "deduplication": "strict",
        "max_items": 200,
        "pruning": "oldest",
    }
    assert config["evolution"] == {
        "model": None,
        "enabled": True,
        "evaluator_signal_threshold": 5,
        "auto_evaluate": True,
        "coverage_gap": {"relevance_threshold": 0.3, "gap_count_threshold": 5, "window_size": 20},
    }
    assert list(config["internal_neurons"].values()) == [True] * 4
    assert config["dismissed_batch_buffer"] == {"max_size": 100}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"prompt": " "}, "prompt"),
        ({"model": None}, "model"),
        ({"ingest": {"batchSize": 5}}, "ingest.batchSize"),
        ({"ingest": {"batch_size": 0}}, "ingest.batch_size"),
        ({"learning": {"governance": {"strategy": "fade"}}}, "governance.strategy"),
        ({"neurons": [design("Tea", id="../tea")]}, "id"),
        ({"neurons": [design("Tea", id="a"), design("Bikes", id="a")]}, "already a neuron 'a'"),
        ({"neurons": [design("Tea", item_schema={"type": "object"})]}, "for list neurons"),
        ({"neurons": ["tea"]}, "as a dictionary"),
    ],
)
async def test_bad_settings_are_named_before_any_call(model, dependencies, settings, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        await Brain.create(**{"prompt": "p", "model": "main"} | settings, **dependencies)
    assert "\n" not in str(caught.value)
    assert model.requests == []


async def test_a_failed_creation_leaves_the_store_free(model, dependencies, events):
    store = MemoryStore()
    model.script("brief_observer", {"brief": "Fine."}, ConnectionError("down"))
    with pytest.raises(ConnectionError):
        await Brain.create(prompt="p", model="main", store=store, **dependencies)
    assert events.types()[-2:] == ["neuron:init:failed", "brain:init:failed"]
    assert store.read() == {}


async def test_a_restored_brain_is_whole_and_calls_no_model(
    make_brain, model, dependencies, tmp_path
):
    path = tmp_path / "new" / "brain.db"
    brain = await make_brain(
        "tea", design("Shops", type="list"), store=path, ingest={"batch_size": 7}
    )
    await brain.inject("Sencha likes 70 °C.", force_synthesis=True)
    await brain.inject("Still waiting.")
    await brain.signal("me", "Something is off.")
    model.requests.clear()
    restored = await Brain.restore(path, **dependencies)
    assert model.requests == []
    assert (restored.config, restored.signals) == (brain.config, brain.signals)
    for old, new in zip(brain.get_neurons(), restored.get_neurons(), strict=True):
        assert (len(new.items), len(new.pending)) == (1, 1)
        for name in ("config", "items", "pending", "health", "version"):
            assert getattr(new, name) == getattr(old, name)
    assert path.stat().st_mode & 0o077 == 0


async def test_restore_takes_other_settings_but_not_another_prompt(make_brain, model, dependencies):
    store = MemoryStore()
    await make_brain("tea", store=store)
    brain = await Brain.restore(store, learning={"observer": {"model": "cheap"}}, **dependencies)
    await brain.inject("x")
    assert model.requests[0].model == "cheap"
    with pytest.raises(UsageError, match=r"update\(\)"):
        await Brain.restore(store, prompt="Another.", **dependencies)


async def test_a_used_store_cannot_be_created_on_nor_an_empty_one_restored(make_brain, tmp_path):
    await make_brain("tea", store=SQLiteStore(tmp_path / "brain.db"))
    with pytest.raises(StoreError, match="already holds a brain"):
        await make_brain("tea", store=tmp_path / "brain.db")
    with pytest.raises(StoreError, match="holds no brain"):
        await Brain.restore(tmp_path / "typo.db")
    assert not (tmp_path / "typo.db").exists()


async def test_each_neuron_can_have_its_own_store(make_brain, dependencies, tmp_path):
    def own(neuron_id):
        return tmp_path / f"{neuron_id}.db"

    store = MemoryStore()
    brain = await make_brain("tea", "bikes", store=store, neuron_store=own)
    await brain.inject("Sencha", force_synthesis=True)
    assert b"Sencha" in own("tea").read_bytes()
    assert "Sencha" not in str(store.read())
    restored = await Brain.restore(store, neuron_store=own, **dependencies)
    assert restored.get_neuron("bikes").understanding == "Sencha"
    with pytest.raises(UsageError, match="Pass neuron_store again"):
        await Brain.restore(store)


async def test_a_scratch_copy_leaves_the_real_store_alone(make_brain, dependencies, tmp_path):
    store = SQLiteStore(tmp_path / "brain.db")
    await make_brain("tea", store=store)
    before = store.read()
    copy = await Brain.restore(MemoryStore(before), **dependencies)
    await copy.inject("Sencha", force_synthesis=True)
    assert copy.get_neuron("tea").understanding == "Sencha"
    assert store.read() == before


async def test_two_brains_on_one_file_cannot_overwrite_each_other(
    make_brain, dependencies, tmp_path
):
    first = await make_brain("tea", store=tmp_path / "brain.db")
    second = await Brain.restore(tmp_path / "brain.db", **dependencies)
    await first.inject("Sencha")
    with pytest.raises(StoreError, match="Another brain changed"):
        await second.inject("Assam")
    third = await Brain.restore(tmp_path / "brain.db", **dependencies)
    assert [o.text for o in third.get_neuron("tea").pending] == ["Sencha"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"format": "2"}, "format 2.*Upgrade"),
        ({"brain/roster": "[{"}, "'roster' is damaged"),
        ({"brain/roster": "[{}]"}, "'roster' is damaged"),
    ],
)
async def test_a_newer_or_damaged_store_is_refused(make_brain, entry, cause):
    store = MemoryStore()
    await make_brain("tea", store=store)
    store.write(entry)
    with pytest.raises(StoreError, match=cause):
        await Brain.restore(store)


async def test_a_file_that_is_not_a_brain_is_left_as_it_was(make_brain, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE mine (x)")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(StoreError, match=path.name):
            await make_brain("tea", store=path)
        assert path.read_bytes() == before
