"""`demo`: the real hook, on an example bank, in a temporary folder."""

import json
import os
import shutil
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.embedding_model import fetch_model
from brain_inject.bank.paths import ProjectPaths
from brain_inject.bank.registry import Registry
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.terminal import echo, warn
from brain_inject.harnesses.base import Moment
from brain_inject.harnesses.hook_settings import hook_command
from brain_inject.protocol.client import Client
from brain_inject.system.daemon_lock import stop_daemon
from brain_inject.system.home import Home, bundled
from brain_inject.text.printing import counted

Payload = Mapping[str, object]


def demo() -> None:
    """Watch the real hook recall from an example bank. Your own files are not touched."""
    with tempfile.TemporaryDirectory(prefix="brain-inject-") as scratch:
        project = Path(scratch).resolve() / "bakery"
        home = Home.under(project.with_name("home"))
        shutil.copytree(bundled("examples/demo/fragments"), ProjectPaths(project).fragments)
        agent = Registry(home).register(project)
        fetch_model(home, warn)
        try:
            bank = bring_up_to_date(Client(home, project))
            echo(f"The agent of a bakery's web shop has {counted(bank.fragments, 'note')}.")
            _play_conversation(partial(_run_hook, agent, home), project)
        finally:
            stop_daemon(home)
    echo("\nRun `brain-inject init` in a project of your own.")


def _play_conversation(run_hook: Callable[[Moment, Payload], str], project: Path) -> None:
    transcript = project.with_name("transcript.jsonl")
    lines: list[str] = []

    def show(moment: Moment, event: str, **fields: object) -> None:
        payload = {"hook_event_name": event, "transcript_path": str(transcript), **fields}
        started = time.perf_counter()
        block = run_hook(moment, payload)
        _print_block(block, time.perf_counter() - started)

    def write_down(role: str, text: str) -> None:
        link = {"uuid": str(len(lines) + 1), "parentUuid": str(len(lines))}
        lines.append(json.dumps({"type": role, **link, "message": {"content": text}}) + "\n")
        transcript.write_text("".join(lines))

    for turn in json.loads(bundled("examples/demo/conversation.json").read_bytes()):
        echo()
        _print_message("You", turn["prompt"])
        show("prompt", "UserPromptSubmit", prompt=turn["prompt"])
        write_down("user", turn["prompt"])
        if command := turn.get("command"):
            _print_message("Agent", f"$ {command}")
            call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": ""}
            show("tools", "PostToolBatch", tool_calls=[call])
        _print_message("Agent", turn["reply"])
        write_down("assistant", turn["reply"])


def _run_hook(agent: Agent, home: Home, moment: Moment, payload: Payload) -> str:
    """Run the command that `init` would install, and give what it adds to the context."""
    output = subprocess.check_output(
        hook_command("claude-code", moment, agent, home),
        shell=True,
        input=json.dumps({"session_id": "demo", **payload}).encode(),
        env=os.environ | {"CLAUDE_PROJECT_DIR": agent.root, "BRAIN_INJECT_OFF": ""},
    )
    return str(
        json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
    )


def _print_block(block: str, seconds: float) -> None:
    verb = "recalls" if block else "stays silent"
    echo(f"{'':7}The hook {verb} ({seconds * 1000:.0f} ms).", bold=True)
    for line in block.splitlines():
        echo(textwrap.fill(line, 96, initial_indent=" " * 9, subsequent_indent=" " * 9), dim=True)


def _print_message(speaker: str, text: str) -> None:
    echo(textwrap.fill(text, 96, initial_indent=f"{speaker:7}", subsequent_indent=" " * 7))
