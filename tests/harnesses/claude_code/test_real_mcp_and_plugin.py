"""The MCP server and the plugin inside the real Claude Code."""

import json
import shutil

import pytest

from tests.rigs.claude_code import ClaudeCode
from tests.rigs.installation import CHECKOUT
from tests.rigs.messages_api import MessagesApi, ToolCall
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.repository import empty_repository
from tests.rigs.user import Project

pytestmark = pytest.mark.external

# By default Claude Code does not wait for a slow server, and lists its tools only on request.
TOOLS_UP_FRONT = {
    "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "120000",
    "MCP_TIMEOUT": "120000",
    "ENABLE_TOOL_SEARCH": "false",
}


@pytest.fixture
def project(user):
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.git("init")
    return project


@pytest.fixture
def claude(user):
    with MessagesApi() as api:
        claude = ClaudeCode(api, user.environment | {"BRAIN_INJECT_DEADLINE": "9"})
        claude.environment |= TOOLS_UP_FRONT
        user.environment |= claude.environment  # so that `init --mcp` runs this copy
        yield claude


def test_the_server_that_init_registers(project, claude):
    (project.fragments / INVOICES).unlink()
    for _ in range(2):
        project.run("init", "--mcp")
    calls = [
        ToolCall("mcp__brain-inject__remember", {"text": NOTES[INVOICES]}),
        ToolCall("mcp__brain-inject__show", {"path": CERTIFICATE}),
    ]
    allowed = ["--allowedTools", "mcp__brain-inject"]
    turn = claude.ask("Note it.", *allowed, cwd=project.root, replies=[*calls, "Noted."])
    assert "mcp__brain-inject__walk" in turn.requests[0].tools
    assert f"Remembered {project.fragments}/invoice-totals" in turn.requests[1].latest
    assert NOTES[CERTIFICATE].strip() in turn.requests[2].latest

    project.run("uninstall")
    project.run("init")
    for about in (ABOUT[INVOICES], ABOUT[CERTIFICATE]):  # the context holds both notes already
        again = claude.ask(about, "--continue", cwd=project.root).requests[0]
        assert "<fragment " not in again.latest
    fresh = claude.ask(ABOUT[INVOICES], cwd=project.root).requests[0]
    assert '<fragment path="invoice-totals' in fresh.latest
    assert not [name for name in fresh.tools if "brain-inject" in name]


def test_two_packages_of_one_repository_each_get_their_own_notes(user, claude):
    top = empty_repository(user)
    for name, note in (("one", INVOICES), ("two", CERTIFICATE)):
        (package := Project(user, top.root / name)).write({note: NOTES[note]})
        package.run("init", "--mcp")
        (package.root / "sub").mkdir()
    package.run("uninstall")
    package.run("init", "--mcp")
    for name, note in (("one", INVOICES), ("two", CERTIFICATE)):
        replies = [ToolCall("mcp__brain-inject__show", {"path": note}), "Done."]
        allowed = ["--allowedTools", "mcp__brain-inject"]
        turn = claude.ask(ABOUT[note], *allowed, cwd=top.root / name / "sub", replies=replies)
        assert turn.requests[0].latest.count(f'<fragment path="{note}"') == 1
        assert NOTES[note].strip() in turn.requests[1].latest


def test_the_plugin_from_a_local_marketplace(user, project, claude):
    marketplace = user.folder / "a clone"
    for part in (".claude-plugin", "hooks", "plugin"):
        shutil.copytree(CHECKOUT / part, marketplace / part)
    (marketplace / ".venv").mkdir()
    (marketplace / ".venv" / "pyvenv.cfg").touch()
    for target in (CHECKOUT, CHECKOUT / "plugin"):
        assert "Validation passed" in claude.run("plugin", "validate", target, cwd=user.folder)
    claude.run("plugin", "marketplace", "add", marketplace, cwd=user.folder)
    claude.run("plugin", "install", "brain-inject@brain-inject", cwd=user.folder)
    assert list((user.folder / ".claude").rglob("pyvenv.cfg")) == []

    verbose = ["--output-format", "stream-json", "--verbose"]
    unregistered = claude.ask(ABOUT[INVOICES], *verbose, cwd=project.root)
    assert "<fragment " not in unregistered.requests[0].text
    assert not [name for name in unregistered.requests[0].tools if "brain-inject" in name]
    events = map(json.loads, unregistered.output.splitlines())
    assert [s["status"] for each in events for s in each.get("mcp_servers", ())] == ["connected"]
    assert not user.home.override.exists()

    project.run("init", "--no-hooks")
    server = "mcp__plugin_brain-inject_memory"
    replies = [ToolCall(f"{server}__search", {"query": "certbot"}), "Done."]
    turn = claude.ask(ABOUT[INVOICES], "--allowedTools", server, cwd=project.root, replies=replies)
    assert f'<fragment path="{INVOICES}"' in turn.requests[0].latest
    assert "brain-inject: Save to and search" in turn.requests[0].text
    assert f"{CERTIFICATE} (score" in turn.requests[1].latest

    project.run("init")
    assert claude.ask(ABOUT[INVOICES], cwd=project.root).requests[0].text.count("<fragment ") == 1
