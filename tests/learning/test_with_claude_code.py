"""The real Claude Code, both as the harness and as the way to the model."""

import asyncio
import json
import os
from pathlib import Path
from unittest.mock import patch

import pytest

from brain_inject.errors import ModelError
from brain_inject.learning.claude_runtime import ClaudeRuntime
from brain_inject.synthesis import Request, TooLongForModelError
from tests.learning import known_facts
from tests.learning.known_facts import PNPM, PROMPT, YARN
from tests.rigs.claude_code import ClaudeCode
from tests.rigs.messages_api import MessagesApi, ToolCall
from tests.rigs.notes import NOTES
from tests.rigs.past import past_turns
from tests.rigs.terminal import Terminal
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


def test_a_correction_surfaces_in_a_new_conversation_until_it_is_reversed(user, claude, shop):
    def correct(fact):
        claude.ask(fact.said, cwd=shop.root, replies=["Understood."])
        before = len(claude.api.requests)
        shop.run("learn")
        assert not any("<fragment " in each.text for each in claude.api.requests[before:])

    def what_surfaces():
        told = claude.ask(PROMPT, cwd=shop.root, replies=["Done."]).requests[0].latest
        return [fact for fact in (PNPM, YARN) if fact.text in told]

    user.configure(learn_model="claude-code")

    correct(PNPM)
    assert what_surfaces() == [PNPM]
    correct(YARN)
    assert what_surfaces() == [YARN]
    assert "learned/the-project-uses-pnpm.md" in shop.run("list", "--forgotten").stdout


@pytest.fixture
def shop(user, claude):
    """A new project of someone who has Claude Code, and has chosen no model."""
    user.environment |= claude.environment
    claude.api.otherwise = known_facts.behind_claude_code
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.git("init")
    project.run("init")
    return project


def test_a_refused_command_is_learned_and_its_note_comes_when_it_is_tried_again(user, claude, shop):
    replies = [ToolCall("Bash", {"command": "npm install dayjs"}), "Understood."]
    claude.refuse_on_terminal("Carry on.", PNPM.said, cwd=shop.root, replies=replies)
    assert "brain-inject learn" in shop.run("init").stdout

    with Terminal([*user.program, "learn"], shop.root, user.environment) as terminal:
        terminal.wait_for("bills your ANTHROPIC_API_KEY")
        terminal.wait_for("Go on?")
        terminal.type("y\r")
        terminal.wait_for("Fragments: 1 new")
    assert any(
        "npm install dayjs" in r.text and "user_refused" in r.text for r in claude.api.requests
    )

    replies = [ToolCall("Bash", {"command": "true || npm install zod"}), "Done."]
    turn = claude.ask("Carry on.", "--allowedTools=Bash", cwd=shop.root, replies=replies)
    assert [PNPM.text in each.latest for each in turn.requests] == [False, True]


def test_a_refusal_and_an_answer_in_an_editor_are_read(user, claude, shop):
    def decide(request):
        if request["tool_name"] == "Bash":
            return {"behavior": "deny", "message": "Not with npm."}
        answers = {"answers": {"Which manager?": "Yarn"}}
        return {"behavior": "allow", "updatedInput": request["input"] | answers}

    options = [{"label": name, "description": "It works."} for name in ("pnpm", "Yarn")]
    question = {"question": "Which manager?", "header": "Tool", "options": options}
    replies = [
        ToolCall("Bash", {"command": "npm install dayjs"}),
        ToolCall("AskUserQuestion", {"questions": [question | {"multiSelect": False}]}),
    ]
    claude.ask_and_decide("Carry on.", decide, cwd=shop.root, replies=[*replies, "Fine."])
    ((refusal, answered),) = [turn.steps for turn in past_turns(shop)]
    assert (refusal.call.subject, refusal.reason) == ("npm install dayjs", "Not with npm.")
    assert ("- pnpm: It works." in answered.questions[0], "Yarn" in answered.answers) == (
        True,
        True,
    )


@pytest.mark.parametrize("key_is_in", ["environment", "settings"])
def test_a_login_is_used_and_the_api_key_is_not_billed(user, claude, key_is_in):
    if key_is_in == "settings":
        key = {"ANTHROPIC_API_KEY": claude.environment.pop("ANTHROPIC_API_KEY")}
        write_files(user.folder, {".claude/settings.json": json.dumps({"env": key})})
    call(claude, "Count.")
    claude.environment["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-login"
    call(claude, "Count.")
    assert (claude.api.credentials[0], claude.api.credentials[-1]) == (
        {"x-api-key": "dummy-key"},
        {"authorization": "Bearer made-up-login"},
    )


def test_a_prompt_that_is_too_long_is_told_from_other_failures(claude):
    claude.api.refusal = "prompt is too long: 250000 tokens > 200000 maximum"
    with pytest.raises(TooLongForModelError):
        call(claude, "Count.")
