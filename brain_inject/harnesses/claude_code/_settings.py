"""Where Claude Code keeps its own files, and what its settings say."""

import os
from pathlib import Path
from typing import Any

from brain_inject.bank.agent import Agent
from brain_inject.harnesses.hook_files import repository_top
from brain_inject.harnesses.hook_settings import read_setting

SETTINGS = ".claude/settings.local.json"


def config_folder() -> Path:
    """Give the folder of Claude Code's own files."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def claude_setting(agent: Agent, name: str) -> list[tuple[Path, Any]]:
    """Give each file that sets something, with its value. A later one overrules an earlier."""
    local, at_top = Path(agent.root, SETTINGS), repository_top(agent) / SETTINGS
    files = [config_folder() / "settings.json", local.with_name("settings.json"), at_top, local]
    return read_setting(files, name)
