"""The skill's commands work where the shell has no socket, and writes only inside the project."""

import json

import pytest

from tests.rigs.claude_home import recorded_chat
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, UNRELATED
from tests.rigs.repository import (
    ABOUT_HARBOUR,
    HARBOUR,
    HARBOUR_PATH,
    changes,
    findings,
    repository,
)
from tests.rigs.sandbox import in_sandbox, is_available
from tests.rigs.waiting import eventually

pytestmark = pytest.mark.skipif(not is_available(), reason="needs Linux with Landlock")


@pytest.fixture
def shop(shared_user):
    return repository(shared_user)


def test_notes_are_written_and_read_without_a_daemon(user):
    shop = repository(user)
    shop.run("remember", "Walruses like trombones. See [[invoices]].", "--private")
    user.stop_daemon()
    assert in_sandbox(shop, "remember", "-", "--kind", "rule", stdin=HARBOUR).stderr == ""
    assert HARBOUR in in_sandbox(shop, "show", HARBOUR_PATH).stdout
    assert "[private]" in in_sandbox(shop, "list").stdout
    found = in_sandbox(shop, "search", "trombones")
    assert ("Walruses" in found.stdout, "Only keywords" in found.stderr) == (True, True)
    assert in_sandbox(shop, "search", "slewing", "--mode", "keyword").stderr == ""
    assert INVOICES in in_sandbox(shop, "walk", "trombones").stdout
    assert (changes(shop), user.daemon_pid()) == ([f".brain/fragments/{HARBOUR_PATH}"], None)
    shop.index()
    assert shop.recalls(ABOUT_HARBOUR) == [HARBOUR_PATH]


def test_a_note_of_the_persons_is_refused_and_never_becomes_the_teams(shop):
    shop.run("remember", HARBOUR, "--private")
    for options in (["--private"], ["--everywhere"], ["--replaces", HARBOUR_PATH]):
        assert "sandbox" in in_sandbox(shop, "remember", "A secret.", *options, status=1).stderr
    assert changes(shop) == []


def test_what_needs_the_daemon_is_carried_out_at_the_next_hook(shop):
    assert shop.recalls(ABOUT[CERTIFICATE]) == [CERTIFICATE]
    recorded_chat(shop).transcript.exchange("migrate the database", "Done.")
    assert MIGRATIONS in in_sandbox(shop, "triggers", "todo").stdout
    assert (
        "(1 turn" in in_sandbox(shop, "triggers", "check", "--when", "migrate the database").stdout
    )
    triggers = json.dumps({MIGRATIONS: {"commands": ["alembic upgrade"]}})
    in_sandbox(shop, "triggers", "save", stdin=triggers)
    in_sandbox(shop, "store", "write", "tasks", "move", '{"title": "Move", "status": "blocked"}')
    in_sandbox(shop, "feedback", "noise", CERTIFICATE)
    in_sandbox(shop, "forget", INVOICES)
    assert changes(shop) == [f".brain/fragments/{INVOICES}"]
    shop.recalls(UNRELATED)
    eventually(lambda: not shop.paths.outbox.exists())
    shop.git("clean", "-fdx", ".brain")
    assert "blocked" in shop.run("store", "read", "tasks", "move").stdout
    assert "noise" in shop.run("feedback").stdout
    assert "alembic upgrade" in shop.run("triggers", "check").stdout
    assert INVOICES in shop.run("forget", "--undo").stdout


def test_a_wrong_request_is_refused_at_once_or_else_named_by_doctor(shop):
    in_sandbox(shop, "feedback", "noise", "nothing.md", status=1)
    in_sandbox(shop, "store", "write", "tasks", "a", '{"status": "asleep"}', status=1)
    in_sandbox(shop, "feedback", "noise", INVOICES)
    shop.recalls(UNRELATED)
    eventually(lambda: not shop.paths.outbox.exists())
    assert "in no recorded turn" in findings(shop, "private data", status=1)[0]["message"]
