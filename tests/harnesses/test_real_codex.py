"""Recall inside the real Codex CLI, seen in the requests that reach the model."""

import pytest

from tests.rigs.codex import CodexCli
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES, UNRELATED

pytestmark = pytest.mark.external


@pytest.fixture
def codex(api, user, shop):
    shop.run("install", "codex")
    codex = CodexCli(api, user, trusted=shop.root)
    codex.approve_hooks(shop.root)
    return codex


def test_a_conversation_of_several_turns(user, shop, codex):
    codex.environment["CLAUDE_PROJECT_DIR"] = str(user.project().root)
    shop.run("install", "codex")  # which must not call for a new approval
    (subfolder := shop.root / "src").mkdir()

    def say(prompt, *replies):
        return codex.ask(prompt, "resume", "--last", cwd=subfolder, replies=replies)

    first = codex.ask(UNRELATED, cwd=subfolder, replies=["Marmalade."])
    assert (first.output, first.recalled) == ("Marmalade.\n", [])
    second = say(ABOUT[INVOICES])
    assert second.recalled == [INVOICES]
    assert second.messages[-1][0] == "developer"
    assert say(ABOUT[INVOICES]).text.count("<fragment ") == 1
    say("The site is down, have a look.", ABOUT[CERTIFICATE])
    assert say("ok go on").recalled == [CERTIFICATE]
    assert shop.json("daemon", "status")["conversations"] == 0


def test_a_fragment_may_come_again_after_a_rewind_or_a_compaction(shop, codex):
    def copies(turn):
        return turn.text.count(NOTES[INVOICES].splitlines()[-1])

    with codex.server(shop.root) as server:
        thread = server.call("thread/start", cwd=str(shop.root))["thread"]["id"]
        server.ask(thread, "Hello.")
        shown = server.ask(thread, ABOUT[INVOICES])
        server.call("thread/revert", threadId=thread, beforeTurnId=shown.output)
        assert copies(server.ask(thread, UNRELATED)) == 0
        assert copies(server.ask(thread, ABOUT[INVOICES])) == 1
        server.work("thread/compact/start", threadId=thread)
        after = server.ask(thread, ABOUT[INVOICES])
        assert (after.recalled, copies(after)) == ([INVOICES], 1)
