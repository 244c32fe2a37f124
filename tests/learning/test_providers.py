"""What `learn` sends to a provider or a server, through pydantic-ai's real clients."""

import os
import socket

import pytest

from tests.learning.known_facts import PNPM
from tests.synthesis.providers import Providers, Say


@pytest.fixture
def server(learner):
    with Providers() as running:
        running.script += [Say('{"observations": []}')] * 2
        learner.talk(PNPM.said)
        yield running


@pytest.mark.filterwarnings("ignore:.*[Mm]odel .* is deprecated")
def test_openai_is_asked_not_to_store_the_conversations(learner, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    learner.project.user.configure(learn_model="openai:gpt-4o")
    learner.run("learn")
    assert [body.get("store") for body in server.bodies] == [False]


def test_a_server_gets_the_limit_under_the_name_that_ollama_reads(learner, server):
    learner.project.user.configure(learn_model="small", learn_url=server.url)
    learner.run("learn")
    assert (server.bodies[0].get("max_tokens"), "store" in server.bodies[0]) == (8000, False)


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [
        ("ALL_PROXY", "socks5"),
        ("all_proxy", "socks"),
        ("HTTP_PROXY", "http"),
        ("http_proxy", "http"),
    ],
)
def test_loopback_never_goes_through_a_proxy(learner, server, monkeypatch, variable, scheme):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
        learner.project.user.environment.pop(name, None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setitem(learner.project.user.environment, variable, proxy)
        learner.project.user.configure(learn_model="small", learn_url=server.url)
        learner.project.run("learn")
    assert server.bodies
