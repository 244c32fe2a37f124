"""Claude Code."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from brain_inject._agent import Agent
from brain_inject._files import replace_file
from brain_inject._home import Home, bundled
from brain_inject.harnesses._claude_transcript import read_history
from brain_inject.harnesses._harness import Event, History, Moment
from brain_inject.harnesses._hook_settings import added_context, hook_command, set_hooks
from brain_inject.harnesses._records import NOTIFICATION, lookback_for, spoken

MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "PreCompact": "stop",
    "SessionEnd": "end",
}
SETTINGS = ".claude/settings.local.json"
_SKILL = "skills/brain-inject/SKILL.md"
_BACKSTOP_S = 10


class ClaudeCode:
    """Hooks in the project's local settings, and a transcript in JSON Lines."""

    every = 1
    next_step = "Work in Claude Code as usual."

    def event(self, payload: dict[str, Any], project: Path | None) -> Event | None:
        """Read a payload. Its `cwd` follows the agent's `cd`, so it is only a last resort."""
        moment = MOMENTS.get(payload["hook_event_name"])
        text = payload.get("prompt") or payload.get("last_assistant_message") or ""
        if moment is None or (moment == "prompt" and text.lstrip().startswith(NOTIFICATION)):
            return None
        transcript = payload.get("transcript_path")
        return Event(
            moment,
            session=payload["session_id"],
            project=project or Path(payload["cwd"]),
            text=spoken(text),
            transcript=Path(transcript) if transcript else None,
            emptied=payload.get("source") in ("compact", "clear"),
            compacting=payload["hook_event_name"] == "PreCompact",
            takes_context=moment == "start",
        )

    def history(self, event: Event, replies: int) -> History:
        """Read the transcript's end; further back when nobody is waiting."""
        at_least = lookback_for(event)
        return read_history(event.transcript, replies, at_least) if event.transcript else History()

    def output(self, event: Event, block: str, notice: str) -> bytes:
        """Write the JSON that adds context."""
        return added_context(MOMENTS, event.moment, block, notice)

    def install(self, agent: Agent, home: Home) -> Path:
        """Add the hooks and the skill, and let the plugin find the bank."""
        from brain_inject.harnesses._claude_plugin import write_launcher

        handlers = {
            name: {
                "type": "command",
                "command": hook_command("claude-code", moment, home),
                "timeout": _BACKSTOP_S,
            }
            for name, moment in MOMENTS.items()
        }
        set_hooks(Path(agent.root, SETTINGS), handlers)
        replace_file(Path(agent.root, ".claude", _SKILL), _skill().encode())
        write_launcher(agent, home)
        return Path(agent.root, SETTINGS)

    def uninstall(self, agent: Agent) -> bool:
        """Remove the hooks, the skill, the MCP server and the plugin's way to the bank."""
        from brain_inject.harnesses._claude_mcp import unregister
        from brain_inject.harnesses._claude_plugin import remove_launcher

        removed = set_hooks(Path(agent.root, SETTINGS), {})
        removed |= remove_launcher(agent, Home.find())
        skill = Path(agent.root, ".claude", _SKILL)
        skill.unlink(missing_ok=True)
        with suppress(OSError):  # a folder that holds anything else stays
            skill.parent.rmdir()
            skill.parent.parent.rmdir()
        return unregister(agent) or removed


def _skill() -> str:
    """Give the skill, with the command spelt out if the agent's shell may not find it."""
    text = bundled(_SKILL).read_text(encoding="utf-8")
    found, ours = shutil.which("brain-inject"), Path(sys.executable).with_name("brain-inject")
    if (found and Path(found) != ours) or not ours.exists():
        return text
    return f"{text}\nIf the shell does not find `brain-inject`, run {shlex.quote(str(ours))}.\n"
