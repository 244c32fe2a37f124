"""The real Claude Code, in a home of its own, talking to a stand-in for the model."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.rigs import npm
from tests.rigs.messages_api import Request
from tests.rigs.program import output_of
from tests.rigs.terminal import Terminal
from tests.rigs.waiting import eventually

VERSION = "2.1.358"
OLDEST = "2.1.100"
"""The last version in which one unknown event disables a whole file of hooks."""


@dataclass(frozen=True)
class Turn:
    output: str
    requests: list[Request]
    """What the agent sent to the model in this turn, without side calls."""


class ClaudeCode:
    """It inherits nothing but `PATH`, the temporary home and brain-inject's own variables."""

    def __init__(self, api, environment=os.environ, version=VERSION):
        self.api = api
        self.program = npm.install("@anthropic-ai/claude-code", version) / ".bin" / "claude"
        self.environment = {
            **{name: v for name, v in environment.items() if name.startswith("BRAIN_INJECT_")},
            **{name: environment[name] for name in ("HOME", "CLAUDE_CONFIG_DIR")},
            "PATH": f"{self.program.parent}{os.pathsep}{environment['PATH']}",
            "ANTHROPIC_BASE_URL": api.url,
            "ANTHROPIC_API_KEY": "dummy-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def run(self, *arguments, cwd):
        """Run any `claude` command, which must succeed, and give its output."""
        return output_of([self.program, *arguments], cwd, self.environment)

    def ask(self, prompt, *options, cwd, replies=()):
        """Take one turn with `claude -p`. Pass `--continue` to go on with the conversation."""
        self.api.script(*replies)
        before = len(self.api.requests)
        output = self.run("-p", prompt, *options, cwd=cwd)
        return Turn(output, [request for request in self.api.requests[before:] if request.tools])

    def ask_and_decide(self, prompt, decide, *, cwd, replies=()):
        """Take one turn as an editor does, where `decide` answers each request for permission."""
        self.api.script(*replies)
        streams = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
        options = ["-p", "--permission-prompt-tool=stdio", "--permission-mode=default", *streams]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [self.program, *options], cwd=cwd, env=self.environment, **pipes
        ) as p:

            def send(**line):
                p.stdin.write(json.dumps(line) + "\n")
                p.stdin.flush()

            send(type="user", message={"role": "user", "content": prompt})
            for line in map(json.loads, p.stdout):
                if line["type"] == "control_request":
                    answer = {"subtype": "success", "request_id": line["request_id"]}
                    send(
                        type="control_response",
                        response=answer | {"response": decide(line["request"])},
                    )
                elif line["type"] == "result":
                    p.stdin.close()

    def refuse_on_terminal(self, prompt, reason, *, cwd, replies):
        """Take a turn on a real terminal, and answer the request for permission with a typed no."""
        self.api.script(*replies)
        (config := Path(self.environment["CLAUDE_CONFIG_DIR"])).mkdir(exist_ok=True)
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy-key"]},
            "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
        }
        (config / ".claude.json").write_text(json.dumps(answered))
        command = [self.program, "--permission-mode=default", prompt]
        with Terminal(command, cwd, self.environment) as terminal:
            terminal.wait_for("Do you want to proceed?")
            for keys in ("\x1b[A", "\t", reason, "\r"):  # up to "No", and Tab to say why
                terminal.type(keys)
            terminal.wait_for(replies[-1])
            eventually(
                lambda: any(replies[-1] in f.read_text() for f in config.glob("projects/*/*.jsonl"))
            )
