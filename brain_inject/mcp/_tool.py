"""A tool is a plain function of the project and the agent's arguments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from brain_inject._agent import Agent
from brain_inject.daemon._client import Client
from brain_inject.errors import BrainInjectError


@dataclass(frozen=True, slots=True)
class Project:
    """The one bank that a server speaks for. No tool's argument chooses it."""

    agent: Agent
    client: Client


@dataclass(frozen=True, slots=True)
class Tool:
    """`run` takes a `Project` first. The agent sees its name, docstring and other parameters."""

    run: Callable[..., str]
    effect: Literal["reads", "adds", "changes"]

    def add_to(self, server: MCPServer, project: Project) -> None:
        """Offer the tool. What the agent can mend comes back to it as one line."""

        @wraps(self.run)
        def call(**arguments: object) -> str:
            try:
                return self.run(project, **arguments)
            except (BrainInjectError, OSError) as error:
                raise ToolError(str(error)) from None

        signature = inspect.signature(self.run)
        _, *parameters = signature.parameters.values()
        call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        hints = ToolAnnotations(
            read_only_hint=self.effect == "reads",
            destructive_hint=self.effect == "changes",
            open_world_hint=False,
        )
        server.add_tool(
            call, description=inspect.getdoc(self.run), annotations=hints, structured_output=False
        )
