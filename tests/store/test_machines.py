"""Two daemons on one PostgreSQL, moving between back ends, and servers that are down."""

import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from brain_inject.bank.settings import user_settings
from brain_inject.errors import BrainInjectError
from brain_inject.store import ConflictError, StoreError
from tests.rigs.user import User
from tests.store import servers
from tests.store.agents import HEBREW, Agent, take, team_up, told


@pytest.fixture(scope="module")
def machines(postgres, embedder):
    url = postgres.new_database()
    with ExitStack() as stack:
        folders = [stack.enter_context(tempfile.TemporaryDirectory(prefix="home-")) for _ in "ab"]
        users = [stack.enter_context(User(Path(folder).resolve())) for folder in folders]
        for user in users:
            user.configure(store_url=url)
        yield users


@pytest.fixture
def pair(machines):
    """Teammates, each with a daemon of its own."""
    with Agent(machines[0]) as here, Agent(machines[1]) as there:
        for user in machines:
            team_up(here, there, user=user)
        yield here, there


@pytest.fixture
def deaf_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


@pytest.mark.external
def test_a_write_through_one_daemon_reaches_a_subscriber_and_a_query_on_another(machines, pair):
    here, there = pair
    with there.subscribe("episodic", prefix="call:") as events:
        entry = here.write("episodic", "call:1", HEBREW)
        assert there.query("מתקשר").entries == (entry,)
        assert take(events, 1)[0].entry == entry
        here.write("episodic", "call:2", "brief", ttl=0.3)
        assert told(events, 2) == [("write", "call:2"), ("expire", "call:2")]
        here.delete("episodic", "call:1")
        assert told(events, 1) == [("delete", "call:1")]  # and no second expiry
    assert there.finds("מתקשר") == []
    assert machines[0].daemon_pid() != machines[1].daemon_pid()


@pytest.mark.external
def test_each_task_is_claimed_once_across_daemons_and_both_see_one_order(pair):
    here, there = pair
    keys = [here.write("tasks", f"t{n}", "Call back").key for n in range(12)]

    def claim(store, key):
        with suppress(ConflictError):
            return store.claim(key, owner=here.id).key

    with here.subscribe() as near, there.subscribe() as far, ThreadPoolExecutor(8) as pool:
        claims = [pool.submit(claim, store, key) for key in keys for store in pair]
        assert [key for each in claims if (key := each.result())] == keys
        assert told(near, len(keys)) == told(far, len(keys))


@pytest.mark.external
def test_behind_a_pooler_events_still_arrive_and_doctor_says_how(postgres, machines, user):
    here = machines[0]
    database = user_settings(here.home).store_url.rpartition("/")[2]
    with servers.pooler(postgres) as pooler, Agent(here) as writer, Agent(user) as listener:
        user.configure(store_url=f"{pooler.url.rpartition('/')[0]}/{database}")
        team_up(writer, listener, user=user)
        with listener.subscribe() as events:
            for agent, is_polling in ((listener, True), (writer, False)):
                assert agent.project.json("store", "status")["is_polling"] == is_polling
            writer.write("semantic", "k", 1)
            assert told(events, 1) == [("write", "k")]
        assert "session mode" in listener.project.run("doctor", status=1).stdout
        user.stop_daemon()


@pytest.mark.external
def test_after_an_outage_nothing_is_missed(postgres, pair):
    here, there = pair
    here.write("semantic", "before", 0)
    with there.subscribe() as events:
        with postgres.down(), pytest.raises(StoreError, match="cannot use the store at postgresql"):
            here.write("semantic", "during", 1)
        here.write("semantic", "after", 2)
        assert told(events, 1) == [("write", "after")]


@pytest.mark.external
def test_export_and_import_move_a_store_to_age_and_back(age, user, new_agent):
    agent = new_agent(user)
    agent.write("episodic", "call", HEBREW, tags=["call"], ttl=3600)
    agent.link("Ana", "manages", "Billing")
    before = agent.list()
    agent.project.run("store", "export", "entries.jsonl")

    user.configure(store_url=age.url)
    assert agent.list() == []
    agent.project.run("store", "import", "entries.jsonl")
    assert agent.list() == before
    cypher = f"MATCH (a {{agent: '{agent.id}'}})-[r]->(b) RETURN a.name + r.type + b.name"
    edges = f"SELECT v::text FROM cypher('brain_graph', $$ {cypher} $$) AS (v agtype)"
    assert age.run("SET search_path = public, ag_catalog", edges) == [("anamanagesbilling",)]
    agent.write("semantic", "later", "Written on the server")
    export, moved = agent.project.run("store", "export").stdout, agent.list()

    user.configure()
    assert "imported: 1;" in agent.project.run("store", "import", stdin=export).stdout
    assert agent.list() == moved


def test_servers_that_are_down_are_named_without_their_password(user, new_agent, deaf_port):
    agent = new_agent(user)
    user.configure(store_url=f"postgresql://brain:hunter2@127.0.0.1:{deaf_port}/brain")
    with pytest.raises(StoreError, match=rf"{deaf_port}/brain: .*refused") as refusal:
        agent.write("semantic", "k", "A walrus")
    assert "hunter2" not in str(refusal.value) + user.home.log.read_text()

    user.configure(qdrant_url=f"http://127.0.0.1:{deaf_port}")
    assert agent.write("semantic", "k", "A walrus") == agent.read("semantic", "k")
    with pytest.raises(BrainInjectError, match="cannot use the Qdrant server"):
        agent.query("walrus")
