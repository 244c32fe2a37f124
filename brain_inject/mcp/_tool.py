"""Turn a plain function of the project and the agent's arguments into an MCP tool."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal

from mcp.server.mcpserver import tools
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.utilities.func_metadata import ArgModelBase
from mcp.types import ToolAnnotations
from pydantic import create_model, model_validator

from brain_inject.bank.agent import Agent
from brain_inject.errors import BrainInjectError, UsageError
from brain_inject.protocol.client import Client

PAGE_CHARS = 20_000
_FROM_HARNESS = re.compile(
    r"_.*|wait_?for_?previous.*|request_heartbeat|inner_thoughts|explanation"
    r"|tool_?(?:action|summary|call_?id)",
    re.IGNORECASE,
)
"""What Gemini CLI, Letta and others add to the arguments of every tool."""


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
        tool.fn_metadata.arg_model = _checked(tool.fn_metadata.arg_model)
        tool.parameters["additionalProperties"] = False
        return tool


def _checked(lenient: type[ArgModelBase]) -> type[ArgModelBase]:
    """Refuse an unknown argument, which the SDK would drop, and with it a misspelt condition.

    Harnesses add arguments of their own, and models write null or "" for an option left out.
    """
    fields = lenient.model_fields

    def counts(name: str, value: object) -> bool:
        if name in fields:
            return value not in (None, "") or fields[name].is_required()
        return value not in (None, "") and not _FROM_HARNESS.fullmatch(name)

    def without_blanks(arguments: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in arguments.items() if counts(name, value)}

    validators: Any = {"_without_blanks": model_validator(mode="before")(without_blanks)}
    return create_model(
        lenient.__name__,
        __base__=lenient,
        __config__={"extra": "forbid"},
        __validators__=validators,
    )


def page_of(text: str, offset: int, name: str) -> str:
    """Return one page of a long text, with the offset of the next page if there is one."""
    if offset and offset >= len(text):
        raise UsageError(f"{name} ends at offset {len(text)}")
    end = offset + PAGE_CHARS
    return text[offset:end] + (f"\n\n[There is more: pass offset={end}.]" if text[end:] else "")
