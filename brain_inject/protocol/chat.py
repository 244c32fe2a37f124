"""Chat messages in the shapes of the OpenAI and Anthropic APIs, cut down to their text."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from brain_inject.errors import UsageError

Speaker = Literal["user", "assistant", "other"]

_SPEAKERS: dict[str, Speaker] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
}


@dataclass(frozen=True, slots=True)
class Message:
    """A text in the model's context. System prompts and tool results are `other`."""

    speaker: Speaker
    text: str


class RecallRequest(NamedTuple):
    """The request that `Bank.recall` sends."""

    messages: list[Message]
    deadline: float
    """When the caller stops waiting, in seconds since the epoch."""


def read_messages(messages: Iterable[object]) -> Iterator[Message]:
    """Extract the text of chat messages. Pictures, thinking and tool arguments are skipped."""
    for index, message in enumerate(messages):
        if not isinstance(message, Mapping) or not ({"role", "type"} & message.keys()):
            raise UsageError(f"message {index} must be a mapping with `role` and `content`")
        content = message.get("content") or message.get("output") or ""
        if not isinstance(content, str | list | tuple):
            raise UsageError(f"the content of message {index} must be a text or a list of parts")
        for result in _parts(content):
            if result.get("type") == "tool_result":
                yield Message("other", _text(result.get("content")))
        if text := _text(content):
            role = str(message.get("role") or message.get("type")).strip().lower()
            yield Message(_SPEAKERS.get(role, "other"), text)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content.encode(errors="replace").decode()
    text_parts = (p for p in _parts(content) if str(p.get("type", "text")).endswith("text"))
    return "\n\n".join(filter(None, (_text(part.get("text")) for part in text_parts)))


def _parts(content: object) -> list[Mapping[str, object]]:
    """Give content's parts as mappings. A part may also be a string or an SDK's object."""
    return [
        {"text": p} if isinstance(p, str) else p if isinstance(p, Mapping) else _fields(p)
        for p in (content if isinstance(content, list | tuple) else ())
    ]


def _fields(part: object) -> dict[str, object]:
    return {name: getattr(part, name, None) for name in ("type", "text")}
