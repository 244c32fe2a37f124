"""Play Claude Code's part: run the installed hook command, and keep the transcript."""

import html
import json
import re
import subprocess
import uuid
from dataclasses import dataclass

from tests.rigs.transcript import Transcript


@dataclass(frozen=True)
class Answer:
    """What the hook printed. `SILENCE` is nothing at all."""

    block: str = ""
    notice: str = ""

    @property
    def paths(self):
        return [html.unescape(path) for path in re.findall('<fragment path="(.*?)"', self.block)]


SILENCE = Answer()


class Chat:
    """One conversation in a project. Change `environment` to change what the hook inherits."""

    def __init__(self, project, started_in=None):
        self.project = project
        self.session = str(uuid.uuid4())
        self.cwd = started_in or project.root
        self.environment = project.user.environment | {"CLAUDE_PROJECT_DIR": str(self.cwd)}
        self.transcript = Transcript(project.user.folder / f"{self.session}.jsonl")

    def say(self, prompt, reply="Okay."):
        """Take a whole turn, and give what the hook added to it."""
        answer = self.submit(prompt)
        self.transcript.prompt(prompt)
        if answer.block:
            self.transcript.context(answer.block)
        self.transcript.reply(reply)
        return answer

    def submit(self, prompt):
        """Run the hook for a prompt, and write nothing down."""
        return self.fire("UserPromptSubmit", prompt=prompt)

    def fire(self, event, **fields):
        payload = {
            "session_id": self.session,
            "transcript_path": str(self.transcript.file),
            "cwd": str(self.cwd),
            "hook_event_name": event,
            **fields,
        }
        # As in JavaScript, only a lone surrogate is escaped.
        stdin = json.dumps(payload, ensure_ascii=False).encode(errors="backslashreplace")
        return self.pipe(stdin + b"\n", event)

    def pipe(self, stdin, event="UserPromptSubmit"):
        """Run the hook on any bytes. It must exit 0, with valid output or none."""
        result = subprocess.run(
            self.project.hook_command(event),
            shell=True,
            input=stdin,
            cwd=self.cwd,
            env=self.environment,
            capture_output=True,
            timeout=90,
            check=False,
        )
        assert (result.returncode, result.stderr) == (0, b"")
        if not result.stdout:
            return SILENCE
        output = json.loads(result.stdout)
        added = output.pop("hookSpecificOutput", {"hookEventName": event, "additionalContext": ""})
        notice = output.pop("systemMessage", "")
        assert (added["hookEventName"], output) == (event, {})
        return Answer(added["additionalContext"], notice)
