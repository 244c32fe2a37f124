"""Letta Code, where a mod runs the hook and hands it the history."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from brain_inject._agent import Agent, Registry
from brain_inject._files import replace_file
from brain_inject._home import Home, bundled
from brain_inject.errors import UsageError
from brain_inject.harnesses._harness import Event, History, Moment
from brain_inject.harnesses._hook_settings import hook_words
from brain_inject.harnesses._records import (
    NOTIFICATION,
    Record,
    exchanges_in,
    held_by,
    remembered_in,
    spoken,
    touched_by,
)
from brain_inject.recall._block import blocks_among

MOMENTS: dict[str, Moment] = {"start": "start", "prompt": "prompt", "end": "end"}
_MOD = "mods/brain-inject.ts"
_SIGNATURE = b"// The brain-inject mod for Letta Code."
_BLANK = "const INSTALLED: Installation | null = null;"
_NOTIFICATIONS = re.compile(
    rf"{NOTIFICATION}.*?(?:</task-notification>|\Z)(?:\s*Full transcript available at:[^\n]*)?",
    re.DOTALL,
)


class Letta:
    """One mod for all of a user's agents. An agent's id picks its bank, and no folder does."""

    every = 5
    next_step = "Start Letta Code anew, so that it loads the mod."

    def event(self, payload: dict[str, Any], project: Path | None) -> Event | None:  # noqa: ARG002
        """Read what the mod sends."""
        said = _user_record("", "\n\n".join(map(_text, payload.get("input", ()))))
        if said.kind == "cause":
            return None
        return Event(
            MOMENTS[payload["moment"]],
            session=payload["session_id"],
            project=None,
            text=said.text,
            emptied=bool(payload.get("compacted")),
            letta_agent=str(payload["agent_id"]),
            history=_history(payload.get("history", ())),
            request_for_history=b"" if "history" in payload else b'{"due": true}',
            pid=int(payload["pid"]),
        )

    def history(self, event: Event, replies: int) -> History:  # noqa: ARG002
        """Give what came with the event."""
        return event.history

    def output(self, event: Event, block: str, notice: str) -> bytes:  # noqa: ARG002
        """Give the mod the block, and the lines for the person."""
        return json.dumps({"context": block, "systemMessage": notice}).encode()

    def install(self, agent: Agent, home: Home) -> Path:  # noqa: ARG002
        """Copy the mod to where Letta Code loads it from, with the way to the hook filled in."""
        file = mod_file()
        if file.is_symlink() or (file.exists() and not _is_ours(file)):
            raise UsageError(f"{file} is not ours and was left alone; move it away first")
        commands = {name: hook_words("letta", moment, home) for name, moment in MOMENTS.items()}
        installation = json.dumps({"commands": commands, "registry": str(Registry(home).file)})
        source = bundled(_MOD).read_text(encoding="utf-8")
        replace_file(
            file, source.replace(_BLANK, _BLANK.replace("null;", f"{installation};")).encode()
        )
        return file

    def uninstall(self, agent: Agent) -> bool:
        """Unbind a bank's Letta agents. The mod goes with the last binding of any bank."""
        registry = Registry(Home.find())
        for letta_agent in agent.letta:
            registry.bind(letta_agent, None)
        bound = (name for each in registry.agents().values() for name in each.letta)
        unused = _is_ours(mod_file()) and not any(map(registry.bound_to, bound))
        if unused:
            mod_file().unlink()
        return unused or bool(agent.letta)


def agent_at_work(folder: Path) -> str | None:
    """Name the Letta agent whose shell this is, or else the last to have worked in a folder."""
    if name := os.environ.get("LETTA_AGENT_ID"):
        return name
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = json.loads((folder / ".letta" / "settings.local.json").read_bytes())["lastAgent"]
        return last if isinstance(last, str) else None
    return None


def mod_file() -> Path:
    """Letta Code loads nothing from a project's `.letta/mods`, and skips links."""
    return Path.home() / ".letta" / _MOD


def _is_ours(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.read_bytes().startswith(_SIGNATURE)


def _history(messages: list[dict[str, Any]]) -> History:
    """Whatever follows the last summary is in the context."""
    records = [_record(message) for message in messages]
    summaries = [at for at, record in enumerate(records) if record.kind == "compaction"]
    history = History(tuple(exchanges_in(records)), held_by(records[max(summaries, default=0) :]))
    return replace(history, compaction=records[summaries[-1]].id) if summaries else history


def _record(message: dict[str, Any]) -> Record:
    name = str(message.get("id"))
    match message.get("message_type"):
        case "user_message":
            return _user_record(name, _text(message))
        case "assistant_message":
            return Record(name, None, "reply", spoken(_text(message)))
        case "summary_message":
            return Record(name, None, "compaction")
        case "tool_return_message":
            return Record(name, None, held=remembered_in(message["tool_return"]))
    call = message.get("tool_call") or {}
    return Record(name, None, held=touched_by(call.get("name") or "", call.get("arguments")))


def _user_record(name: str, text: str) -> Record:
    typed, notifications = _NOTIFICATIONS.subn("", text)
    said = spoken(typed)
    if notifications and not said:
        return Record(name, None, "cause")
    return Record(name, None, "prompt", said, blocks_among(text))


def _text(message: dict[str, Any]) -> str:
    return "\n\n".join(part["text"] for part in message["content"])
