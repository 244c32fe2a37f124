"""Turn a plain function of the project and the agent's arguments into an MCP tool."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Literal

from mcp.server.mcpserver import tools
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import create_model

from brain_inject.bank.agent import Agent
from brain_inject.errors import BrainInjectError, UsageError
from brain_inject.protocol.client import Client

PAGE_CHARS = 20_000


@dataclass(frozen=True, slots=True)
class Project:
    """The one bank that a server serves. No tool's argument chooses it."""

    agent: Agent
    client: Client


@dataclass(frozen=True, slots=True)
class McpTool:
    """A function that is offered as a tool.

    `run` takes a `Project` first. The agent sees its name, docstring and other parameters.
    """

    run: Callable[..., str]
    effect: Literal["reads", "adds", "changes"]

    def bound_to(self, project: Project) -> tools.Tool:
        """Build the SDK's tool for a project. An error that the agent can fix is one line."""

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
        tool = tools.Tool.from_function(
            call, description=inspect.getdoc(self.run), annotations=hints, structured_output=False
        )
        # The SDK drops an argument that it does not know, and with it a misspelt condition.
        lenient = tool.fn_metadata.arg_model
        strict = create_model(lenient.__name__, __base__=lenient, __config__={"extra": "forbid"})
        tool.fn_metadata.arg_model = strict
        tool.parameters["additionalProperties"] = False
        return tool


def page_of(text: str, offset: int, name: str) -> str:
    """Return one page of a long text, with the offset of the next page if there is one."""
    if offset and offset >= len(text):
        raise UsageError(f"{name} ends at offset {len(text)}")
    end = offset + PAGE_CHARS
    return text[offset:end] + (f"\n\n[There is more: pass offset={end}.]" if text[end:] else "")
