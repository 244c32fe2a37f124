"""The `Runtime` protocol, and the types that a brain exchanges with a runtime."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Usage:
    """Model calls and their tokens."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        """The sum of the input and output tokens."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


@dataclass(frozen=True)
class ToolSpec:
    """The description of a tool that the model may call. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool. `arguments` may be JSON text, which the brain repairs."""

    name: str
    arguments: Mapping[str, Any] | str
    id: str = ""


@dataclass(frozen=True)
class ToolResult:
    """The result of a tool call, as JSON text."""

    call: ToolCall
    content: str


@dataclass(frozen=True)
class Response:
    """A model's reply. `raw` is for the runtime's own use, and comes back in later requests."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    truncated: bool = False
    raw: Any = field(default=None, repr=False)


Message = str | Response | ToolResult


@dataclass(frozen=True)
class Request:
    """One model call. A string among the messages is a user's turn.

    `purpose` names the prompt file and `slot` the setting that chose the model. With `schema`, the
    answer's text should be JSON that fits it. A runtime that can stream passes each piece of
    text to `on_text`, when that is set. `brief` and `data` are for a runtime that words its own
    prompts: they are the neuron's part of `system`, and what the first message was made from.
    """

    model: Any
    slot: str
    purpose: str
    system: str
    messages: tuple[Message, ...]
    schema: dict[str, Any] | None = None
    tools: tuple[ToolSpec, ...] = ()
    on_text: Callable[[str], None] | None = None
    brief: str = ""
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)


class Runtime(Protocol):
    """The protocol for an object that makes a brain's model calls."""

    async def call(self, request: Request) -> Response:
        """Return whatever the model said, fitting or not, and raise only for system errors.

        A runtime without tool calling raises `ToolsUnsupportedError` when tools are offered.
        """
