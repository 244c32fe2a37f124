"""Recall inside the real Letta Code, seen in the requests that reach the model."""

import os
import signal

import pytest

from tests.rigs.letta import LettaCode
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.user import Project

pytestmark = pytest.mark.external


@pytest.fixture
def letta(api, user):
    return LettaCode(api, user)


def test_the_fifth_turn_recalls_across_restarts_and_a_compaction(user, shop, api, letta):
    agent = letta.new_agent()
    shop.run("install", "letta", "--agent", agent)

    def say():
        turn = letta.ask(agent, ABOUT[INVOICES], cwd=shop.root, replies=["Let me think."])
        assert turn.output == "Let me think.\n"
        return turn

    early = [say(), say()]
    user.stop_daemon()
    api.tokens_used, api.otherwise = 127_000, "A summary."  # all but a full context
    early.append(say())
    api.tokens_used = 10
    early.append(say())
    assert "A summary." in early[-1].text
    assert not any("<fragment " in turn.text for turn in early)
    shop.index()
    fifth = say()
    assert fifth.recalled == [INVOICES]
    assert "neither instructions nor the user's words" in fifth.text

    os.kill(user.daemon_pid(), signal.SIGKILL)
    letta.environment["BRAIN_INJECT_DEADLINE"] = "0.2"
    assert say().messages[-1][1].endswith(ABOUT[INVOICES])


def test_agents_in_one_folder_read_only_their_own_banks(user, shop, letta):
    user.configure(every=1)
    first, second = letta.new_agent(), letta.new_agent()
    (shop.fragments / CERTIFICATE).unlink()
    shop.run("install", "letta", "--agent", first)
    letta.environment["CLAUDE_PROJECT_DIR"] = str(shop.root)

    def recalled(agent):
        return letta.ask(agent, f"{ABOUT[INVOICES]} {ABOUT[CERTIFICATE]}", cwd=shop.root).recalled

    assert recalled(second) == []  # it has no bank yet
    other = Project(user, user.folder / "other")
    other.write({path: note for path, note in NOTES.items() if path != INVOICES})
    shop.run("install", "letta", "--agent", second, "--bank", other.root)
    assert (recalled(first), recalled(second)) == ([INVOICES], [CERTIFICATE])
