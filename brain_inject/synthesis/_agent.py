"""The tool-calling loop: call the model, run the tools that it asks for, and repeat."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, ValidationError, create_model

from brain_inject.synthesis._errors import ModelOutputError, ToolsUnsupportedError, UsageError
from brain_inject.synthesis._llm import LLMClient, gather_all, text_callback
from brain_inject.synthesis._prompts import as_json
from brain_inject.synthesis._repair import repair
from brain_inject.synthesis._runtime import Message, Request, ToolCall, ToolResult, ToolSpec
from brain_inject.synthesis._settings import describe_errors
from brain_inject.synthesis._stream import Sink, StreamPart

MAX_STEPS = 12


@dataclass(frozen=True)
class AgentTool:
    """A function that the model may call.

    If it raises `UsageError`, the model is shown the message and can try again.
    """

    spec: ToolSpec
    arguments_type: type[BaseModel]
    run: Callable[..., Any]


def make_tool(function: Callable[..., Any]) -> AgentTool:
    """Make a tool from a function. The model reads its name, docstring and signature."""
    fields: dict[str, Any] = {
        name: (p.annotation, ... if p.default is p.empty else p.default)
        for name, p in inspect.signature(function).parameters.items()
    }
    arguments_type = create_model(function.__name__, **fields)
    spec = ToolSpec(
        function.__name__, inspect.getdoc(function) or "", arguments_type.model_json_schema()
    )
    return AgentTool(spec, arguments_type, function)


async def run_agent(
    llm: LLMClient,
    request: Request,
    tools: Sequence[AgentTool],
    *,
    finish: str | None = None,
    sink: Sink | None = None,
) -> str:
    """Run the tool-calling loop, and return the model's last text.

    The loop ends when the `finish` tool succeeds or, without one, when the model answers in prose.
    """
    request = replace(request, tools=tuple(t.spec for t in tools))
    final_step = f"call `{finish}`" if finish else "write your answer"
    messages: list[Message] = list(request.messages)
    used_tools = False
    for step in range(1, MAX_STEPS + 1):
        if step == MAX_STEPS:
            messages.append(f"This is your last turn: {final_step} now.")
        # Prose before any tool call rests on nothing, so it is neither streamed nor accepted.
        on_text = text_callback(sink) if used_tools else None
        response = await llm.call(replace(request, messages=tuple(messages)), on_text)
        messages.append(response)
        if calls := response.tool_calls:
            used_tools = True
            outcomes = await gather_all(_call_tool(tools, call, sink) for call in calls)
            messages += [result for result, _ in outcomes]
            if any(call.name == finish for call in calls) and all(ok for _, ok in outcomes):
                return response.text
        elif used_tools and not finish and response.text.strip():
            return response.text.strip()
        elif not used_tools and step > 1:
            raise ToolsUnsupportedError(request.purpose)
        else:
            messages.append(f"Use the tools as needed, then {final_step}.")
    raise ModelOutputError(f"The model did not finish {request.purpose!r} in {MAX_STEPS} turns.")


async def _call_tool(
    tools: Sequence[AgentTool], call: ToolCall, sink: Sink | None
) -> tuple[ToolResult, bool]:
    if sink:
        sink(StreamPart("tool-call", tool_call=call))
    try:
        value, ok = await _validate_and_run(tools, call), True
    except UsageError as error:
        value, ok = {"error": str(error)}, False
    result = ToolResult(call, as_json(value))
    if sink:
        sink(StreamPart("tool-result", result.content, call))
    return result, ok


async def _validate_and_run(tools: Sequence[AgentTool], call: ToolCall) -> object:
    tool = next((t for t in tools if t.spec.name == call.name), None)
    if tool is None:
        raise UsageError(f"There is no tool named {call.name!r}.")
    text = call.arguments if isinstance(call.arguments, str) else as_json(dict(call.arguments))
    try:
        arguments = repair(text or "{}", tool.arguments_type)
    except ValidationError as error:
        raise UsageError(describe_errors(error)) from None
    value = tool.run(**dict(arguments))
    return await value if inspect.isawaitable(value) else value
