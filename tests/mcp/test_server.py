"""The MCP server, through the official SDK's client."""

import re

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.rigs.notes import CERTIFICATE, INVOICES, NOTES
from tests.rigs.user import write_files

LONG = "# Log\n\n" + "".join(f"Line {number} of the log.\n" for number in range(1200))


@pytest.fixture(scope="module")
def project(shared_user, neighbour):
    private = neighbour.fragments / "private.md"
    escape = f"[a]({private}) [b](../../../{private.relative_to(shared_user.folder)}) [[link]]"
    project = shared_user.project(NOTES | {"log.md": LONG, "map.md": f"[[invoices]] {escape}"})
    (project.fragments / "link.md").symlink_to(private)
    (project.fragments / "door").symlink_to(neighbour.fragments)
    write_files(project.root, {"docs/otters.md": "Otters swim.", "docs/env.cfg": "zebrafish"})
    write_files(project.root, {"secret.md": "zebrafish"})
    project.run("collection", "add", "docs")
    return project


class Session:
    def __init__(self, portal, client):
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}
        self._call = lambda *arguments: portal.call(client.call_tool, *arguments)

    def call(self, tool, *, fails=False, **arguments):
        result = self._call(tool, arguments)
        assert result.is_error == fails, result
        return result.content[0].text


@pytest.fixture(scope="module")
def session(project, neighbour):
    server = StdioServerParameters(
        command=str(project.user.program[0]),
        args=["mcp", "--project", str(project.root)],
        env=project.user.environment,
        cwd=neighbour.root,
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Session(portal, client)


def test_the_tools_say_when_to_use_them_and_what_they_change(session):
    reads = {"search": True, "show": True, "walk": True, "remember": False, "feedback": False}
    for name, only_reads in reads.items():
        tool = session.tools[name]
        assert "Use it " in tool.description
        assert tool.annotations.read_only_hint == only_reads
        assert "project" not in tool.input_schema["properties"]


def test_the_agent_can_mute_a_note_and_take_that_back(session):
    assert "no longer surfaces" in session.call("feedback", path=INVOICES, verdict="mute")
    assert "has no feedback" in session.call("feedback", path=INVOICES, verdict="clear")
    assert "no recorded turn" in session.call(
        "feedback", path=INVOICES, verdict="noise", fails=True
    )


def test_search_covers_the_collections_and_takes_filters(session):
    assert session.call("search", query="expired https", limit=1).startswith(CERTIFICATE)
    assert session.call("search", query="otters").startswith("docs:otters.md (score ")
    assert "otters" not in session.call("search", query="otters", tier="brain")
    assert session.call("search", query="x", bucket="decisions").startswith(INVOICES)
    assert session.call("search", query="invoices", until="1999-01-01") == "Nothing matches."


def test_show_gives_a_long_note_in_pages(session, project):
    assert session.call("show", path=INVOICES).endswith(NOTES[INVOICES])
    first = session.call("show", path="log.md")
    start, offset = re.fullmatch(r".*?\n\n(.*)\n\n\[.*offset=(\d+)\.\]", first, re.DOTALL).groups()
    rest = session.call("show", path="log.md", offset=int(offset)).partition("\n\n")[2]
    assert start + rest == LONG
    assert "ends at offset" in session.call("show", path="log.md", offset=10**6, fails=True)


def test_walk_draws_a_tree(session):
    assert "[wikilink] Invoice totals" in session.call("walk", start="map.md")


def test_remember_names_its_file_and_the_next_search_finds_it(session, project):
    said = session.call("remember", text="# Badgers\n\nThey dig. 🦡", bucket="zoo", tags=["wild"])
    assert said == f"Remembered {project.fragments}/zoo/badgers.md"
    assert "They dig. 🦡" in session.call("search", query="badgers", tags=["wild"])


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("search", {"query": "x", "tier": "old"}, "no tier 'old'; this bank has"),
        ("search", {"query": " "}, "empty"),
        ("show", {"path": "otter.md"}, "there is no fragment"),
        ("remember", {"text": ""}, "nothing to remember"),
        ("remember", {"text": "x", "bucket": "b" * 300}, "too long"),
    ],
)
def test_misuse_comes_back_as_one_line(session, tool, arguments, cause):
    said = session.call(tool, fails=True, **arguments)
    assert (cause in said, "\n" in said) == (True, False)


def test_no_argument_reads_outside_the_bank(session, project, neighbour):
    for name in (
        str(neighbour.fragments / "private.md"),
        f"../../../{neighbour.root.name}/.brain/fragments/private.md",
        f"{project.fragments}/../../secret.md",
        "brain:../../secret.md",
        "docs:../secret.md",
        "docs:env.cfg",
        "link.md",
        "door/private.md",
        "private.md\0.md",
    ):
        assert "zebrafish" not in session.call("show", path=name, fails=True)
        if name.endswith(".md"):
            assert "Vault" not in session.call("walk", start=name, fails=True)
    assert "Vault" not in session.call("walk", start="map.md", depth=4)
    for options in ({}, {"bucket": "door"}, {"bucket": "../.."}):
        assert "zebrafish" not in session.call("search", query="zebrafish", limit=20, **options)
    session.call("search", query="zebrafish", project=str(neighbour.root), fails=True)


def test_no_argument_writes_outside_the_bank(session, project, neighbour):
    for bucket in ("..", "a/../../..", str(neighbour.fragments), "door", "door/new", ".git"):
        session.call("remember", text="Stray.", bucket=bucket, fails=True)
    assert list(project.user.folder.rglob("stray*")) == []
    said = session.call("remember", text="../../../stray")
    assert said == f"Remembered {project.fragments}/stray.md"


def test_outside_a_bank_the_server_says_so_and_leaves(shared_user):
    assert "brain-inject init" in shared_user.run("mcp", status=1).stderr


def test_a_note_is_remembered_with_triggers_edited_replaced_and_forgotten(project, session):
    def at_make():
        return project.chat().run("make dinner").block

    path, rule = "zoo/never-feed-the-okapi.md", {"kind": "rule", "commands": "make dinner"}
    session.call("remember", text="# Never feed the okapi\nIt bites.", bucket="zoo", **rule)
    assert "It bites." in at_make()
    session.call("edit", path=path, old_text="bites.", new_text="kicks. <private>Me.</private>")
    assert "It kicks. [redacted]" in at_make()
    typo = {"old_text": '"rule"', "new_text": "law"}
    assert "`kind` must be one of" in session.call("edit", path=path.removesuffix(".md"), **typo)
    assert "0 times" in session.call("edit", path=path, old_text="bites", new_text="", fails=True)
    session.call("remember", text="# Never feed the okapi\nIt spits.", replaces=path, **rule)
    assert ("It spits." in at_make(), "kicks" in at_make()) == (True, False)
    session.call("forget", path="zoo/never-feed-the-okapi-2")
    assert at_make() == ""


@pytest.mark.parametrize(
    "path", ["../../secret.md", "link.md", "door/private.md", "docs:otters.md"]
)
def test_no_file_outside_the_bank_is_edited_or_forgotten(session, path):
    session.call("edit", path=path, old_text="zebrafish", new_text="", fails=True)
    session.call("forget", path=path, fails=True)


def test_a_harnesss_own_argument_and_blank_options_do_no_harm(session):
    plain = session.call("search", query="invoice totals")
    options = session.tools["search"].input_schema["properties"].keys() - {"query"}
    for blank in (None, ""):
        blanks = dict.fromkeys(options, blank)
        assert (
            session.call("search", query="invoice totals", wait_for_previous=True, **blanks)
            == plain
        )
    said = session.call(
        "remember", text="Otters eat fish.", tags=None, when="", wait_for_previous=False
    )
    assert "otters-eat-fish.md" in said
    session.call("forget", path="otters-eat-fish.md", wait_for_previous=True)
