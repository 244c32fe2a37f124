"""Chat messages in the shapes of the OpenAI and Anthropic APIs, cut down to what recall reads."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from brain_inject.errors import UsageError

Speaker = Literal["user", "assistant", "other"]

_SPEAKERS: dict[str, Speaker] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
}
_FAILED = ("error", "failed")


class Message(msgspec.Struct, frozen=True, tag=True):
    """A text in the model's context. A system prompt is `other`."""

    speaker: Speaker
    text: str


class ToolRequest(msgspec.Struct, frozen=True, tag=True):
    """The model's request to run a tool."""

    id: str
    tool: str
    arguments: str
    """JSON, or free text for a tool that takes it."""
    of_harness: bool = False
    """Whether the tool is a known harness's. What any other does has to be guessed."""


class ToolAnswer(msgspec.Struct, frozen=True, tag=True):
    """The answer to the request with the same `id`."""

    id: str
    text: str
    failed: bool = False
    refused: bool = False
    """Whether the harness has recorded that the person refused the call."""


ToolEvent = ToolRequest | ToolAnswer
ChatItem = Message | ToolEvent


class RecallRequest(NamedTuple):
    """The request that `Bank.recall` sends."""

    messages: list[ChatItem]
    deadline: float
    """When the caller stops waiting, in seconds since the epoch."""


def read_messages(messages: Iterable[object]) -> Iterator[ChatItem]:
    """Extract the texts, tool calls and results of chat messages. Skip pictures and thinking."""
    for index, each in enumerate(messages):
        message = _fields(each)
        if not {"role", "type"} & message.keys():
            raise UsageError(f"message {index} must be a mapping with `role` and `content`")
        role = str(message.get("role") or message.get("type")).strip().lower()
        content = message.get("content") or message.get("output") or ""
        if role in ("tool", "function") or role.endswith("_call_output"):
            yield _result(message, content)
            continue
        if not isinstance(content, str | list | tuple):
            raise UsageError(f"the content of message {index} must be a text or a list of parts")
        parts = _parts(content)
        yield from (_result(p, p.get("content")) for p in parts if p.get("type") == "tool_result")
        if text := _text(content):
            yield Message(_SPEAKERS.get(role, "other"), text)
        calls = [part for part in parts if part.get("type") == "tool_use"]
        calls += _parts(message.get("tool_calls") or [message.get("function_call")])
        yield from map(_request, [message] if role.endswith("_call") else filter(None, calls))


def _request(call: Mapping[str, Any]) -> ToolRequest:
    """Read a call. A tool that is built into the Responses API has a type, and no name."""
    body = _fields(call.get("function") or call.get("custom")) or call
    tool = body.get("name") or str(call.get("type")).removesuffix("_call")
    arguments = _first_of(body, "arguments", "input", "args", "action", "operation")
    call_id = _first_of(call, "call_id", "id", "name")
    return ToolRequest(_as_text(call_id), _as_text(tool), _as_text(arguments))


def _result(result: Mapping[str, Any], content: object) -> ToolAnswer:
    parts = _parts(content)
    exit_codes = [_fields(part.get("outcome")).get("exit_code") for part in parts]
    streams = [part.get(name) for part in parts for name in ("stdout", "stderr")]
    text = _text(content) or "\n".join(filter(None, map(_text, streams)))
    if not text and not any("type" in part for part in parts):
        text = _as_text(content)  # the tool's own value, which the program has yet to encode
    call_id = _first_of(result, "tool_use_id", "tool_call_id", "call_id", "name", "id")
    failed = result.get("is_error") or result.get("status") in _FAILED or any(exit_codes)
    return ToolAnswer(_as_text(call_id), text, bool(failed))


def _first_of(fields: Mapping[str, Any], *names: str) -> object:
    return next(filter(None, map(fields.get, names)), None)


def _as_text(value: object) -> str:
    """Give a text as it is, and any other value as JSON."""
    if not value or isinstance(value, str):
        return _text(value)
    try:
        return _text(json.dumps(value, ensure_ascii=False, skipkeys=True, default=_encodable))
    except (ValueError, RecursionError):  # it contains itself
        return ""


def _encodable(value: object) -> object:
    return dict(_fields(value)) or str(value)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content.encode(errors="replace").decode()
    text_parts = (p for p in _parts(content) if str(p.get("type", "text")).endswith("text"))
    return "\n\n".join(filter(None, (_text(part.get("text")) for part in text_parts)))


def _parts(content: object) -> list[Mapping[str, Any]]:
    """Give content's parts as mappings. A part may also be a string or an SDK's object."""
    listed = content if isinstance(content, list | tuple) else ()
    return [{"text": part} if isinstance(part, str) else _fields(part) for part in listed]


def _fields(value: object) -> Mapping[str, Any]:
    """Give a mapping as it is, and the attributes of an SDK's object as one."""
    if isinstance(value, Mapping):
        return value
    declared = {name: getattr(value, name) for name in ("type", "text") if hasattr(value, name)}
    return getattr(value, "__dict__", {}) | declared
