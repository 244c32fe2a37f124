"""What the store promises, through a real daemon, on every back end.

Set QDRANT_URL to run it with the index on a Qdrant server as well.
"""

import datetime as dt
import io
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from brain_inject.errors import UsageError
from brain_inject.store import AgedOutError, ConflictError, ForbiddenError
from brain_inject.store.export import pack, unpack
from brain_inject.store.teams import change_team
from brain_inject.text.tokens import tokens_at_most
from tests.rigs.user import temporary_user
from tests.store.agents import AWKWARD, HEBREW, dated, take, team_up, told

BACK_ENDS = [
    "sqlite",
    pytest.param("postgres", marks=pytest.mark.external),
    pytest.param("age", marks=pytest.mark.external),
    *(["qdrant"] if os.environ.get("QDRANT_URL") else []),
]


@pytest.fixture(scope="module", params=BACK_ENDS)
def back_end(request):
    return request.param


@pytest.fixture(scope="module")
def host(request, back_end, embedder):
    settings = {}
    if back_end == "postgres":
        settings["store_url"] = request.getfixturevalue("postgres").new_database()
    elif back_end == "age":
        settings["store_url"] = request.getfixturevalue("age").url
    elif back_end == "qdrant":
        settings["qdrant_url"] = os.environ["QDRANT_URL"]
    with temporary_user() as user:
        user.configure(**settings)
        user.fork_daemon()
        yield user


@pytest.fixture
def mate(agent, new_agent):
    team_up(agent, made := new_agent())
    return made


def test_the_chosen_back_end_is_the_one_in_use(agent, back_end):
    agent.write("semantic", "a", 1)
    place, *counts = agent.project.run("store", "status").stdout.splitlines()
    in_file = back_end in ("sqlite", "qdrant")
    assert (agent.project.paths.store).exists() == in_file
    assert place.startswith("postgresql://") != in_file
    assert ("Apache AGE" in place) == (back_end == "age")
    assert ["semantic", "1"] in [line.split() for line in counts]


class TestEntries:
    def test_the_hebrew_example_round_trips_and_is_found_by_a_hebrew_word(self, agent):
        key, tags = "call_8291:transcript:chunk_4", ("call", "hebrew", "inbound")
        written = agent.write("episodic", key, HEBREW, tags=tags, ttl=30 * 86_400)
        agent.write("episodic", "other", {"lang": "he", "text": "החשבונית נשלחה אתמול"})
        assert agent.read("episodic", key) == written
        assert (written.value, written.tags, written.agent) == (HEBREW, tags, agent.id)
        assert written.expires_at - written.updated_at == dt.timedelta(days=30)
        answer = agent.query("מתקשר")
        assert answer.entries[0] == written
        assert HEBREW["text"] in answer.context
        assert [agent.delete("episodic", key) for _ in range(2)] == [True, False]
        assert agent.read("episodic", key) is None

    def test_any_json_comes_back_as_it_was(self, agent):
        values = [None, False, 0, -1.5, 2**70, "", "\0", [], {}, {"z": [1.0, {"a": None}], "a": 1}]
        for value in values:
            agent.write("semantic", "k", value)
            assert repr(agent.read("semantic", "k").value) == repr(value)

    def test_a_value_of_one_megabyte_is_kept(self, agent):
        agent.write("semantic", "large", value := " " * (1024 * 1024 - 2))
        assert agent.read("semantic", "large").value == value

    def test_listing_is_by_scope_prefix_and_tags(self, agent):
        for key in ("b", "a_1", "a%", "A_1", "ab", "é"):
            agent.write("semantic", key, 1, tags=["Red", "round"] if "1" in key else ["reddish"])
        agent.write("episodic", "a_2", 1, tags=["red"])
        assert agent.keys("semantic") == ["A_1", "a%", "a_1", "ab", "b", "é"]
        assert agent.keys(prefix="a_") == ["a_2", "a_1"]
        assert agent.keys(tags=["red", "round"]) == ["A_1", "a_1"]
        assert agent.keys(tags=["red"], limit=2) == ["a_2", "A_1"]

    def test_a_write_or_delete_can_name_the_version_it_expects(self, agent):
        first = agent.write("semantic", "k", 1, expected_version=0)
        second = agent.write("semantic", "k", 2, expected_version=first.version)
        for stale in (0, first.version):
            with pytest.raises(ConflictError, match=f"is at version {second.version}"):
                agent.write("semantic", "k", 3, expected_version=stale)
        with pytest.raises(ConflictError):
            agent.delete("semantic", "k", expected_version=first.version)
        assert agent.read("semantic", "k") == second
        assert second.created_at == first.created_at
        agent.delete("semantic", "k", expected_version=second.version)
        assert agent.write("semantic", "k", 4).version > second.version

    def test_keys_tags_and_entities_stay_text(self, agent):
        with agent.subscribe() as events:
            written = [
                agent.write("graph", text, {"from": text, "type": text, "to": "hub"}, tags=[text])
                for text in AWKWARD
            ]
            assert [event.entry for event in take(events, len(written))] == written
        for text, entry in zip(AWKWARD, written, strict=True):
            assert agent.list(prefix=text, tags=[text]) == [entry]
            assert agent.paths(text, "hub", type=text) == [(entry,)]
        context = agent.query("hub", budget=5000).context
        assert context.count("<entry ") == context.count("</entry>") == len(written)

    def test_an_export_is_taken_in_whole_and_never_over_newer_entries(self, agent, new_agent):
        agent.write("episodic", "call", HEBREW, tags=["call"], ttl=3600)
        agent.write("working", "draft", "x", session="s")
        agent.write("semantic", "fact", "old")
        agent.link("Ana", "manages", "Billing")
        export = pack(agent.list())
        (other := new_agent()).write("semantic", "fact", "new")
        assert [other.restore(list(unpack(io.BytesIO(export)))) for _ in range(2)] == [3, 0]
        assert other.read("semantic", "fact").value == "new"

        def lasting(e):
            return e.scope, e.key, e.value, e.tags, e.session, e.updated_at, e.expires_at

        moved = [lasting(entry) for entry in other.list() if entry.key != "fact"]
        assert moved == [lasting(entry) for entry in agent.list() if entry.key != "fact"]
        assert [near.entity for near in other.neighbours("ana")] == ["Billing"]


class TestScopes:
    def test_an_episodes_score_halves_every_thirty_days_and_a_facts_does_not(self, agent):
        ages = {"a-b": 0, "a_b": 30, "a:b": 60}  # three keys with the same words
        scopes = ("semantic", "episodic")
        agent.restore(
            dated(s, k, "The boiler leaked", age) for s in scopes for k, age in ages.items()
        )

        def shares(scope):
            answer = agent.query("boiler leaked", scopes=[scope])
            scores = dict(zip((e.key for e in answer.entries), answer.scores, strict=True))
            return pytest.approx([scores[key] / scores["a-b"] for key in ages], abs=0.01)

        assert shares("episodic") == [1, 0.5, 0.25]
        assert shares("semantic") == [1, 1, 1]
        agent.project.configure(half_life_days=60)
        assert shares("episodic") == [1, 0.707, 0.5]

    def test_tasks_are_listed_by_status_and_any_other_status_is_refused(self, agent):
        for status in ("pending", "in-progress", "blocked", "done"):
            agent.write("tasks", status, {"status": status})
        agent.write("tasks", "plain", "Call back")
        with pytest.raises(UsageError, match="unknown task status 'paused'"):
            agent.write("tasks", "done", {"status": "paused"})
        assert agent.keys(status="pending") == ["pending", "plain"]
        assert [agent.keys(status=s) for s in ("blocked", "done")] == [["blocked"], ["done"]]

    def test_working_entries_belong_to_one_conversation_and_go_with_it(self, agent):
        for session in ("one", "two"):
            entry = agent.write("working", "draft", f"The draft of {session}", session=session)
        assert entry.expires_at - entry.updated_at == dt.timedelta(hours=24)
        assert agent.read("working", "draft", session="one").value == "The draft of one"
        assert agent.read("working", "draft", session="three") is None
        assert agent.query("draft", session="two").entries == (entry,)
        assert agent.end_session("one") == 1
        assert agent.list() == [entry]

    def test_the_graph_gives_neighbours_and_paths_to_a_depth(self, agent):
        manages = agent.link("Ana", "manages", "Billing")
        uses = agent.link("Billing", "uses", "Ledger DB")
        hosts = agent.link("Rack 4", "hosts", "Ledger DB")
        owns = agent.link("Ana", "owns", "Rack 4")

        def near(entity, **options):
            return {each.entity: each.depth for each in agent.neighbours(entity, **options)}

        assert near("ana") == {"Billing": 1, "Rack 4": 1}
        assert near("Ana", depth=6) == {"Billing": 1, "Rack 4": 1, "Ledger DB": 2}
        assert near("Ana", depth=6, type="manages") == {"Billing": 1}
        assert near("nobody") == {}
        assert agent.paths("Ana", "rack-4") == [(owns,), (manages, uses, hosts)]
        assert agent.paths("Ana", "Rack 4", depth=2) == [(owns,)]
        agent.delete("graph", owns.key)
        agent.write("graph", manages.key, {"from": "Ana", "type": "manages", "to": "Support"})
        assert near("Ana", depth=6) == {"Support": 1}

    def test_a_query_that_names_an_entity_brings_its_relationships(self, agent):
        agent.restore(
            dated("graph", f"r{n}", {"from": "David Cohen", "type": "filed", "to": f"C-{n}"})
            for n in range(60)
        )
        assert len(agent.finds("what about david cohen's history?", budget=3000)) > 40


class TestQuery:
    def test_it_finds_by_meaning_and_by_keyword_and_filters_by_tag(self, agent):
        agent.write("semantic", "a", "Drew prefers concise updates", tags=["customer-pref"])
        agent.write("semantic", "b", "The invoice job fails with E4471 on leap days")
        agent.write("semantic", "c", "Weekly updates go out on Friday")
        assert agent.finds("billing crash in February")[0] == "b"
        assert agent.finds("E4471") == ["b"]
        assert agent.finds("updates", tags=["customer-pref"]) == ["a"]

    def test_it_sees_every_change_that_has_returned(self, agent):
        for word in ("walrus", "trombone", "saffron"):
            entry = agent.write("semantic", "k", f"The password hint is {word}")
            assert agent.query(word).entries == (entry,)
        agent.delete("semantic", "k")
        assert agent.query("saffron").context == ""

    def test_scopes_come_in_order_of_priority_which_an_agent_can_change(self, agent):
        for scope in ("episodic", "semantic", "graph", "working", "tasks"):
            agent.write(scope, "roof", "Mend the roof of the shed")

        def order(**options):
            return [entry.scope for entry in agent.query("shed roof", **options).entries]

        assert order() == ["tasks", "working", "graph", "semantic", "episodic"]
        assert order(budget=80) == ["tasks"]
        agent.project.configure(scope_order=["episodic", "graph"])
        assert order() == ["episodic", "graph", "tasks", "working", "semantic"]

    def test_old_episodes_crowd_out_neither_a_fact_nor_a_recent_episode(self, agent):
        old = [dated("episodic", f"old {n}", "The boiler leaked", 300) for n in range(60)]
        news = "A plumber came to look at the boiler in the cellar"
        agent.restore([*old, dated("episodic", "new", news), dated("semantic", "fact", news)])
        assert agent.finds("boiler leaked")[:2] == ["fact", "new"]

    def test_near_copies_make_way_for_something_different(self, agent):
        for key in ("a-b", "a_b", "a:b"):
            agent.write("semantic", key, "Refunds over 500 euros need approval from finance")
        agent.write("semantic", "other", "Approval for refunds is asked for in the billing channel")
        assert agent.finds("who in finance gives approval for refunds").index("other") <= 1

    def test_the_budget_holds_for_code_hebrew_and_chinese(self, agent):
        for at, text in enumerate(
            ["if(a<b&&c[i]){x^=~y;}", HEBREW["text"], "数据库连接池已经耗尽"]
        ):
            agent.write("semantic", f"sample {at}", f"sample {text * 12}")
        answers = {budget: agent.query("sample", budget=budget) for budget in (0, 150, 600, 2000)}
        for budget, answer in answers.items():
            assert tokens_at_most(answer.context) == answer.tokens <= budget
        assert [len(answers[budget].entries) for budget in (0, 150, 2000)] == [0, 1, 3]


class TestSubscriptions:
    def test_writes_deletes_and_expiries_arrive_with_their_entries(self, agent):
        with agent.subscribe("episodic", prefix="call_1:") as events:
            agent.write("episodic", "call_2:a", 0)
            agent.write("semantic", "call_1:a", 0)
            kept = agent.write("episodic", "call_1:a", HEBREW)
            agent.delete("episodic", "call_1:a")
            brief = agent.write("episodic", "call_1:b", "soon gone", ttl=0.3)
            seen = [(event.type, event.entry) for event in take(events, 4)]
        assert seen == [("write", kept), ("delete", kept), ("write", brief), ("expire", brief)]
        assert dt.datetime.now(dt.UTC) >= brief.expires_at
        assert agent.read("episodic", "call_1:b") is None
        assert agent.finds("soon gone").count("call_1:b") == 0

    def test_a_subscriber_that_comes_back_misses_nothing_and_sees_nothing_twice(self, agent):
        with agent.subscribe() as events, ThreadPoolExecutor(4) as pool:
            written = list(pool.map(lambda n: agent.write("semantic", f"k{n}", n), range(20)))
            seen = take(events, 7)
        written.append(agent.write("semantic", "while away", 0))
        with agent.subscribe(after=events.last_id) as events:
            seen += take(events, 14)
        assert [event.entry for event in seen] == sorted(written, key=lambda e: e.version)

    def test_a_place_from_another_log_is_not_followed_in_silence(self, agent, new_agent):
        with new_agent().subscribe() as foreign, agent.subscribe() as own:
            for place in (foreign.last_id, f"{own.last_id}1", f"{agent.id}.0.0"):
                with pytest.raises(AgedOutError):
                    agent.subscribe(after=place)
        with pytest.raises(UsageError, match="not the id of an event"):
            agent.subscribe(after="yesterday")


class TestTeams:
    def test_entries_are_private_outside_a_team(self, agent, new_agent):
        agent.link("Ana", "knows", "the vault code")
        with (stranger := new_agent()).subscribe() as events:
            agent.write("tasks", "vault", "Change the vault code")
            assert stranger.read("tasks", "vault") is None
            assert stranger.list() == stranger.neighbours("Ana") == stranger.finds("vault") == []
            for attempt in (
                lambda: stranger.read("tasks", "vault", owner=agent.id),
                lambda: stranger.list(owner=agent.name),
                lambda: stranger.query("vault", owner=agent.id),
                lambda: stranger.claim("vault", owner=agent.id),
                lambda: stranger.subscribe(owner=agent.id),
            ):
                with pytest.raises(ForbiddenError, match="in no team with this agent"):
                    attempt()
            stranger.write("semantic", "own", 1)
            assert told(events, 1) == [("write", "own")]

    def test_teammates_read_query_and_subscribe_but_only_the_owner_changes(self, agent, mate):
        with mate.subscribe("semantic") as events:
            entry = agent.write("semantic", "drew", "Drew prefers concise updates")
            assert take(events, 1)[0].entry == entry
        assert mate.read("semantic", "drew", owner=agent.name) == entry
        assert f'agent="{agent.name}"' in mate.query("concise").context
        for scope in ("semantic", "tasks"):
            with pytest.raises(ForbiddenError):
                mate.write(scope, "drew", "no", owner=agent.id)
        assert mate.delete("semantic", "drew") is False
        assert agent.list() == [entry]
        links = (agent.link("Ana", "manages", "Billing"), mate.link("Billing", "uses", "Ledger"))
        assert mate.paths("Ana", "Ledger") == [links]

    def test_of_many_who_claim_one_task_one_succeeds_and_can_finish_it(self, agent, mate):
        agent.write("tasks", "call", {"title": "Call back"}, tags=["urgent"])

        def claim(store):
            with suppress(ConflictError):
                return store.claim("call", owner=agent.id)

        with ThreadPoolExecutor(8) as pool:
            (won,) = filter(None, pool.map(claim, [mate, agent] * 4))
        assert won.value == {"title": "Call back", "status": "in-progress", "assignee": won.author}
        done = mate.write("tasks", "call", {"status": "done"}, owner=agent.id)
        assert (done.agent, done.author, done.tags) == (agent.id, mate.id, ("urgent",))
        assert agent.list(status="done") == [done]

    def test_a_teammates_other_team_is_not_ours(self, agent, mate, new_agent):
        team_up(mate, third := new_agent())
        with pytest.raises(ForbiddenError):
            agent.list(owner=third.id)

    def test_leaving_a_team_ends_what_an_open_subscription_is_sent(self, host, agent, new_agent):
        team = team_up(agent, former := new_agent())
        with former.subscribe(owner=agent.id) as events:
            change_team(host.home, team, leaving=[former.id])
            agent.write("semantic", "secret", 1)
            with pytest.raises(ForbiddenError):
                take(events, 1)
