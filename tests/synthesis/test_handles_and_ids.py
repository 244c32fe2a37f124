"""What a caller sees of a neuron, and what an id that is used again means."""

import re

import pytest

from brain_inject.synthesis import Brain
from brain_inject.synthesis._events import EVENT_NAMES
from tests.rigs.installation import CHECKOUT


def statuses(result):
    return [each.status for each in result.results]


@pytest.mark.parametrize("shared", [False, True])
async def test_other_content_under_a_used_id_is_learned(make_brain, dependencies, tmp_path, shared):
    brain = await make_brain("tea", store=tmp_path / "b.db", ingest={"shared_observer": shared})
    await brain.inject({"tea": "green", "cups": 2}, id="day")
    await brain.close()
    async with await Brain.restore(tmp_path / "b.db", **dependencies) as brain:
        again = await brain.inject({"cups": 2, "tea": "green"}, id="day")
        changed = await brain.inject({"tea": "black"}, id="day")
        skipped = await brain.inject({"tea": "white"}, id="day", skip_seen_ids=True)
        assert list(map(statuses, (again, changed, skipped))) == [
            ["duplicate"],
            ["observed"],
            ["duplicate"],
        ]
        assert [each.sources for each in brain.get_neuron("tea").pending] == [("day",)] * 2
        assert statuses(await brain.inject({"tea": "white"}, id="day")) == ["observed"]


async def test_a_neurons_config_is_what_is_in_force(make_brain):
    own = {"understand": {"thresholds": {"max_observations": 3}}}
    brain = await make_brain("tea", {"id": "bikes", "instructions": "Track bikes.", **own})
    tea, bikes = brain.get_neurons()
    thresholds = {"max_observations": 7, "max_tokens": 99}
    await brain.update(model="other", learning={"understand": {"thresholds": thresholds}})
    assert (tea.config.model, tea.config.understand.thresholds.max_observations) == ("other", 7)
    limits = bikes.config.understand.thresholds
    assert (limits.max_observations, limits.max_tokens) == (3, 99)
    assert (bikes.config.saved()["understand"], "model" in tea.config.saved()) == (
        own["understand"],
        False,
    )


async def test_two_handles_of_one_neuron_are_equal(make_brain):
    brain, other = await make_brain("tea", "bikes"), await make_brain("tea")
    assert brain.get_neuron("tea") in set(brain.get_neurons())
    assert brain.get_neuron("tea") not in (brain.get_neuron("bikes"), other.get_neuron("tea"))


async def test_a_birth_is_announced_before_its_model_calls(make_brain, model):
    brain, calls = await make_brain(), []
    for name in ("neuron:init:started", "neuron:init:completed"):
        brain.on(name, lambda event: calls.append(len(model.requests)))
    brain.on("neuron:init:completed", lambda event: calls.append(brain.get_neuron("tea").id))
    await brain.add_neuron({"id": "tea", "instructions": "Track tea."})
    assert calls == [0, 2, "tea"]


async def test_a_misspelt_event_is_warned_of(make_brain):
    brain = await make_brain("tea")
    for source in (brain, brain.get_neuron("tea")):
        with pytest.warns(UserWarning, match="Did you mean 'neuron:synthesized'") as caught:
            source.on("neuron:synthesised", print)
        assert caught[0].filename == __file__


def test_the_known_events_are_those_in_the_reference():
    page = (CHECKOUT / "docs/brain-reference.md").read_text(encoding="utf-8")
    assert (
        set(re.findall(r"^\| `((?:brain|neuron|ev\w+):[a-z:]+)`", page, re.MULTILINE))
        == EVENT_NAMES
    )
