"""A brain that format 1 wrote must open whole in every later version. Never regenerate it."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from brain_inject.synthesis import Brain, ModelReference
from tests.rigs.scripted_model import call, tool_results

pytestmark = pytest.mark.anyio


async def test_format_1_opens_whole(model, tmp_path):
    path = shutil.copy(Path(__file__).parent / "data/format-1.db", tmp_path)
    brain = await Brain.restore(path, llm=model)
    config = brain.config
    assert (config.prompt, config.ingest.batch_size) == ("Track my hobbies.", 7)
    assert (config.model, config.learning.query.model) == (
        "acme:large",
        ModelReference("acme:small"),
    )
    assert [(s.source, s.description) for s in brain.signals] == [("me", "Too quiet.")]
    assert [(b.items, b.gaps) for b in brain.dismissed_batches] == [
        ({"lunch": "Soup"}, ("cooking",))
    ]

    shops, both = brain.get_neurons()
    assert [brain.get_neuron_status(n.id) for n in (shops, both)] == ["inactive", "active"]
    (item,) = shops.items
    assert (item.data, item.sources, item.touch_count) == (
        {"name": "Sencha"},
        ("cup", "receipt"),
        2,
    )
    assert item.first_seen == datetime(2026, 1, 1, tzinfo=UTC)
    assert (shops.health.status, shops.config.item_schema["required"]) == ("active", ["name"])
    assert [(o.text, o.sources) for o in both.pending] == [("Assam", ("pot",))]
    assert (await both.learn("Sencha", id="cup")).status == "duplicate"

    assert (shops.version, shops.config.instructions) == (3, "Track it closely.")
    await shops.undo(to=1)
    assert (shops.items[0].sources, shops.config.instructions) == (("cup",), "Track shops.")
    back = await brain.undo()
    assert [(n.id, n.understanding) for n in back] == [("tea", "Sencha"), ("bikes", "Sencha")]
    assert model.requests == []

    internal = {s.neuron_id: s.insight for s in (await brain.consult("?")).sources}
    assert "Sencha" in internal["__internal_global_understanding"]
    assert "Soup" in internal["__internal_injection_gaps"]
    model.script("inspect", [call("review_gaps")], "One.")
    await brain.inspect("?")
    assert tool_results(model.requests[-1])[0]["questions"] == ["Which saddle?"]
