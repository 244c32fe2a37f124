"""A loopback stand-in for the models of Codex, Gemini CLI and Letta Code.

It speaks as much of the Responses, Gemini and Chat Completions APIs as those three need.
"""

import json
import uuid
from collections import deque

from tests.rigs.loopback import Handler, StandIn, text_of
from tests.rigs.messages_api import ToolCall


class ModelApis(StandIn):
    """Serves inside a `with` block.

    A request that offers tools is recorded, and takes the next scripted reply: a text, or a text
    and a `ToolCall`. Any other is a side call, such as for a summary, and gets `otherwise`.
    """

    def __init__(self):
        self.conversations = []
        """For each recorded request, its messages as pairs of role and text."""
        self.otherwise = "Done."
        self.tokens_used = 10
        """What each reply says of the context's size. A large number brings on a compaction."""
        self.script = deque()
        self.subagents = {}
        """A script for each subagent, by its task."""
        super().__init__(_Handler)

    def answer(self, body):
        reply = self.otherwise
        messages = body.get("input") or body.get("contents") or body["messages"]
        if body.get("tools") or any(message.get("tools") for message in messages):
            self.conversations.append(said := [(m.get("role"), _text(m)) for m in messages])
            prompts = "\n".join(text for role, text in said if role == "user")
            script = next((s for task, s in self.subagents.items() if task in prompts), self.script)
            reply = script.popleft() if script else reply
        return (reply, None) if isinstance(reply, str) else reply


def _text(message):
    """Give a message's text, with that of the tools' results in it."""
    answers = [part.get("functionResponse", {}) for part in message.get("parts", ())]
    results = [str(text) for each in answers for text in each.get("response", {}).values()]
    return "\n".join(filter(None, [text_of(message), text_of(message.get("output", "")), *results]))


class _Handler(Handler):
    def do_GET(self):
        self.reply(json.dumps({"object": "list", "data": [{"id": "stand-in"}], "models": []}))

    def do_POST(self):
        route, body = self.route_and_body()
        api = self.server.api
        if route.endswith(":countTokens"):
            return self.reply(json.dumps({"totalTokens": 10}))
        speak = next((how for end, how in _ROUTES.items() if route.endswith(end)), None)
        if speak is None:
            return self.send_error(404)
        events = list(speak(*api.answer(body), api.tokens_used))
        if route.endswith(":generateContent"):
            return self.reply(json.dumps(events[0]))
        return self.reply(
            "".join(f"data: {json.dumps(e)}\n\n" for e in events), "text/event-stream"
        )


def _responses(text, call: ToolCall | None, tokens):
    name = uuid.uuid4().hex
    content = [{"type": "output_text", "text": text}]
    items = [{"type": "message", "role": "assistant", "id": f"msg_{name}", "content": content}]
    if call:
        namespace, _, tool = call.name.rpartition(".")
        function = {
            "name": tool,
            "namespace": namespace or None,
            "arguments": json.dumps(call.input),
        }
        items.append({"type": "function_call", "call_id": f"call_{name}", **function})
    yield {"type": "response.created", "response": {"id": name}}
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _gemini(text, call: ToolCall | None, tokens):
    calls = [{"functionCall": {"name": call.name, "args": call.input}}] if call else []
    content = {"role": "model", "parts": [{"text": text}, *calls]}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


def _chat(text, call: ToolCall | None, tokens):
    name, delta = uuid.uuid4().hex, {"role": "assistant", "content": text}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.input)}
        delta["tool_calls"] = [{"index": 0, "id": name, "type": "function", "function": function}]
    yield {"id": name, "choices": [{"index": 0, "delta": delta}]}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    yield {"id": name, "choices": [ending], "usage": usage}


_ROUTES = {"/responses": _responses, "enerateContent": _gemini, "/chat/completions": _chat}
