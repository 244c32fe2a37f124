"""Finding what Claude Code has kept of a project."""

import json
import re

import pytest

from brain_inject import UsageError
from brain_inject.bank.registry import Registry
from brain_inject.harnesses.claude_code._settings import config_folder
from brain_inject.harnesses.claude_code.past import auto_memory, find_transcripts
from brain_inject.system.home import Home
from tests.rigs.claude_home import DatedTranscript
from tests.rigs.user import write_files


@pytest.fixture
def registry():
    return Registry(Home.find())


def talk_in(place):
    """Hold a conversation, and give the folder of its transcript."""
    folder = config_folder() / "projects" / re.sub("[^a-zA-Z0-9]", "-", str(place))
    folder.mkdir(parents=True)
    DatedTranscript(folder / "talk.jsonl", place).exchange("Hello.", "Hi.")
    return folder


def test_a_project_whose_accents_a_mac_holds_apart(home, registry):
    agent = registry.register(on_disk := home / "cafe\u0301")
    if not (composed := home / "caf\xe9").exists():  # a Mac's disk takes either spelling
        composed.symlink_to(on_disk)
    (memory := talk_in(composed) / "memory").mkdir()
    talk_in(on_disk)
    assert len(find_transcripts(agent, registry)) == 2
    assert auto_memory(agent, registry) == memory


def test_a_worktree_that_git_names_by_a_relative_path(home, registry):
    agent = registry.register(home / "shop")
    pointers = {"gitdir": "../../../../twig/.git\n", "commondir": "../..\n"}
    write_files(home / "shop/.git/worktrees/twig", pointers)
    write_files(home / "twig", {".git": "gitdir: ../shop/.git/worktrees/twig\n"})
    kept = talk_in(home / "twig")
    assert [each.file.parent for each in find_transcripts(agent, registry)] == [kept]


def test_auto_memory_that_a_setting_has_moved_is_named_and_not_taken(home, registry):
    agent = registry.register(home / "shop")
    (talk_in(agent.root) / "memory").mkdir()
    (home / "my memory").mkdir()
    moved = json.dumps({"autoMemoryDirectory": "~/my memory"})
    write_files(config_folder(), {"settings.json": moved})
    with pytest.raises(UsageError, match=f"autoMemoryDirectory.* import '{home}/my memory'`"):
        auto_memory(agent, registry)
