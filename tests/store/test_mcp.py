"""Where the MCP SDK's own ways would lose or hide something."""

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.mcp.test_server import Session
from tests.store.agents import Agent


@pytest.fixture(scope="module")
def agent(shared_user):
    with Agent(shared_user, shared_user.project().root) as made:
        made.project.chat().fire("SessionStart", source="startup")
        yield made


@pytest.fixture(scope="module")
def session(agent):
    user = agent.project.user
    server = StdioServerParameters(
        command=str(user.program[0]), args=["mcp"], cwd=agent.project.root, env=user.environment
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Session(portal, client)


def test_a_misspelt_argument_is_refused_and_changes_nothing(session, agent):
    entry = agent.write("semantic", "kept", 1)
    said = session.call("store_write", scope="semantic", key="kept", value=2, version=0, fails=True)
    assert "version" in said
    assert agent.read("semantic", "kept") == entry
    assert {tool.input_schema["additionalProperties"] for tool in session.tools.values()} == {False}


@pytest.mark.parametrize(
    ("sent", "stored"),
    [("12", "12"), ("true", "true"), ("{ no", "{ no"), ('{"a": 1}', {"a": 1}), ("null", None)],
)
def test_a_string_is_read_as_json_only_as_the_description_says(session, agent, sent, stored):
    session.call("store_write", scope="semantic", key="null", value=sent)
    assert agent.read("semantic", "null").value == stored


def test_a_list_leaves_out_what_a_read_would_not_find(session, agent):
    agent.write("working", "theirs", 1, session="another conversation")
    session.call("store_write", scope="working", key="ours", value=1)
    assert session.call("store_list", scope="working").split(" (")[0] == "working ours"
    assert "theirs" not in session.call("store_list")


def test_a_long_entry_comes_in_pages_that_end(session, agent):
    agent.write("semantic", "long", " " * 30_000)
    read = {"tool": "store_read", "scope": "semantic", "key": "long"}
    assert session.call(**read).endswith("pass offset=20000.]")
    assert session.call(**read, offset=20_000).endswith("}")
    assert "ends at offset" in session.call(**read, offset=40_000, fails=True)
