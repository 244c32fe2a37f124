"""An installed brain-inject in a home of its own, driven as Claude Code drives it."""

import json
import os
import re
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks._data import write_notes
from brain_inject.bank.agent import OWN
from brain_inject.bank.registry import Registry
from brain_inject.harnesses.hook_settings import installed_hooks
from brain_inject.protocol.conversation import Exchange
from brain_inject.system.home import Home
from fragments_indexer import Collection, Embedder, Index, sync


@dataclass(frozen=True)
class Project:
    """A folder with a bank."""

    program: Path
    home: Home
    root: Path

    @property
    def notes(self) -> Path:
        """The bank's folder."""
        return self.root / ".brain" / "fragments"

    @property
    def private(self) -> Path:
        """The folder of what is not meant for git."""
        return Registry(self.home).find(self.root).paths.private

    def create(self, notes: Mapping[str, bytes]) -> "Project":
        """Run `init`, and only then write the notes, so that no daemon is indexing them."""
        self.root.mkdir(parents=True, exist_ok=True)
        # Otherwise it would be a package of the repository around it, and put its hooks there.
        self.time("git", "init", "--quiet")
        self.run("init")
        self.run("daemon", "stop")
        write_notes(self.notes, notes.items())
        return self

    def index_with(self, embedder: Embedder) -> int:
        """Build the daemon's index for it, and give its number of chunks."""
        folder = self.home.cache / "indexes" / Registry(self.home).find(self.root).id
        with closing(Index(folder, embedder)) as index:
            index.restore()
            sync(index, Collection(OWN, self.notes))
            while index.embed_batch():
                pass
            return index.chunks

    def run(self, *arguments: str) -> str:
        """Run a command, and give what it prints."""
        return self.time(self.program, *arguments)[1]

    def time(self, *command: str | Path, stdin: str = "", **variables: str) -> tuple[float, str]:
        """Give the seconds that a whole process takes, and what it prints."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CLAUDE", "PYTHON"))
        } | {
            "BRAIN_INJECT_HOME": str(self.home.config),
            "CLAUDE_CONFIG_DIR": str(self.home.config / "claude"),
            "CLAUDE_PROJECT_DIR": str(self.root),
            **variables,
        }
        began = time.perf_counter()
        output = subprocess.check_output(
            command, input=stdin, cwd=self.root, env=environment, text=True
        )
        return time.perf_counter() - began, output

    def bare_python(self) -> float:
        """Give the seconds in which a shell starts Python to do nothing."""
        return self.time("/bin/sh", "-c", f"'{self.program.with_name('python')}' -c pass")[0]

    def hook(self, event: str, transcript: Path, **fields: str) -> float:
        """Fire an event's one installed hook, and give its seconds."""
        ((seconds, _),) = self.hooks(event, transcript, **fields)
        return seconds

    def hooks(self, event: str, transcript: Path, **fields: object) -> list[tuple[float, str]]:
        """Fire each hook that is installed for an event, and give its seconds and its output."""
        installed = installed_hooks(self.root / ".claude" / "settings.local.json")
        payload = fields | {
            "hook_event_name": event,
            "session_id": transcript.stem,
            "transcript_path": str(transcript),
            "cwd": str(self.root),
        }
        return [
            self.time("/bin/sh", "-c", command, stdin=json.dumps(payload))
            for hook, command in installed.items()
            if hook.event == event
            and re.fullmatch(hook.matcher or ".*", str(fields.get("tool_name", "")))
        ]

    def transcript(self, exchanges: Sequence[Exchange]) -> Path:
        """Write a new conversation."""
        records, parent = [], None
        for each in exchanges:
            for role, content in (
                ("user", each.prompt),
                ("assistant", [{"type": "text", "text": each.reply}]),
            ):
                message = {"role": role, "content": content}
                record = {"type": role, "parentUuid": parent, "message": message}
                records.append(json.dumps(record | {"uuid": (parent := str(uuid.uuid4()))}) + "\n")
        file = self.root / f"{uuid.uuid4()}.jsonl"
        file.write_text("".join(records))
        return file
