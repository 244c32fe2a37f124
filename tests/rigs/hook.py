"""Play Claude Code's part: run the installed hook command, and keep the transcript."""

import copy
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
    held: bool = False
    """Whether it stopped a command, with the block as the reason."""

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
        self.hook_files = [project.claude_settings]
        """The files whose hooks run inside a turn."""
        self.fields = {}
        """What every payload carries besides the usual."""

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

    def run(self, command, result="", *, failed=False):
        """Run a shell command, and give what the hooks added to it."""
        return self.use("Bash", {"command": command}, result, failed=failed)

    def use(self, tool, arguments, result="", *, failed=False):
        """Call a tool, with all its events in their order. At most one hook may speak."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
        answers = self.fire_all("PreToolUse", **call)
        if answers and answers[0].held:
            result = f"PreToolUse:{tool} hook error: {answers[0].block}"
        elif failed:
            answers += self.fire_all("PostToolUseFailure", **call, error=result)
        else:
            answers += self.fire_all("PostToolUse", **call, tool_response={"stdout": result})
        answers += self.fire_all("PostToolBatch", tool_calls=[call | {"tool_response": result}])
        self.transcript.tool(tool, arguments, result)
        (answer,) = answers or [SILENCE]
        if answer.block and not answer.held:
            self.transcript.context(answer.block)
        return answer

    def delegate(self, task, role="general-purpose"):
        """Begin a call of the `Agent` tool, and give its fields."""
        arguments = {"description": "A task", "prompt": task, "subagent_type": role}
        call = {"tool_name": "Agent", "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
        assert self.fire_all("PreToolUse", **call) == []
        return call

    def subagent(self, role="general-purpose"):
        """Give a subagent of this conversation, which has not started yet."""
        child, name = copy.copy(self), uuid.uuid4().hex
        (folder := self.transcript.file.with_suffix("") / "subagents").mkdir(
            parents=True, exist_ok=True
        )
        child.transcript = Transcript(folder / f"agent-{name}.jsonl", isSidechain=True)
        parent = str(self.transcript.file)
        child.fields = {"agent_id": name, "agent_type": role, "transcript_path": parent}
        return child

    def fire_all(self, event, **fields):
        """Run each hook whose matcher fits, and give the answers that are not silence."""
        answers = [
            self.pipe(self._payload(event, fields), event, handler["command"])
            for file in self.hook_files
            for group in json.loads(file.read_bytes())["hooks"].get(event, ())
            if re.fullmatch(group.get("matcher", ".*"), fields.get("tool_name", ""))
            for handler in group["hooks"]
        ]
        return [answer for answer in answers if answer != SILENCE]

    def fire(self, event, **fields):
        return self.pipe(self._payload(event, fields), event)

    def _payload(self, event, fields):
        payload = {
            "session_id": self.session,
            "transcript_path": str(self.transcript.file),
            "cwd": str(self.cwd),
            "hook_event_name": event,
            **self.fields,
            **fields,
        }
        # As in JavaScript, only a lone surrogate is escaped.
        return json.dumps(payload, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"

    def pipe(self, stdin, event="UserPromptSubmit", command=None):
        """Run the hook on any bytes. It must exit 0, with valid output or none."""
        result = subprocess.run(
            command or self.project.hook_command(event),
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
        if "permissionDecision" in added:
            assert (event, added["permissionDecision"]) == ("PreToolUse", "deny")
            return Answer(added["permissionDecisionReason"], notice, held=True)
        return Answer(added["additionalContext"], notice)
