"""A loopback stand-in for the Messages API, which records requests and replies from a script."""

import json
import uuid
from collections import deque
from dataclasses import dataclass, field

from tests.rigs.loopback import Handler, StandIn, text_of


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """What reached the model."""

    body: dict

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def text(self):
        """All the text of the conversation, tool results included, but not the system prompt."""
        return text_of(self.body["messages"])

    @property
    def latest(self):
        """The text that was added since the model last spoke."""
        messages = self.body["messages"]
        spoken = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        return text_of(messages[max(spoken, default=-1) + 1 :])


class MessagesApi(StandIn):
    """Serves inside a `with` block.

    Each request that offers tools takes the next scripted reply. One without tools is a side
    call, such as for a title or a summary. It, and any request past the script, gets `otherwise`.
    A reply is a text, a `ToolCall`, a list of those, or a function from the `Request` to one.
    """

    def __init__(self):
        self.requests = []
        self.otherwise = "Done."
        self.credentials = []
        """The headers with which each request has said who pays."""
        self.refusal = ""
        """If it is set, every request is turned down with this message."""
        self._script = deque()
        super().__init__(_Handler)

    def script(self, *replies):
        self._script.extend(replies)

    def answer(self, request):
        self.requests.append(request)
        reply = self._script.popleft() if request.tools and self._script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        blocks = [_block(part) for part in (reply if isinstance(reply, list) else [reply])]
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": blocks,
            "stop_reason": "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 10, "output_tokens": 10},
        }


class _Handler(Handler):
    def do_HEAD(self):
        self.reply("")

    def do_POST(self):
        route, body = self.route_and_body()
        api, names = self.server.api, ("x-api-key", "authorization")
        api.credentials.append({name: self.headers[name] for name in names if self.headers[name]})
        if api.refusal:
            error = {"type": "invalid_request_error", "message": api.refusal}
            self.reply(json.dumps({"type": "error", "error": error}), status=400)
        elif route == "/v1/messages/count_tokens":
            self.reply(json.dumps({"input_tokens": 10}))
        elif route != "/v1/messages":
            self.send_error(404)
        elif body.get("stream"):
            events = _events(self.server.api.answer(Request(body)))
            stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            self.reply(stream, "text/event-stream")
        else:
            self.reply(json.dumps(self.server.api.answer(Request(body))))


def _block(part):
    if isinstance(part, str):
        return {"type": "text", "text": part}
    call = f"toolu_{uuid.uuid4().hex}"
    return {"type": "tool_use", "id": call, "name": part.name, "input": part.input}


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
