"""Where Claude Code keeps its own files, and what its settings say."""

import os
import sys
from pathlib import Path
from typing import Any

from brain_inject.bank.agent import Agent
from brain_inject.harnesses.hook_files import repository_top
from brain_inject.harnesses.hook_settings import read_setting

SETTINGS = ".claude/settings.local.json"
MANAGED_FOLDER = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def config_folder() -> Path:
    """Give the folder of Claude Code's own files."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def claude_setting(agent: Agent, name: str) -> list[tuple[Path, Any]]:
    """Give each file that sets something, with its value. A later one overrules an earlier."""
    local, at_top = Path(agent.root, SETTINGS), repository_top(agent) / SETTINGS
    files = [config_folder() / "settings.json", local.with_name("settings.json"), at_top, local]
    return read_setting(files, name) + managed_setting(name)


def managed_setting(name: str) -> list[tuple[Path, Any]]:
    """Give the same for an administrator's files, which overrule all the user's."""
    drop_ins = sorted(MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json"))
    fetched = config_folder() / "remote-settings.json"
    return read_setting([MANAGED_FOLDER / "managed-settings.json", *drop_ins, fetched], name)


def hooks_disabled_by(agent: Agent, *, in_plugin: bool) -> tuple[Path, str] | None:
    """Give the file and the setting that keep Claude Code from running our hooks, if any do."""
    found = {"disableAllHooks": claude_setting(agent, "disableAllHooks")}
    plugins = (table for _, table in managed_setting("enabledPlugins") if isinstance(table, dict))
    if not (in_plugin and any(map(has_our_plugin, plugins))):
        found["allowManagedHooksOnly"] = managed_setting("allowManagedHooksOnly")
    if not in_plugin:
        found["strictPluginOnlyCustomization"] = managed_setting("strictPluginOnlyCustomization")
    for name, values in found.items():
        for file, value in values[-1:]:
            if value is True or (isinstance(value, list) and "hooks" in value):
                return file, name
    return None


def has_our_plugin(plugins: dict[str, Any]) -> bool:
    """Say whether a table of `enabledPlugins` turns ours on."""
    return any(on and name.startswith("brain-inject@") for name, on in plugins.items())
