"""`ingest.shared_observer`: one call reads a batch for every neuron."""

import pytest

from brain_inject.synthesis import TooLongForModelError
from tests.rigs.scripted_model import shown

pytestmark = pytest.mark.anyio

SHARED = {"shared_observer": True}


def by_subject(request):
    return {
        "observations": [
            {
                "text": i["data"],
                "importance": 0.8,
                "items": [i["number"]],
                "neuron": i["data"].split()[0],
            }
            for i in shown(request)["items"]
        ]
    }


def pending(brain):
    return {each.id: [o.text for o in each.pending] for each in brain.get_neurons()}


async def test_one_call_gives_each_neuron_its_own_observations(make_brain, model):
    brain = await make_brain("tea", "bikes", ingest=SHARED)
    model.script("observe", by_subject)
    await brain.inject(["tea is hot", "bikes rust", "nobody knows"])
    assert pending(brain) == {"tea": ["tea is hot", "nobody knows"], "bikes": ["bikes rust"]}
    assert brain.usage_by_slot["learning.observer"].calls == 1


async def test_a_neuron_is_not_given_what_it_has_seen(make_brain, model):
    brain = await make_brain("tea", "bikes", ingest=SHARED)
    model.usual["observe"] = by_subject
    await brain.pause_neuron("bikes")
    await brain.inject(["tea is hot"], item_ids=["a"])
    await brain.resume_neuron("bikes")
    await brain.inject(["tea is hot", "tea is green"], item_ids=["a", "b"])
    assert pending(brain) == {"tea": ["tea is hot", "tea is green"], "bikes": []}


async def test_a_long_batch_is_halved_once_for_all(make_brain, model):
    brain = await make_brain("tea", "bikes", ingest=SHARED)
    model.script("observe", TooLongForModelError("Too long."), by_subject, by_subject)
    await brain.inject(["tea is hot", "bikes rust"])
    assert pending(brain) == {"tea": ["tea is hot"], "bikes": ["bikes rust"]}
    assert len(model.asked("observe")) == 3
