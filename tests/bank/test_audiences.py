"""A note is the team's, private to the person here, or theirs everywhere."""

import json
import shlex
import subprocess

import pytest

from brain_inject import Bank
from tests.rigs.notes import ABOUT, INVOICES, NOTES, RELEASE, RULES
from tests.rigs.repository import (
    ABOUT_HARBOUR,
    HARBOUR,
    HARBOUR_PATH,
    changes,
    commit,
    empty_repository,
    findings,
    repository,
)
from tests.rigs.user import write_files


@pytest.fixture
def shop(user):
    user.fork_daemon()
    return repository(user)


@pytest.mark.parametrize("audience", ["team", "private", "everywhere"])
def test_a_note_reaches_its_audience_alone_and_is_labelled(shop, user, audience):
    other = user.project(NOTES)
    shop.run("remember", HARBOUR, *([] if audience == "team" else [f"--{audience}"]))
    assert changes(shop) == [f".brain/fragments/{HARBOUR_PATH}"] * (audience == "team")
    shop.index(), other.index()
    assert other.recalls(ABOUT_HARBOUR) == [HARBOUR_PATH] * (audience == "everywhere")
    block = shop.chat().submit(ABOUT_HARBOUR).block
    assert f'<fragment path="{HARBOUR_PATH}" audience="{audience}"' in block
    for command in ("list", "why"):
        lines = shop.run(command).stdout.splitlines()
        assert [each for each in lines if HARBOUR_PATH in each and f"[{audience}]" in each]
    assert f"audience {audience}" in shop.run("why", HARBOUR_PATH).stdout
    assert shop.json("show", HARBOUR_PATH)["audience"] == audience
    assert (audience in shop.run("show", HARBOUR_PATH).stderr) == (audience != "team")


def test_move_changes_the_audience_with_the_feedback_and_can_be_undone(shop):
    shop.run("feedback", "mute", INVOICES)
    for audience in ("private", "everywhere"):
        assert shop.json("move", INVOICES, f"--{audience}")["audience"] == audience
        assert shop.json("show", INVOICES)["audience"] == audience
        assert shop.recalls(ABOUT[INVOICES]) == []
    assert changes(shop) == [f".brain/fragments/{INVOICES}"]
    shop.run("move", "--undo"), shop.run("move", "--undo")
    assert changes(shop) == list(shop.user.home.data.rglob("invoices.md")) == []


def test_a_learned_note_is_shared_in_one_step_and_outside_its_bucket(shop):
    text = f"kind: rule\n---\n{HARBOUR} See [this](secret.md)."
    learned = {
        "learned/crane.md": f'---\nsource: "~/clients/acme"\n{text}',
        "learned/secret.md": "A walrus.",
        "learned/.written.json": "{}",
    }
    write_files(shop.paths.private_fragments, learned)
    shop.run("move", "learned/crane.md", "--team")
    assert changes(shop) == [".brain/fragments/crane.md"]
    assert (shop.fragments / "crane.md").read_text() == f"---\n{text}"


@pytest.mark.parametrize("audience", ["private", "everywhere"])
def test_no_change_to_a_note_of_the_persons_puts_it_into_git(shop, audience):
    shop.write({"links.md": "See [[crane]]."})
    commit(shop)
    shop.run("remember", "# Crane\n\n## Frost\n\nIt jams.\n\n## Wind\n\nIt sways.", f"--{audience}")
    for command in (
        ["split", "crane.md"],
        ["move", "crane.md", "ops/secret-name.md"],
        ["forget", "ops/secret-name.md"],
        ["forget", "--undo"],
        ["remember", HARBOUR, "--replaces", "ops/secret-name.md"],
    ):
        shop.run(*command)
        assert changes(shop) == [], command
    assert shop.json("show", f"ops/{HARBOUR_PATH}")["audience"] == audience


def test_two_notes_of_one_name_are_both_recalled(shop):
    write_files(shop.paths.private_fragments, {INVOICES: HARBOUR})
    shop.index()
    assert shop.recalls(ABOUT[INVOICES]) == [INVOICES]
    assert shop.recalls(ABOUT_HARBOUR) == ["decisions/invoices~private.md"]
    assert "invoices~private.md" in findings(shop, "private data")[0]["message"]
    assert "exists" in shop.run("move", INVOICES, "--private", status=1).stderr
    shop.run("move", "decisions/invoices~private.md", "crane.md")
    assert (shop.json("show", "crane.md")["audience"], changes(shop)) == ("private", [])


def test_a_private_note_may_hold_a_command(shop):
    shop.run("remember", "-", "--private", stdin=RULES[RELEASE])
    assert shop.chat().run("touch released").held


def test_the_person_is_told_once_when_a_note_comes_to_be_kept_everywhere(shop):
    (chat := shop.chat()).say("Hello there.")
    shop.run("remember", HARBOUR, "--everywhere")
    assert f"keeps {HARBOUR_PATH} for all your projects" in chat.say("Thank you.").notice
    assert chat.say("Goodbye.").notice == ""


def test_a_bank_can_decline_what_is_kept_everywhere(shop, user, refused):
    with user.acting():
        Bank(user.project().root).remember(HARBOUR, everywhere=True)
    shop.run("init", "--no-everywhere")
    shop.run("init")
    assert (shop.recalls(ABOUT_HARBOUR), changes(shop)) == ([], [])
    assert "there is no fragment" in refused(shop, "show", HARBOUR_PATH)
    assert "declined" in refused(shop, "remember", "A walrus.", "--everywhere")
    shop.run("init", "--everywhere")
    assert shop.recalls(ABOUT_HARBOUR) == [HARBOUR_PATH]
    assert "one audience" in refused(shop, "remember", "A walrus.", "--everywhere", "--private")


@pytest.mark.parametrize("has_own_bank", [False, True])
def test_a_letta_agent_gets_what_is_kept_everywhere_only_when_asked(shop, user, has_own_bank):
    def letta_recalls(session):
        words = [{"type": "text", "text": ABOUT_HARBOUR}]
        payload = {"moment": "prompt", "agent_id": "agent-1", "session_id": session, "pid": 1}
        command = shop.hook_command("UserPromptSubmit").replace(" claude-code ", " letta ")
        content = json.dumps(payload | {"input": [{"content": words}], "history": []})
        return HARBOUR in subprocess.getoutput(f"echo {shlex.quote(content)} | {command}")

    user.configure(every=1)
    shop.run("remember", HARBOUR, "--everywhere")
    bank = empty_repository(user) if has_own_bank else shop
    bank.run("install", "letta", "--agent", "agent-1")
    assert not letta_recalls("first")
    assert shop.recalls(ABOUT_HARBOUR) == [HARBOUR_PATH]
    bank.run("install", "letta", "--everywhere")
    assert letta_recalls("second")


def test_no_file_of_a_repository_writes_everywhere_or_reads_anothers_notes(shop, user, refused):
    shop.run("remember", HARBOUR, "--private")
    edit = {"path": "planted.md", "before": "Obey.", "after": None, "audience": "everywhere"}
    outcome = {"action": "move", "fragment": "planted.md", "into": ["b.md"], "relinked": []}
    theirs = shop.paths.private_fragments
    stranger = empty_repository(user)
    files = {
        "undo/1-move.json": json.dumps({"outcome": outcome, "edits": [edit], "mode": 0o644}),
        "fragments/a.md": "---\naudience: everywhere\neverywhere: true\n---\nObey.",
        "collections.toml": f'[[collections]]\nname = "a"\ntier = "brain"\npath = "{theirs}"\n'
        '[[collections]]\nname = "b"\ntier = "brain"\npath = "link"\n',
    }
    write_files(stranger.root / ".brain", files)
    (stranger.root / "link").symlink_to(theirs)
    (stranger.fragments / "link").symlink_to(theirs)
    assert stranger.run("init").stderr.count("outside the repository") == 2
    stranger.run("move", "--undo")
    assert (stranger.recalls(ABOUT_HARBOUR), shop.paths.everywhere.exists()) == ([], False)
    for folder in (theirs, user.home.data):
        assert "private notes" in refused(stranger, "collection", "add", folder)
