"""Tool calling for a runtime that has only structured output."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._prompts import load_prompt, tagged_json
from brain_inject.synthesis._repair import repair
from brain_inject.synthesis._runtime import (
    Message,
    Request,
    Response,
    Runtime,
    ToolCall,
    ToolResult,
    ToolSpec,
)


class _EmulatedToolCall(BaseModel):
    name: str
    arguments: dict[str, Any] = {}


class _EmulatedTurn(BaseModel):
    tool_calls: list[_EmulatedToolCall] = []
    text: str = ""


class EmulatedTools:
    """A wrapper that adds tool calling to a runtime that has only structured output.

    The wrapped runtime gets each request as one message, with a schema in place of any tools.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def call(self, request: Request) -> Response:
        """Pass the request on, and read tool calls out of the answer."""
        request = replace(request, messages=("\n\n".join(map(_message_as_text, request.messages)),))
        if not request.tools:
            return await self._runtime.call(request)
        tool_list = [{"name": tool.name, "description": tool.description} for tool in request.tools]
        response = await self._runtime.call(
            replace(
                request,
                system="\n\n".join(
                    [request.system, load_prompt("emulate_tools"), tagged_json(tools=tool_list)]
                ),
                schema=_turn_schema(request.tools),
                tools=(),
                on_text=None,
            )
        )
        try:
            turn = repair(response.text, _EmulatedTurn)
        except ValidationError:
            return response
        if not turn.model_fields_set:  # prose that quotes some other JSON
            return response
        calls = tuple(ToolCall(call.name, call.arguments, new_id()) for call in turn.tool_calls)
        return replace(response, text=turn.text, tool_calls=calls)


def _message_as_text(message: Message) -> str:
    if isinstance(message, str):
        return message
    if isinstance(message, ToolResult):
        return f'<tool_result call="{message.call.id}">\n{message.content}\n</tool_result>'
    return tagged_json(your_turn={"text": message.text, "tool_calls": message.tool_calls})


def _object_schema(**properties: object) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _turn_schema(tools: tuple[ToolSpec, ...]) -> dict[str, Any]:
    calls, definitions = [], {}
    for tool in tools:
        arguments = dict(tool.parameters)
        definitions.update(arguments.pop("$defs", {}))
        calls.append(
            _object_schema(name={"type": "string", "enum": [tool.name]}, arguments=arguments)
        )
    schema = _object_schema(
        tool_calls={"type": "array", "items": {"anyOf": calls}}, text={"type": "string"}
    )
    return schema | ({"$defs": definitions} if definitions else {})
