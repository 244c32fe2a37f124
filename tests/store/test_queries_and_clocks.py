"""A caller's own count of tokens, names of fields, a lone subscriber and a clock set back."""

import datetime as dt

import pytest

from brain_inject.store._batch import Batch
from brain_inject.store.requests import Write
from tests.store.agents import team_up


def words(text):
    return len(text.split())


@pytest.mark.parametrize("count", [words, len])
def test_a_query_fills_its_budget_by_the_callers_count(agent, count):
    for number in range(40):
        agent.write("semantic", f"w{number}", f"Walrus {number} eats <clams> & sleeps.\n" * 4)
    answer = agent.query("walrus", budget=400, count_tokens=count)
    assert 320 <= count(answer.context) == answer.tokens <= 400
    assert answer.context.count("</entry>") == len(answer.entries) == len(answer.scores)
    assert all(f'key="{entry.key}"' in answer.context for entry in answer.entries)
    assert agent.query("walrus", budget=0, count_tokens=count).entries == ()


def test_the_name_of_a_field_is_shown_but_not_searched(agent):
    agent.write("semantic", "a", {"passport": "Feed the starter.", "more": [{"visa": "Bake."}]})
    agent.write("semantic", "b", {"port": 5432})
    assert (agent.finds("passport visa"), agent.finds("port")[0]) == ([], "b")
    assert "passport: Feed the starter." in agent.query("starter").context


def test_a_subscriber_without_a_team_is_told(agent, new_agent, caplog):
    agent.subscribe(owner=agent.id).close()
    assert caplog.messages == []
    agent.subscribe().close()
    team_up(agent, new_agent())
    agent.subscribe().close()
    (message,) = caplog.messages
    assert "store team add" in message


def test_an_import_keeps_the_later_write_though_the_clock_went_back():
    noon, ttl = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC), 60
    earlier = noon - dt.timedelta(hours=1)
    old = Batch("me", 0, noon, []).write(Write("semantic", "k", "old"), "me", ttl)
    new = Batch("me", 1, earlier, [old]).write(Write("semantic", "k", "new"), "me", ttl)
    assert not Batch("me", 2, earlier, [new]).restore(old)
    assert Batch("me", 1, earlier, [old]).restore(new)
