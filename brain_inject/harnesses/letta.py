"""The harness for Letta Code, where a mod runs the hook and hands it the history."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import Harness, HookEvent, HookProblem, HookTrial, Moment
from brain_inject.harnesses.hook_settings import hook_argv
from brain_inject.harnesses.transcripts.records import NOTIFICATION, Record, clean_text, history_of
from brain_inject.harnesses.transcripts.tool_calls import keys_of_tool_call, keys_of_tool_result
from brain_inject.recall.block import keys_in_text
from brain_inject.recall.session import RecentHistory
from brain_inject.system.files import replace_file
from brain_inject.system.home import Home, bundled

MOMENTS: dict[str, Moment] = {"start": "start", "prompt": "prompt", "end": "end"}
_MOD = "mods/brain-inject.ts"
_SIGNATURE = b"// The brain-inject mod for Letta Code."
_PLACEHOLDER = "const INSTALLED: Installation | null = null;"
_NOTIFICATIONS = re.compile(
    rf"{NOTIFICATION}.*?(?:</task-notification>|\Z)(?:\s*Full transcript available at:[^\n]*)?",
    re.DOTALL,
)


class Letta(Harness):
    """Letta Code, with one mod for all agents. The agent's id picks the bank, not a folder."""

    name = "letta"
    every = 5
    next_step = "Start Letta Code anew, so that it loads the mod."

    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read what the mod sends."""
        record = _user_record("", "\n\n".join(map(_text, payload.get("input", ()))))
        if record.kind == "cause":
            return None
        return HookEvent(
            MOMENTS[payload["moment"]],
            session=payload["session_id"],
            project=None,
            text=record.text,
            emptied=bool(payload.get("compacted")),
            letta_agent=str(payload["agent_id"]),
            history=history_of([_record(message) for message in payload.get("history", ())]),
            request_for_history=b"" if "history" in payload else b'{"due": true}',
            pid=int(payload["pid"]),
        )

    def history(self, event: HookEvent, replies: int) -> RecentHistory:
        """Give what came with the event."""
        return event.history

    def output(self, event: HookEvent, block: str, notice: str) -> bytes:
        """Give the mod the block, and the lines for the user."""
        return json.dumps({"context": block, "systemMessage": notice}).encode()

    def install(self, agent: Agent, home: Home) -> Path:
        """Copy the mod to where Letta Code loads it from, with the hook's commands filled in."""
        file = mod_file()
        if file.is_symlink() or (file.exists() and not _is_ours(file)):
            raise UsageError(f"{file} is not ours and was left alone; move it away first")
        commands = {name: hook_argv("letta", moment, home) for name, moment in MOMENTS.items()}
        installation = json.dumps({"commands": commands, "registry": str(Registry(home).file)})
        source = bundled(_MOD).read_text(encoding="utf-8")
        filled_in = _PLACEHOLDER.replace("null;", f"{installation};")
        replace_file(file, source.replace(_PLACEHOLDER, filled_in).encode())
        return file

    def uninstall(self, agent: Agent) -> bool:
        """Unbind a bank's Letta agents, and delete the mod if no bank has a binding left."""
        registry = Registry(Home.find())
        for letta_agent in agent.letta:
            registry.bind(letta_agent, None)
        bound = (name for each in registry.agents().values() for name in each.letta)
        unused = _is_ours(mod_file()) and not any(map(registry.bound_to, bound))
        if unused:
            mod_file().unlink()
        return unused or bool(agent.letta)

    def check_hooks(self, agent: Agent, home: Home) -> Iterator[HookProblem | HookTrial]:
        """Check that the mod calls this installation, if any Letta agent reads the bank."""
        if not agent.letta:
            return
        argv = {moment: hook_argv(self.name, moment, home) for moment in MOMENTS.values()}
        file = mod_file()
        mod = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        if json.dumps(argv["prompt"][1:])[1:] in mod:
            yield HookTrial(self.name, {moment: shlex.join(each) for moment, each in argv.items()})
        else:
            state = "belongs to another installation" if mod else "is missing"
            yield self.reinstall_problem(f"{file} {state}", agent, home)

    def trial_payload(self, agent: Agent, moment: Moment, session: str, prompt: str) -> object:
        """Make up what the mod would send for the bank's first Letta agent."""
        messages = [{"content": [{"text": prompt}]}] if prompt else []
        common = {"agent_id": agent.letta[0], "session_id": session, "pid": os.getpid()}
        return {"moment": moment, "input": messages, "history": [], **common}

    def is_instruction_file(self, file: Path, letta_agent: str) -> bool:
        """Say whether a file is in the Letta agent's own system memory."""
        return bool(letta_agent) and f"/{letta_agent}/memory/system/" in str(file)


def agent_at_work(folder: Path) -> str | None:
    """Name the Letta agent whose shell this is, or else the last to have worked in a folder."""
    if name := os.environ.get("LETTA_AGENT_ID"):
        return name
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = json.loads((folder / ".letta" / "settings.local.json").read_bytes())["lastAgent"]
        return last if isinstance(last, str) else None
    return None


def mod_file() -> Path:
    """Give the mod's path. Letta Code ignores a project's `.letta/mods`, and skips links."""
    return Path.home() / ".letta" / _MOD


def _is_ours(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.read_bytes().startswith(_SIGNATURE)


def _record(message: dict[str, Any]) -> Record:
    record_id = str(message.get("id"))
    match message.get("message_type"):
        case "user_message":
            return _user_record(record_id, _text(message))
        case "assistant_message":
            return Record(record_id, kind="reply", text=clean_text(_text(message)))
        case "summary_message":
            return Record(record_id, kind="compaction")
        case "tool_return_message":
            return Record(record_id, in_context=keys_of_tool_result(message["tool_return"]))
    call = message.get("tool_call") or {}
    keys = keys_of_tool_call(call.get("name") or "", call.get("arguments"))
    return Record(record_id, in_context=keys)


def _user_record(record_id: str, text: str) -> Record:
    typed, notifications = _NOTIFICATIONS.subn("", text)
    prompt = clean_text(typed)
    if notifications and not prompt:
        return Record(record_id, kind="cause")
    return Record(record_id, kind="prompt", text=prompt, in_context=keys_in_text(text))


def _text(message: dict[str, Any]) -> str:
    return "\n\n".join(part["text"] for part in message["content"])


HARNESS = Letta()
