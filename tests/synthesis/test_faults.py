"""A failure, cancellation or crash at any point loses nothing and leaves nothing half made."""

import asyncio
from itertools import count

import pytest

from brain_inject.synthesis import Brain, MemoryStore
from tests.rigs.scripted_model import USUAL, Hang, ScriptedModel, call, design

pytestmark = pytest.mark.anyio


class Crash(BaseException):
    """The process ends here."""


class FailAfter:
    """Raises `error` at its nth use and ever after."""

    def __init__(self, uses, error):
        self.left, self.error = uses, error

    def use(self):
        self.left -= 1
        if self.left < 0:
            raise self.error


class FailingStore(MemoryStore):
    def write(self, changes):
        self.fail_after.use()
        super().write(changes)


class FailingModel(ScriptedModel):
    async def call(self, request):
        self.fail_after.use()
        return await super().call(request)


async def run_workload(brain):
    """Work that can be started again from the top."""

    def has(neuron_id):
        return neuron_id in [neuron.id for neuron in brain.get_neurons()]

    await brain.inject(list("abc"), id="morning", force_synthesis=True)
    if has("tea"):
        await brain.inject("d", id="noon")
        await brain.synthesize()
        await brain.merge_neurons(["tea", "bikes"], "Combine.")
    await brain.inject("e", id="evening", force_synthesis=True)


def knowledge(brain):
    return {
        neuron.id: sorted((*i.data.values(), i.sources, i.touch_count) for i in neuron.items)
        for neuron in brain.get_neurons()
    }


@pytest.mark.parametrize(
    ("part", "error"), [("store", Crash()), ("model", asyncio.CancelledError())]
)
async def test_a_stop_at_every_write_and_call_ends_the_same_once_resumed(make_brain, part, error):
    born = MemoryStore()
    whole = await make_brain(
        "tea", "bikes", design("Shops", type="list"), store=born, ingest={"batch_size": 2}
    )
    start = born.read()
    await run_workload(whole)
    for uses in count():
        parts = {"store": FailingStore(start), "model": FailingModel()}
        for name, fused in parts.items():
            fused.fail_after = FailAfter(uses if name == part else 1000, error)
        try:
            await run_workload(await Brain.restore(parts["store"], llm=parts["model"]))
            break
        except type(error):
            resumed = await Brain.restore(MemoryStore(parts["store"].read()), llm=ScriptedModel())
            await run_workload(resumed)
            assert knowledge(resumed) == knowledge(whole), f"stopped at use {uses}"
    assert uses > 15


async def test_one_neurons_failure_does_not_stop_the_others(make_brain, model, events):
    brain = await make_brain("tea", "bikes")
    model.script("observe", ConnectionError("down"))
    result = await brain.inject("a", id="one")
    assert [r.status for r in result.results] == ["observe:error", "observed"]
    assert {"neuron:observe:error", "neuron:learn:failed"} < set(events.types())
    again = await brain.inject("a", id="one")
    assert [r.status for r in again.results] == ["observed", "duplicate"]


async def test_an_outage_ends_the_injection_and_is_no_coverage_gap(make_brain, model, events):
    brain = await make_brain("tea", "bikes", ingest={"batch_size": 1})
    model.usual["observe"] = ConnectionError("down")
    with pytest.raises(ConnectionError):
        await brain.inject(list("abc"))
    assert (len(model.requests), brain.dismissed_batches) == (2, ())
    assert events[-1].type == "brain:inject:failed"


async def test_a_list_that_fails_midway_keeps_its_items_and_its_buffer(make_neuron, model, events):
    neuron = await make_neuron("list")
    await neuron.learn("sencha")
    items = neuron.items
    removal = [call("remove_item", item_id=items[0].id)]
    model.script("understand_list", removal, ConnectionError("down"))
    assert (await neuron.learn("assam")).status == "synthesize:error"
    assert (neuron.items, [o.text for o in neuron.pending]) == (items, ["assam"])
    assert "neuron:synthesize:error" in events.types()


async def test_a_cancelled_injection_leaves_the_brain_usable(make_brain, model):
    brain = await make_brain("tea")
    hang = Hang()
    model.script("understand_text", hang)
    task = asyncio.create_task(brain.inject("a", force_synthesis=True))
    await hang.reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await brain.synthesize()
    assert brain.get_neuron("tea").understanding == "a"


async def test_a_full_disk_leaves_memory_as_the_store_is(make_brain):
    store = FailingStore()
    store.fail_after = FailAfter(1000, OSError("disk full"))
    brain = await make_brain("tea", store=store)
    store.fail_after.left = 1
    with pytest.raises(OSError, match="disk full"):
        await brain.inject("a", force_synthesis=True)
    tea = brain.get_neuron("tea")
    assert (tea.items, len(tea.pending), tea.version) == ((), 1, 0)


async def test_data_injected_during_a_merge_reaches_the_merged_neuron(make_brain, model):
    brain = await make_brain("tea", "bikes")
    slow = Hang(USUAL["merge"])
    model.script("merge", slow)
    merging = asyncio.create_task(brain.merge_neurons(["tea", "bikes"], "Combine."))
    await slow.reached.wait()
    injecting = asyncio.create_task(brain.inject("a"))
    await asyncio.sleep(0)
    slow.release.set()
    both, _ = await asyncio.gather(merging, injecting)
    assert [o.text for o in both.pending] == ["a"]


async def test_a_failed_adjustment_changes_nothing(make_neuron, model):
    neuron = await make_neuron()
    config = neuron.config
    model.script("brief_understand", ConnectionError("down"))
    with pytest.raises(ConnectionError):
        await neuron.adjust("Closer.")
    assert (neuron.config, neuron.version) == (config, 0)


async def test_close_cancels_the_background(make_brain, model):
    brain = await make_brain("tea", internal_neurons={})
    hang = Hang()
    model.script("query", hang)
    await brain.inject("a", force_synthesis=True)
    await hang.reached.wait()
    await asyncio.wait_for(brain.close(), 30)
    assert model.purposes[-1] == "query"
