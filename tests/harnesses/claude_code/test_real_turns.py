"""Recall inside a turn of the real Claude Code, new and old, through `init` and the plugin."""

import json

import pytest

from tests.rigs.claude_code import OLDEST, VERSION, ClaudeCode
from tests.rigs.installation import CHECKOUT
from tests.rigs.messages_api import MessagesApi, ToolCall
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.rules import PNPM, PORT, RULES, SCHEMA, with_key
from tests.rigs.user import Project, write_files

pytestmark = pytest.mark.external

PROMPT = "Please carry on, my friend."
SETUPS = [(VERSION, "init"), (VERSION, "plugin"), (OLDEST, "init"), (OLDEST, "plugin")]


class Shop:
    """A project in which Claude Code may run commands. Its `npm` only leaves a trace."""

    def __init__(self, user, api, version, way):
        # Claude Code gives up on our hook after ten seconds.
        self.claude = ClaudeCode(api, user.environment | {"BRAIN_INJECT_DEADLINE": "9"}, version)
        self.api, self.project = api, Project(user, user.folder / "shop")
        self.trace = self.project.root / "npm-ran"
        write_files(user.folder, {"bin/npm": f"#!/bin/sh\necho ran >>{self.trace}\n"})
        (user.folder / "bin/npm").chmod(0o755)
        self.claude.environment["PATH"] = f"{user.folder}/bin:{self.claude.environment['PATH']}"
        user.environment["PATH"] = self.claude.environment["PATH"]
        self.project.write(NOTES | RULES)
        self.project.git("init")
        (self.project.root / "web").mkdir()
        self.project.run("init", "--no-hooks" if way == "plugin" else "--hooks")
        self.options = [] if way == "init" else ["--plugin-dir", CHECKOUT]

    def ask(self, *replies, prompt=PROMPT, options=()):
        options = [*options, *self.options, "--allowedTools", "Bash,Write,Agent"]
        return self.claude.ask(prompt, *options, cwd=self.project.root, replies=replies).requests

    def write(self, notes):
        self.project.write(notes)
        self.project.index()


@pytest.fixture
def shop(request, user):
    with MessagesApi() as api:
        yield Shop(user, api, *request.param)


def on(*setups):
    return pytest.mark.parametrize("shop", setups, ids="-".join, indirect=True)


def bash(command):
    return ToolCall("Bash", {"command": command})


def recalled(text):
    """Name the notes in a text, once for each time that they come."""
    return [path for path in NOTES | RULES for _ in range(text.count(f'<fragment path="{path}"'))]


@on(*SETUPS, (VERSION, "both"))
def test_a_rule_an_error_and_a_path_each_bring_their_note_once(shop):
    schema = {"file_path": str(shop.project.root / "web/generated/schema.ts"), "content": "x"}
    requests = shop.ask(
        [bash("cd web && npm i left-pad"), bash("ls")],
        bash("echo ERR_WALRUS_PORT_TAKEN; exit 3"),
        ToolCall("Write", schema),
        bash("npm i right-pad"),
        "Done.",
    )
    assert [recalled(each.latest) for each in requests] == [[], [PNPM], [PORT], [SCHEMA], []]
    assert "Use pnpm, never npm" in requests[1].latest


@on(*SETUPS)
def test_a_hold_stops_a_command_and_lets_it_pass_the_second_time(shop):
    def try_again(_request):
        ran_before.append(shop.trace.exists())
        return bash("npm install left-pad")

    ran_before = []
    shop.ask(bash("npm install first"), "Done.")
    shop.trace.unlink()
    shop.write({PNPM: with_key(PNPM, "hold")})
    requests = shop.ask(bash("npm install left-pad"), try_again, "Done.")
    # 2.1.100 gives the model the reason twice, as the result and in a reminder.
    assert [set(recalled(each.latest)) for each in requests] == [set(), {PNPM}, set()]
    assert "try it again and it will pass" in requests[1].latest
    assert (ran_before, shop.trace.read_text()) == ([False], "ran\n")


@on(*SETUPS)
def test_parallel_subagents_each_get_their_own_recall(shop):
    def model(request):
        first = not any(message["role"] == "assistant" for message in request.body["messages"])
        if not (first and request.tools):
            return "Done."
        if PROMPT not in request.text:
            return bash("npm install left-pad" if ABOUT[INVOICES] in request.text else "ls")
        return [
            ToolCall("Agent", {"description": "Look", "prompt": task, "subagent_type": role})
            for task, role in tasks.items()
        ]

    def last_with(text):
        return recalled(
            [each for each in requests if text in json.dumps(each.body["messages"][0])][-1].text
        )

    tasks = {ABOUT[INVOICES]: "general-purpose", ABOUT[CERTIFICATE]: "Explore"}
    shop.write({SCHEMA: with_key(SCHEMA, "always")})
    shop.api.otherwise = model
    requests = shop.ask()
    assert last_with(ABOUT[INVOICES]) == [INVOICES, PNPM, SCHEMA]
    assert last_with(ABOUT[CERTIFICATE]) == [CERTIFICATE, SCHEMA]
    assert PNPM not in last_with(PROMPT)
    assert last_with(PROMPT).count(SCHEMA) == 1


@on((VERSION, "init"), (OLDEST, "init"))
def test_an_always_note_is_in_each_context_once(shop):
    def counts(prompt, *options):
        return [recalled(each.text) for each in shop.ask(prompt=prompt, options=options)]

    shop.write({SCHEMA: with_key(SCHEMA, "always")})
    assert counts(PROMPT) == counts(PROMPT, "--continue") == [[SCHEMA]]
    counts("/compact", "--continue")
    assert counts(PROMPT, "--continue") == counts(PROMPT, "--continue") == [[SCHEMA]]
