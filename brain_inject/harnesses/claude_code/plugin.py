"""The launcher: a shell file that tells the plugin, which has no Python, how to run ours."""

import shlex
from functools import partial
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.harnesses.base import HookProblem, HookTrial
from brain_inject.harnesses.claude_code._settings import claude_setting, has_our_plugin
from brain_inject.harnesses.claude_code.mcp_server import SERVE
from brain_inject.harnesses.hook_settings import client_argv, no_holds_test
from brain_inject.system.files import replace_file
from brain_inject.system.home import Home, bundled

# `hooks/plugin.sh` of any release may read this, so the three names must keep their meaning.
_LAUNCHER = """\
# Written by `brain-inject init` for the Claude Code plugin. Format 1.
root={root}
hook() {{ [ "$1" = command ] && {no_holds} || exec {client} "$1" {daemon}; }}
serve() {{ exec {serve}; }}
"""


def write_launcher(agent: Agent, home: Home) -> None:
    """Write a bank's launcher among the user's files, where a repository cannot change it."""
    text = _LAUNCHER.format(
        root=shlex.quote(agent.main_root or agent.root),
        no_holds=no_holds_test(agent, home),
        client=shlex.join(client_argv("claude-code?plugin")),
        daemon=shlex.join(home.hook_arguments),
        serve=shlex.join(SERVE),
    )
    replace_file(_launcher_file(agent, home), text.encode(errors="surrogateescape"))


def remove_launcher(agent: Agent, home: Home) -> bool:
    """Delete a bank's launcher, so that the plugin ignores it. Say whether there was one."""
    launcher = _launcher_file(agent, home)
    if found := launcher.is_file():
        launcher.unlink()
    return found


def check_plugin(agent: Agent, home: Home) -> HookTrial | None:
    """Give the plugin's hooks for `doctor` to run, if the plugin is enabled for a project."""
    tables = (table for _, table in claude_setting(agent, "enabledPlugins"))
    plugins = {name: on for each in tables if isinstance(each, dict) for name, on in each.items()}
    if not has_our_plugin(plugins):
        return None

    def on_failure(message: str) -> HookProblem:
        if not _launcher_file(agent, home).exists():
            return HookProblem("the plugin passes this bank by", "run `brain-inject init`")
        rewrite = partial(write_launcher, agent, home)
        return HookProblem(message, "run `brain-inject init --no-hooks`", rewrite)

    run = f"sh {shlex.quote(str(bundled('hooks/plugin.sh')))}"
    return HookTrial("the plugin", {"prompt": f"{run} prompt", "end": f"{run} end"}, on_failure)


def _launcher_file(agent: Agent, home: Home) -> Path:
    return home.data / "launchers" / agent.id
