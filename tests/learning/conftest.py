import asyncio
import itertools
import json
import os
import sys
import uuid

import pytest
from mcp import Client

from brain_inject.bank.registry import Registry
from brain_inject.cli import main
from brain_inject.harnesses.table import HARNESSES
from brain_inject.learning import _model
from brain_inject.mcp.server import make_server
from tests.learning import known_facts
from tests.rigs.claude_home import DatedTranscript, claude_folder_of
from tests.rigs.notes import NOTES
from tests.rigs.scripted_model import ScriptedModel
from tests.rigs.user import Project, User


class LearningProject:
    """A project whose commands run in this process, with no daemon."""

    def __init__(self, project, capsys):
        self.project, self._capsys = project, capsys
        self.agent = Registry(project.user.home).register(project.root)
        self.root, self.bucket = project.root, self.agent.paths.private_fragments / "learned"
        self._seconds = itertools.count(1_800_000_000)

    def run(self, *arguments, status=0):
        """Give stdout and stderr together."""
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ending:  # noqa: PT012
            patch.setattr(sys, "argv", ["brain-inject", *map(str, arguments)])
            patch.chdir(self.root)
            main()
        output = "".join(self._capsys.readouterr())
        assert ending.value.code == status, output
        return output

    def talk(self, *prompts):
        """Record a conversation, later than those before it."""
        chat = DatedTranscript(claude_folder_of(self.project) / f"{uuid.uuid4()}.jsonl", self.root)
        for prompt in prompts:
            chat.exchange(prompt, "Understood.")
        if prompts:
            os.utime(chat.file, (at := next(self._seconds), at))
        return chat

    def teach(self, *facts, options=()):
        self.talk(*(fact.said for fact in facts))
        return self.run("learn", *options)

    def json(self, *arguments):
        return json.JSONDecoder().raw_decode(self.run(*arguments, "--json"))[0]

    def over_mcp(self, *calls):
        """Give whether each call failed, and its text."""

        async def talk():
            async with Client(make_server(self.project.user.home, self.agent)) as client:
                return [await client.call_tool(name, arguments) for name, arguments in calls]

        return [(result.is_error, result.content[0].text) for result in asyncio.run(talk())]

    @property
    def fragments(self):
        return {file.name: file.read_text() for file in sorted(self.bucket.glob("*.md"))}

    @property
    def on_disk(self):
        """Every file of brain-inject's, in the project and among the user's."""
        folders = self.agent.paths.folder, self.project.user.home.data
        return {f: f.read_bytes() for each in folders for f in each.rglob("*") if f.is_file()}


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    scripted.usual |= {"observe": known_facts.observe, "understand_list": known_facts.understand}
    monkeypatch.setattr(_model, "runtime_for", lambda _: (scripted, "scripted"))
    return scripted


@pytest.fixture
def learner(home, capsys):
    with User(home) as user:
        user.configure(learn_model="scripted")
        yield LearningProject(Project(user, home / "shop"), capsys)


@pytest.fixture
def recalling(learner, embedder):
    """The same project with its hooks, a few notes and a daemon."""
    learner.project.write(NOTES)
    HARNESSES["claude-code"].install(learner.agent, learner.project.user.home)
    learner.project.user.fork_daemon()
    learner.project.index()
    return learner
