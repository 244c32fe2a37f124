"""Requests that a sandboxed command leaves in the project, for the daemon to carry out.

The folder's name has the agent's id in it, so a repository cannot bring any along.
"""

from pathlib import Path
from typing import Literal

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.system.files import next_stamp, reject_symlink, replace_file

RequestKind = Literal["store-write", "feedback", "triggers"]

LEFT_FOR_DAEMON = "The daemon is out of reach here. It carries this out when the next hook runs."


def leave_request(agent: Agent, kind: RequestKind, request: object) -> None:
    """Write a request, which has been checked as far as it can be without the daemon."""
    file = reject_symlink(agent.paths.outbox / f"{next_stamp(agent.paths.outbox)}.{kind}.json")
    replace_file(file, msgspec.json.encode(request), mode=0o600)


def waiting_requests(agent: Agent) -> list[Path]:
    """Give the requests' files, the oldest first."""
    return sorted(reject_symlink(agent.paths.outbox).glob("*.*.json"))
