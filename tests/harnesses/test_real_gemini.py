"""Recall inside the real Gemini CLI, seen in the requests that reach the model."""

import pytest

from tests.rigs.gemini import GeminiCli
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, UNRELATED

pytestmark = pytest.mark.external


def test_a_conversation_of_several_turns(api, user, shop):
    shop.run("install", "gemini")
    gemini = GeminiCli(api, user)

    def say(prompt, *replies):
        return gemini.ask(prompt, "--resume", "latest", cwd=shop.root, replies=replies)

    first = gemini.ask(UNRELATED, cwd=shop.root, replies=[ABOUT[CERTIFICATE]])
    assert (first.output, first.recalled) == (f"{ABOUT[CERTIFICATE]}\n", [])
    assert say("ok go on").recalled == [CERTIFICATE]
    assert say(ABOUT[INVOICES]).recalled == [INVOICES]
    assert say(ABOUT[INVOICES]).text.count("&lt;fragment ") == 2
    assert shop.json("daemon", "status")["conversations"] == 0
