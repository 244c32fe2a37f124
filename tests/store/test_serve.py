"""The routes as any HTTP client sees them, through `brain-inject serve`."""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx2 as httpx
import pytest

from brain_inject.errors import DaemonError
from brain_inject.store import Store, TokenError
from brain_inject.store.access_tokens import AccessTokens
from tests.rigs.user import Project
from tests.rigs.waiting import eventually
from tests.store.agents import AWKWARD, HEBREW, serving, take, team_up

WRITE = {"scope": "semantic", "key": "k", "value": HEBREW}


@pytest.fixture(scope="module")
def url(shared_user):
    with serving(Project(shared_user, shared_user.folder)) as address:
        yield address


@pytest.fixture
def token(host, agent):
    return AccessTokens(host.home).issue(agent.id)


@pytest.fixture
def http(url, token):
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(
        base_url=f"{url}/v1/store", headers=headers, timeout=90, trust_env=False
    ) as client:
        yield client


def frames(response):
    rest = b""
    for chunk in response.iter_bytes():
        *whole, rest = (rest + chunk).split(b"\n\n")
        yield from ([line.split(": ", 1) for line in each.decode().split("\n")] for each in whole)


def test_the_token_decides_the_agent(url, http, agent, new_agent):
    other = new_agent()
    assert url.startswith("http://127.0.0.1:")
    claims = {"project": bytes(other.project.root).hex()}
    assert http.post("write", json=WRITE, headers=claims).json()["agent"] == agent.id
    for field, status in (("agentId", 400), ("agent", 400), ("owner", 403)):
        assert http.post("write", json=WRITE | {field: other.id}).status_code == status
    assert (agent.keys(), other.keys()) == (["k"], [])


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer brain_guess", "Basic YTpi"])
def test_nothing_is_done_without_a_token(http, agent, header):
    headers = {"authorization": header}
    for response in (
        http.post("write", json=WRITE, headers=headers),
        http.get("subscribe", headers=headers),
    ):
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
        assert "token" in response.json()["error"]
    assert agent.list() == []


def test_the_daemons_other_routes_are_not_on_the_port(url, http):
    for path in ("/internal/search", "/hooks/claude-code"):
        assert http.post(url + path, json={}).status_code == 404
    assert "no operation" in http.post("serve", json=["127.0.0.1", 0]).json()["error"]


def test_a_token_is_kept_as_a_hash_and_revoking_it_ends_its_streams(host, url, agent):
    token = agent.project.run("store", "token").stdout.strip()
    for file in (host.home.data / "tokens").iterdir():
        assert token not in file.name + file.read_text()
    with Store(url=url, token=token) as remote, remote.subscribe() as events:
        assert remote.write("semantic", "k", 1) == take(events, 1)[0].entry
        assert agent.project.run("store", "token", "--revoke").stdout == "Revoked 1 token\n"
        agent.write("semantic", "k", 2)
        for attempt in (lambda: take(events, 1), remote.list):
            with pytest.raises(TokenError, match="revoked"):
                attempt()


def test_a_teammate_cannot_delete(http, agent, new_agent):
    team_up(agent, owner := new_agent())
    owner.write("tasks", "k", "Call back")
    refusal = http.post("delete", json={"scope": "tasks", "key": "k", "owner": owner.id})
    assert (refusal.status_code, owner.keys()) == (403, ["k"])


def test_a_bad_request_is_refused_with_its_cause_and_changes_nothing(http, agent):
    entry = agent.write("semantic", "k", "as it was")

    def with_value(text):
        return b'{"scope": "semantic", "key": "k", "value": %b}' % text

    for content, status, cause in [
        (b"", 400, "cannot be read"),
        (with_value(b'"\xff"'), 400, "cannot be read"),
        (with_value(b'"\\ud800"'), 400, "cannot be read"),
        (with_value(b"1e999"), 400, "cannot be read"),
        (with_value(b"9" * 5000), 400, "cannot be read"),
        (with_value(b"[" * 65 + b"]" * 65), 400, "nested more than 64"),
        (with_value(b"[" * 100_000 + b"]" * 100_000), 400, "cannot be read"),
        (with_value(b'"%b"' % (b"x" * 2**20)), 400, "limit is 1 MB"),
        (with_value(b'"%b"' % (b"x" * 2**23)), 413, "over 8 MB"),
        (iter([b" " * 2**20] * 9), 413, "over 8 MB"),
        (json.dumps(WRITE | {"scope": "facts"}), 400, "unknown scope"),
        (json.dumps(WRITE | {"ttl": -1}), 400, "TTL"),
        (json.dumps(WRITE | {"ttl": "soon"}), 400, "ttl"),
        (json.dumps(WRITE | {"expected_version": 0}), 409, "is at version"),
    ]:
        response = http.post("write", content=content)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), cause
    assert http.get("subscribe", params={"scope": "facts"}).status_code == 400
    assert agent.list() == [entry]


def test_the_stream_is_server_sent_events_and_honours_last_event_id(http, agent):
    with http.stream("GET", "subscribe", params={"scope": "episodic"}) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        ((name, place),) = next(stream := frames(response))
        for key in AWKWARD:
            agent.write("episodic", key, key)
        live = [next(stream) for _ in AWKWARD]
    assert name == "id"
    for key, frame in zip(AWKWARD, live, strict=True):
        assert [field for field, _ in frame] == ["id", "event", "data"]
        assert (frame[1][1], json.loads(frame[2][1])["entry"]["key"]) == ("write", key)
    with http.stream("GET", "subscribe", headers={"last-event-id": place}) as response:
        next(stream := frames(response))
        assert [next(stream) for _ in AWKWARD] == live


def test_a_subscriber_that_does_not_read_holds_up_nobody_and_loses_nothing(http, agent):
    keys = [f"k{n}" for n in range(24)]  # far more than the sockets and the daemon's feed hold
    with http.stream("GET", "subscribe") as slow, agent.subscribe() as quick:
        for key in keys:
            assert agent.write("semantic", key, " " * 900_000) == take(quick, 1)[0].entry
        events = (json.loads(frame[2][1]) for frame in frames(slow) if len(frame) == 3)
        assert [next(events)["entry"]["key"] for _ in keys] == keys


def test_the_async_iterator_can_be_cancelled_and_taken_up_again(agent):
    async def scenario():
        async with agent.for_asyncio() as store, store.subscribe() as events:
            seen = asyncio.Queue()

            async def listen():
                async for event in events:
                    seen.put_nowait(event.entry)

            listening = asyncio.create_task(listen())
            assert await store.write("semantic", "a", 1) == await seen.get()
            listening.cancel()
            with pytest.raises(asyncio.CancelledError):
                await listening
            entry = await store.write("semantic", "b", 2)
            async with store.subscribe(after=events.last_id) as later:
                assert (await anext(later)).entry == entry

    asyncio.run(asyncio.wait_for(scenario(), 90))


def test_the_port_closes_with_the_command_and_a_taken_one_is_named(agent, token):
    with serving(agent.project) as url, Store(url=url, token=token) as remote:
        assert remote.list() == []
        port = url.rpartition(":")[2]
        assert "cannot listen" in agent.project.run("serve", "--port", port, status=1).stderr

    def is_closed():
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", int(port)))

    eventually(is_closed)
    with Store(url=url, token=token) as remote, pytest.raises(DaemonError, match="no answer"):
        remote.list()


def test_the_example_runs(host):
    example = Path(__file__).parents[2] / "examples" / "call_sentiment.py"
    output = subprocess.check_output(
        [sys.executable, example], env=host.environment, encoding="utf-8", timeout=200
    )
    assert HEBREW["text"] in output
    assert output.count("sentiment scored") == 4
    assert '<entry scope="tasks" key="call_8291:call-back"' in output
