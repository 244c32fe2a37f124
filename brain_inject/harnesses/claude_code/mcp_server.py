"""Register our MCP server with Claude Code for one project, by running `claude mcp`."""

import shlex
import subprocess
import sys

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.hook_files import neighbours_of
from brain_inject.system.home import Home

SERVE = [sys.executable, "-E", "-P", "-m", "brain_inject", "mcp"]
"""`-P` keeps the project's own modules from standing in for ours."""

_SERVER = ["--scope", "local", "brain-inject"]


def is_registered(agent: Agent) -> bool:
    """Say whether we registered the server. One of that name that the user added is theirs."""
    return agent.paths.mcp_registered.is_file()


def register(agent: Agent, home: Home) -> None:
    """Add the server, in place of the one that we added before."""
    if is_registered(agent) or _serves_a_neighbour(agent, home):
        _claude(agent, "remove", *_SERVER)  # which fails if the user has removed it already
    variables = ["--env", f"BRAIN_INJECT_HOME={home.override}"] if home.override else []
    added = _claude(agent, "add", *_SERVER, *variables, "--", *SERVE)
    if added.returncode:
        cause = " ".join((added.stderr or added.stdout).split())
        raise UsageError(
            f"Claude Code did not register the MCP server ({cause}); see `claude mcp list`"
        )
    agent.paths.mcp_registered.touch()


def unregister(agent: Agent, home: Home) -> bool:
    """Remove the server if it is ours, and no other package needs it; say whether it was ours."""
    if not is_registered(agent):
        return False
    if not _serves_a_neighbour(agent, home):
        _claude(agent, "remove", *_SERVER)
    agent.paths.mcp_registered.unlink()
    return True


def _serves_a_neighbour(agent: Agent, home: Home) -> bool:
    """Claude Code keeps one list for a repository. The server picks its bank when it starts."""
    return any(map(is_registered, neighbours_of(agent, Registry(home))))


def _claude(agent: Agent, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["claude", "mcp", *arguments]
    try:
        return subprocess.run(
            command,
            cwd=agent.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise UsageError(
            f"`claude` is not on the PATH; where it is, run: {shlex.join(command)}"
        ) from None
