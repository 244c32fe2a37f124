"""`demo`: the real hook, on an example bank, in a temporary folder."""

import json
import os
import shutil
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

from brain_inject.bank.embedding_model import fetch_model
from brain_inject.bank.paths import BankPaths
from brain_inject.bank.registry import Registry
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.terminal import echo, warn
from brain_inject.harnesses.hook_settings import hook_command
from brain_inject.protocol.client import Client
from brain_inject.protocol.daemon_lock import stop_daemon
from brain_inject.system.home import Home, bundled
from brain_inject.text.printing import counted


def demo() -> None:
    """Watch the real hook recall from an example bank. Your own files are not touched."""
    with tempfile.TemporaryDirectory(prefix="brain-inject-") as scratch:
        project = Path(scratch).resolve() / "bakery"
        home = Home.under(project.with_name("home"))
        shutil.copytree(bundled("examples/demo/fragments"), BankPaths(project).fragments)
        agent = Registry(home).register(project)
        command = hook_command("claude-code", "prompt", agent, home)
        fetch_model(home, warn)
        try:
            bank = bring_up_to_date(Client(home, project))
            echo(f"The agent of a bakery's web shop has {counted(bank.fragments, 'note')}.")
            _play_conversation(command, project)
        finally:
            stop_daemon(home)
    echo("\nRun `brain-inject init` in a project of your own.")


def _play_conversation(command: str, project: Path) -> None:
    transcript = project.with_name("transcript.jsonl")
    lines: list[str] = []
    for turn in json.loads(bundled("examples/demo/conversation.json").read_bytes()):
        echo()
        _print_message("You", turn["prompt"])
        started = time.perf_counter()
        block = _submit_prompt(command, project, transcript, turn["prompt"])
        elapsed = f"{(time.perf_counter() - started) * 1000:.0f} ms"
        echo(f"{'':7}The hook {'recalls' if block else 'stays silent'} ({elapsed}).", bold=True)
        for line in block.splitlines():
            echo(
                textwrap.fill(line, 96, initial_indent=" " * 9, subsequent_indent=" " * 9), dim=True
            )
        _print_message("Agent", turn["reply"])
        for role, text in (("user", turn["prompt"]), ("assistant", turn["reply"])):
            link = {"uuid": str(len(lines) + 1), "parentUuid": str(len(lines))}
            lines.append(json.dumps({"type": role, **link, "message": {"content": text}}) + "\n")
        transcript.write_text("".join(lines))


def _submit_prompt(command: str, project: Path, transcript: Path, prompt: str) -> str:
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "demo",
        "transcript_path": str(transcript),
        "prompt": prompt,
    }
    env = os.environ | {"CLAUDE_PROJECT_DIR": str(project), "BRAIN_INJECT_OFF": ""}
    output = subprocess.check_output(
        command, shell=True, input=json.dumps(payload).encode(), env=env
    )
    return str(
        json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
    )


def _print_message(speaker: str, text: str) -> None:
    echo(textwrap.fill(text, 96, initial_indent=f"{speaker:7}", subsequent_indent=" " * 7))
