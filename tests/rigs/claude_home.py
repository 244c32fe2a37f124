"""What Claude Code leaves in its own folder: auto-memory and transcripts."""

import re
from pathlib import Path

from tests.rigs.transcript import Transcript


def claude_folder_of(project, started_in=None):
    """Give the folder in which Claude Code keeps what began in a project."""
    slug = re.sub("[^a-zA-Z0-9]", "-", str(started_in or project.root))
    folder = Path(project.user.environment["CLAUDE_CONFIG_DIR"], "projects", slug)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class DatedTranscript(Transcript):
    """Its records also say where and when they were written."""

    def __init__(self, file, cwd):
        super().__init__(file)
        self.cwd = cwd

    def add(self, kind, **fields):
        super().add(kind, cwd=str(self.cwd), timestamp="2026-03-14T11:00:00.000Z", **fields)


def recorded_chat(project, started_in=None):
    """Open a conversation whose transcript lies where Claude Code would put it."""
    chat = project.chat(started_in)
    chat.transcript = DatedTranscript(
        claude_folder_of(project, started_in) / f"{chat.session}.jsonl", chat.cwd
    )
    return chat
