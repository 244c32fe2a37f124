"""The real Claude Code, both as the harness and as the way to the model."""

import asyncio
import json
import os
from pathlib import Path
from unittest.mock import patch

import pytest

from brain_inject.errors import ModelError
from brain_inject.learning.claude_runtime import ClaudeRuntime
from brain_inject.synthesis import Request
from tests.learning import known_facts
from tests.learning.known_facts import PNPM, PROMPT, YARN
from tests.rigs.claude_code import ClaudeCode
from tests.rigs.messages_api import MessagesApi, ToolCall
from tests.rigs.notes import NOTES
from tests.rigs.user import Project, write_files

pytestmark = pytest.mark.external

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture
def claude(user):
    with MessagesApi() as api:
        yield ClaudeCode(api, user.environment | {"BRAIN_INJECT_DEADLINE": "9"})


def call(claude, message, model="", **more):
    request = Request(model, "slot", "purpose", "--You count things.", (message,), **more)
    with patch.dict(os.environ, claude.environment | {"CLAUDECODE": "1"}, clear=True):
        return asyncio.run(ClaudeRuntime().call(request))


def test_a_call_has_no_tools_hooks_files_or_transcript(user, claude):
    config, fired = Path(user.environment["CLAUDE_CONFIG_DIR"]), user.folder / "fired"
    hook = [{"hooks": [{"type": "command", "command": f"touch {fired}"}]}]
    hooks = dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"], hook)
    server = {"mcpServers": {"mine": {"command": "touch", "args": [str(fired)]}}}
    write_files(
        config,
        {
            "settings.json": json.dumps({"hooks": hooks}),
            ".claude.json": json.dumps(server),
            "CLAUDE.md": "Zebras first.",
            "diary.txt": "Zebras all day.",
        },
    )
    claude.api.script(ToolCall("StructuredOutput", {"n": 3}))
    response = call(claude, f"Count @{config}/diary.txt now", "claude-haiku-4-5", schema=SCHEMA)

    assert json.loads(response.text) == {"n": 3}
    assert response.input_tokens == response.output_tokens == 10 * len(claude.api.requests)
    request = claude.api.requests[0]
    assert (request.tools, request.body["model"]) == (["StructuredOutput"], "claude-haiku-4-5")
    assert "--You count things." in str(request.body["system"])
    assert "Zebras" not in str(request.body)
    assert not fired.exists()
    assert list(config.glob("projects/*")) == []

    # Without our options, all of that does happen.
    turn = claude.ask(f"Count @{config}/diary.txt now", cwd=user.folder)
    assert ("Zebras all day" in turn.requests[0].text, fired.exists()) == (True, True)


def test_prose_is_streamed(claude):
    claude.api.otherwise, pieces = "Three.", []
    assert call(claude, "Count the 猫.", on_text=pieces.append).text == "Three."
    assert (pieces, claude.api.requests[0].tools) == (["Three."], [])


def test_being_logged_out_is_said(claude):
    del claude.environment["ANTHROPIC_API_KEY"]
    with pytest.raises(ModelError, match=r"(?i)`claude -p` failed: .*log"):
        call(claude, "Count.")


def test_a_correction_surfaces_in_a_new_conversation_until_it_is_reversed(user, claude):
    def correct(fact):
        claude.ask(fact.said, cwd=project.root, replies=["Understood."])
        before = len(claude.api.requests)
        project.run("learn")
        assert not any("<fragment " in each.text for each in claude.api.requests[before:])

    def what_surfaces():
        told = claude.ask(PROMPT, cwd=project.root, replies=["Done."]).requests[0].latest
        return [fact for fact in (PNPM, YARN) if fact.text in told]

    user.environment |= claude.environment
    user.configure(learn_model="claude-code")
    claude.api.otherwise = known_facts.behind_claude_code
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.git("init")
    project.run("init")

    correct(PNPM)
    assert what_surfaces() == [PNPM]
    correct(YARN)
    assert what_surfaces() == [YARN]
    assert "learned/the-project-uses-pnpm.md" in project.run("list", "--forgotten").stdout
