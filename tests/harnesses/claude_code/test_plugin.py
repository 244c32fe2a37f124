"""The plugin's hooks, run as Claude Code runs them."""

import json
import shutil
from unittest.mock import patch

import pytest

from brain_inject import __version__
from brain_inject.harnesses.table import HARNESSES
from tests.rigs.hook import SILENCE
from tests.rigs.installation import CHECKOUT
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.repository import repository
from tests.rigs.user import Project

HOOKS = json.loads((CHECKOUT / "hooks/hooks.json").read_bytes())["hooks"]


def by_plugin(chat, prompt=ABOUT[INVOICES]):
    chat.environment["CLAUDE_PLUGIN_ROOT"] = str(CHECKOUT)
    with patch.object(chat.project, "hook_command", lambda e: HOOKS[e][0]["hooks"][0]["command"]):
        return chat.submit(prompt)


def test_the_plugin_keeps_step_with_the_package():
    manifest = json.loads((CHECKOUT / ".claude-plugin/plugin.json").read_bytes())
    assert manifest["version"] == __version__
    assert HOOKS.keys() == HARNESSES["claude-code"].moments.keys() - {"PostToolBatch"}


def test_it_recalls_after_init_without_hooks_and_until_uninstall(shared_user):
    project = Project(shared_user, shared_user.folder / "the owner's $shop")
    project.write(NOTES)
    project.run("init", "--no-hooks")
    assert not (project.root / ".claude").exists()
    assert by_plugin(project.chat()).paths == [INVOICES]
    project.run("uninstall")
    assert by_plugin(project.chat()) == SILENCE


def test_it_finds_the_bank_from_a_subfolder_or_worktree_but_not_a_nested_repository(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Start")
    project.git("worktree", "add", worktree := project.root.with_name(f"{project.root.name}-w"))
    project.git("init", "vendor")
    (subfolder := project.root / "src" / "deep").mkdir(parents=True)
    assert by_plugin(project.chat(subfolder)).paths == [INVOICES]
    assert by_plugin(project.chat(worktree)).paths == [INVOICES]
    assert by_plugin(project.chat(project.root / "vendor")) == SILENCE


def test_it_outlives_git_clean_and_a_move(shared_user):
    project = repository(shared_user)
    project.git("clean", "-fdx")
    assert by_plugin(project.chat()).paths == [INVOICES]
    moved = Project(shared_user, project.root.rename(f"{project.root} moved"))
    assert by_plugin(moved.chat()).paths == [INVOICES]


@pytest.mark.parametrize("plugin_first", [True, False])
def test_with_the_hooks_of_init_a_prompt_counts_once(project, plugin_first):
    project.configure(every=2)
    chat = project.chat()
    ways = [lambda prompt: by_plugin(chat, prompt), chat.submit][:: 1 if plugin_first else -1]
    answers = [[way(ABOUT[note]).paths for way in ways] for note in (CERTIFICATE, INVOICES)]
    assert answers == [[[], []], [[INVOICES], []]]


def test_without_a_bank_of_its_own_it_starts_nothing(user):
    project = user.cold_project(NOTES)
    plain, copy, forged = (Project(user, user.folder / name) for name in ("a", "b", "c"))
    shutil.copytree(project.root / ".brain", copy.root / ".brain")
    forged.write({"../id": "../../c/script\n", "../../script": "touch ran\n"})
    for each in (plain, copy, forged):
        assert by_plugin(each.chat()) == SILENCE
    assert not (forged.root / "ran").exists()
    assert not user.daemon_pid()
