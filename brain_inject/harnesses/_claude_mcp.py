"""Our MCP server in Claude Code's private settings for one project, through its own command."""

import shlex
import subprocess
import sys

from brain_inject._agent import Agent
from brain_inject._home import Home
from brain_inject.errors import UsageError

SERVE = [sys.executable, "-E", "-P", "-m", "brain_inject", "mcp"]
"""`-P` keeps the project's own modules from standing in for ours."""

_SERVER = ["--scope", "local", "brain-inject"]
_MARK = "mcp-registered"


def is_registered(agent: Agent) -> bool:
    """Say whether we registered it. A server of that name that the user added is theirs."""
    return (agent.brain / _MARK).is_file()


def register(agent: Agent, home: Home) -> None:
    """Add the server, in place of the one that we added before."""
    unregister(agent)
    variables = ["--env", f"BRAIN_INJECT_HOME={home.override}"] if home.override else []
    added = _claude(agent, "add", *_SERVER, *variables, "--", *SERVE)
    if added.returncode:
        cause = " ".join((added.stderr or added.stdout).split())
        raise UsageError(
            f"Claude Code did not register the MCP server ({cause}); see `claude mcp list`"
        )
    (agent.brain / _MARK).touch()


def unregister(agent: Agent) -> bool:
    """Remove the server if it is ours; say whether it was."""
    if not is_registered(agent):
        return False
    _claude(agent, "remove", *_SERVER)  # which fails if the user has removed it already
    (agent.brain / _MARK).unlink()
    return True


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
