"""`brain-inject store ...`, and the same store through MCP."""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters
from msgspec.structs import replace

from brain_inject.store.export import pack
from tests.store.agents import HEBREW, dated, running, team_up


def store(agent, *arguments, **options):
    return agent.project.run("store", *arguments, **options).stdout


def test_an_entry_is_written_read_queried_listed_and_deleted(agent):
    store(agent, "write", "episodic", "call", json.dumps(HEBREW), "--tag", "he", "--ttl", "600")
    entry = json.loads(store(agent, "read", "episodic", "call"))
    assert [entry[f] for f in ("scope", "key", "value", "tags")] == [
        "episodic",
        "call",
        HEBREW,
        ["he"],
    ]
    answer = agent.project.json("store", "query", "מתקשר", "--budget", "500")
    assert answer["entries"] == [entry]
    assert HEBREW["text"] in answer["context"]
    assert store(agent, "list") == f"episodic call: lang: he; text: {HEBREW['text']}\n"
    assert store(agent, "delete", "episodic", "call") == "deleted\n"
    assert store(agent, "read", "episodic", "call") == "null\n"


def test_an_export_is_private_and_takes_the_place_of_nothing_but_a_file(agent, tmp_path):
    store(agent, "export", tmp_path / "entries.jsonl")
    assert (tmp_path / "entries.jsonl").stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "not a plain file" in agent.project.run("store", "export", pipe, status=1).stderr
    assert pipe.is_fifo()


def test_an_import_of_several_batches_is_whole_or_nothing(agent):
    entries = [replace(dated("semantic", f"k{n}", " " * 900_000), version=9 - n) for n in range(5)]
    export = pack(entries).decode()
    spoilt = export.replace('"key":"k0"', '"key":""')
    assert "line 2" in agent.project.run("store", "import", stdin=spoilt, status=1).stderr
    assert agent.list() == []
    assert "imported: 5; expired or already here: 0" in store(agent, "import", stdin=export)
    assert [entry.version for entry in agent.list()] == [9, 8, 7, 6, 5]


def test_a_value_can_be_text_negative_or_piped(agent):
    store(agent, "write", "semantic", "a", "-1")
    store(agent, "write", "working", "b", "-", "--text", "--session", "s", stdin="{ café")
    assert [(e.value, e.session) for e in agent.list()] == [(-1, None), ("{ café", "s")]


def test_a_refusal_is_one_line(agent):
    for arguments, cause in [
        (["semantic", "k", "plain words"], "add --text"),
        (["facts", "k", "1"], "unknown scope"),
        (["semantic", "k", "1", "--if-version", "3"], "does not exist"),
    ]:
        (line,) = agent.project.run("store", "write", *arguments, status=1).stderr.splitlines()
        assert cause in line
    assert agent.list() == []


def test_a_team_is_made_and_its_changes_are_watched(agent, new_agent):
    mate = new_agent()
    assert mate.id in store(agent, "team", "add", "calls", ".", mate.project.root)
    with running(agent.project, "store", "watch", "tasks", "--prefix", "call") as watch:
        assert "Watching" in watch.stderr.readline()
        mate.write("tasks", "other", "Not this")
        mate.write("tasks", "call", "Call back")
        store(agent, "claim", "call", "--owner", mate.name)
        events = [json.loads(watch.stdout.readline()) for _ in range(2)]
    assert [event["entry"]["author"] for event in events] == [mate.id, agent.id]
    assert watch.returncode == 0
    assert mate.id not in store(mate, "team", "remove", "calls")


def test_the_graph_is_printed_as_sentences(agent):
    agent.link("Ana", "manages", "Billing")
    agent.link("Billing", "uses", "Ledger")
    assert store(agent, "neighbours", "ana") == "1  Billing  (Ana manages Billing)\n"
    assert store(agent, "paths", "ana", "ledger") == "Ana manages Billing; Billing uses Ledger\n"


def test_the_mcp_tools_act_as_the_projects_agent_in_its_conversation(host, new_agent):
    agent, mate = new_agent(root=host.project().root), new_agent()
    team_up(agent, mate)
    mate.write("tasks", "call", "Call the landlord back")
    (chat := agent.project.chat()).fire("SessionStart", source="startup")
    server = StdioServerParameters(
        command=str(host.program[0]), args=["mcp"], cwd=agent.project.root, env=host.environment
    )

    async def scenario():
        async with Client(server) as client:

            async def use(tool, **arguments):
                return (await client.call_tool(f"store_{tool}", arguments)).content[0].text

            link = {"from": "Ana", "type": "manages", "to": "Billing"}
            await use("write", scope="graph", key="r", value=link)
            assert json.loads(await use("read", scope="graph", key="r"))["value"] == link
            assert await use("graph", entity="ana") == "Ana manages Billing"
            assert await use("graph", entity="billing", to="ana") == "Ana manages Billing"
            assert "landlord" in await use("query", query="landlord")
            assert "in-progress" in await use("claim", key="call", owner=mate.name)
            assert "only a pending one" in await use("claim", key="call", owner=mate.name)
            assert "tasks call" in await use("list", status="in-progress", owner=mate.name)
            assert await use("delete", scope="graph", key="r") == "Deleted."
            await use("write", scope="working", key="plan", value="First the roof")

    asyncio.run(scenario())
    assert [(e.value, e.session) for e in agent.list()] == [("First the roof", chat.session)]
