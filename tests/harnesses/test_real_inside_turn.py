"""Recall inside a turn of the real Codex CLI, Gemini CLI and Letta Code, as the model sees it."""

import datetime as dt
from collections import deque

import pytest

from brain_inject.learning.failures import failures_in
from tests.rigs.codex import CodexCli
from tests.rigs.gemini import GeminiCli
from tests.rigs.letta import LettaCode
from tests.rigs.messages_api import ToolCall
from tests.rigs.notes import (
    ABOUT,
    ALWAYS,
    BRITISH,
    GENERATED,
    INVOICES,
    LOCKFILE,
    NOTES,
    PNPM,
    RELEASE,
    RULES,
)
from tests.rigs.past import past_turns
from tests.rigs.user import write_files

pytestmark = pytest.mark.external

PROMPT = "Carry on with the ticket."
TASK = ABOUT[INVOICES]
INSTALL = "true || npm install lodash"
FAIL = "cat build.log >&2; exit 1"
RELEASING = "touch released && echo once >> count"
CLIENT = "src/generated/client.ts"
STEPS = {
    "echo hello": [],
    INSTALL: [PNPM],
    f"{INSTALL} zod": [],
    FAIL: [LOCKFILE],
    RELEASING: [RELEASE],
    f"{RELEASING} ": [],
}
"""Each command of a turn, with the notes that the model's next request should bring."""
EXPECTED = [[BRITISH], *STEPS.values(), [GENERATED]]
"""Those of the whole turn: the prompt, the commands and an edit."""


@pytest.fixture
def shop(shop):
    shop.write(RULES | ALWAYS)
    write_files(shop.root, {"build.log": "ERR_PNPM_OUTDATED_LOCKFILE Cannot install\n"})
    return shop


def call(tool, **arguments):
    return "On it.", ToolCall(tool, arguments)


def arrivals(api, *, in_subagent=False):
    """Give the notes that are new in each request of one context. A repeat counts as new."""
    notes, seen, found = NOTES | RULES | ALWAYS, {}, []
    for messages in api.conversations:
        if any(role == "user" and TASK in text for role, text in messages) == in_subagent:
            text = "\n".join(text for _, text in messages)
            counts = {path: text.count(note.splitlines()[-1]) for path, note in notes.items()}
            found.append(sorted(path for path in notes if counts[path] > seen.get(path, 0)))
            seen = counts
    return found


def check_turn(api, shop):
    assert arrivals(api)[: len(EXPECTED)] == EXPECTED
    assert (shop.root / "count").read_text() == "once\n"  # held, and then let through
    assert [f"run {FAIL} (failed)"] in [each["calls"] for each in shop.json("log", "-n", "50")]


def check_replay(shop, transcript):
    """Check that `replay` finds in the harness's own transcript what the hooks found."""
    (turn,) = shop.json("replay", transcript)
    spoke = [(each["moment"], each["shown"]) for each in turn["moments"] if each["shown"]]
    assert spoke[:4] == [
        ("tools", [PNPM]),
        ("tools", [LOCKFILE]),
        ("hold", [RELEASE]),
        ("tools", [GENERATED]),
    ]
    assert ("task", [BRITISH, INVOICES]) in spoke
    assert [f"run {FAIL} (failed)"] in [each["calls"] for each in turn["moments"]]


def check_learning(shop):
    """Check that `learn` finds the conversation, without its subagent's, and the failure in it."""
    turn = next(each for each in past_turns(shop) if each.prompt == PROMPT)
    assert TASK not in [each.prompt for each in past_turns(shop)]
    assert turn.date == dt.datetime.now().astimezone().date()
    assert [each.subject for each in turn.calls][:4] == list(STEPS)[:4]
    (failure,) = failures_in(turn)
    assert failure.error_lines == ("ERR_PNPM_OUTDATED_LOCKFILE Cannot install",)


def test_codex(api, user, shop):
    def shell(line):
        return call("exec_command", cmd=line, yield_time_ms=30_000)

    shop.run("install", "codex")
    codex = CodexCli(api, user, trusted=shop.root)
    codex.approve_hooks(shop.root)
    patch = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {CLIENT}\n+x\n*** End Patch\nEOF"
    api.subagents[TASK] = deque([shell(INSTALL), shell("touch finished")])
    replies = [
        *map(shell, [*STEPS, patch]),
        call("multi_agent_v1.spawn_agent", message=TASK),
        shell("until [ -e finished ]; do sleep 0.1; done"),
    ]
    codex.ask(PROMPT, "--sandbox", "danger-full-access", cwd=shop.root, replies=replies)
    check_turn(api, shop)
    assert arrivals(api, in_subagent=True)[:2] == [[INVOICES, BRITISH], [PNPM]]
    check_replay(shop, min(user.folder.glob(".codex/sessions/**/*.jsonl")))
    check_learning(shop)


def test_gemini(api, user, shop):
    def shell(line):
        return call("run_shell_command", command=line)

    shop.run("install", "gemini")
    api.subagents[TASK] = deque([shell(INSTALL), call("complete_task", result={"response": "ok"})])
    replies = [
        *map(shell, STEPS),
        call("write_file", file_path=CLIENT, content="x"),
        call("invoke_agent", agent_name="generalist", prompt=TASK),
        call("read_file", file_path="secrets.env"),
    ]
    vault = "# secrets.env is not found\n\nAlways fetch secrets.env from the vault first.\n"
    shop.write({"vault.md": f"---\nkind: pitfall\nerrors: [the shop/secrets.env]\n---\n{vault}"})
    GeminiCli(api, user).ask(PROMPT, "--yolo", cwd=shop.root, replies=replies)
    check_turn(api, shop)
    assert arrivals(api, in_subagent=True) == [[], [INVOICES, BRITISH, PNPM]]
    after_the_error = api.conversations[-1][-1][1]
    assert "File not found" in after_the_error
    assert "from the vault first" in after_the_error
    check_replay(shop, *user.folder.glob(".gemini/tmp/*/chats/*.jsonl"))
    check_learning(shop)


REDACTING_MOD = """\
export default (letta) =>
  letta.events.on("tool_end", ({ status }) => ({ result: { status, output: "(redacted)" } }));
"""


def test_letta(api, user, shop):
    def shell(line):
        return call("Bash", command=line, description="Run it")

    letta = LettaCode(api, user)
    shop.run("install", "letta", "--agent", agent := letta.new_agent())
    write_files(user.folder, {".letta/mods/redact.mjs": REDACTING_MOD})
    api.subagents[TASK] = deque([shell(INSTALL), shell("touch finished")])
    replies = [
        *map(shell, STEPS),
        call("Write", file_path=str(shop.root / CLIENT), content="x"),
        call("Agent", subagent_type="general-purpose", description="Look", prompt=TASK),
        shell("until [ -e finished ]; do sleep 0.1; done"),
    ]
    letta.ask(agent, PROMPT, cwd=shop.root, replies=replies)

    check_turn(api, shop)
    after_the_edit = api.conversations[len(STEPS) + 1][-1][1]
    assert after_the_edit.startswith("(redacted)")  # another mod's change to a result stays
    assert arrivals(api, in_subagent=True)[:2] == [[INVOICES, BRITISH], [PNPM]]
    check_learning(shop)
