"""A runtime for the synthesis brain that records its requests and replies from a script."""

import asyncio
import inspect
import json
import re
from collections import defaultdict, deque

from brain_inject.synthesis import Response, ToolCall, ToolResult


class ScriptedModel:
    """Each purpose takes its next scripted reply, or else its entry in `usual`.

    A reply is a text, a dictionary to send as JSON, a list of `ToolCall`, a `Response`, an
    exception to raise, or a function, plain or async, from the request to one of those.
    Each reply costs 10 input and 5 output tokens.
    """

    def __init__(self):
        self.requests = []
        self.usual = dict(USUAL)
        self.most_at_once = 0
        self._running = 0
        self._script = defaultdict(deque)

    def script(self, purpose, *replies):
        self._script[purpose].extend(replies)

    def asked(self, purpose):
        return [request for request in self.requests if request.purpose == purpose]

    @property
    def purposes(self):
        return [request.purpose for request in self.requests]

    async def call(self, request):
        self.requests.append(request)
        queue = self._script[request.purpose]
        reply = queue.popleft() if queue else self.usual[request.purpose]
        self._running += 1
        self.most_at_once = max(self.most_at_once, self._running)
        try:
            for _ in range(10):  # lets calls that were started together overlap
                await asyncio.sleep(0)
            reply = reply(request) if callable(reply) else reply
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self._running -= 1
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, Response):
            return reply
        if isinstance(reply, list):
            return Response("", tuple(reply), 10, 5)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        for start in range(0, len(text) if request.on_text else 0, 7):
            request.on_text(text[start : start + 7])
        return Response(text, (), 10, 5)


class Hang:
    """A reply that waits for `release`. `reached` is set once it has been asked for."""

    def __init__(self, then=None):
        self.reached, self.release, self._then = asyncio.Event(), asyncio.Event(), then

    async def __call__(self, request):
        self.reached.set()
        await self.release.wait()
        return self._then(request) if callable(self._then) else self._then


def call(name, /, **arguments):
    return ToolCall(name, arguments)


def shown(request):
    """The data in a request's first message, by tag."""
    found = re.findall(r"^<(\w+)>\n(.*?)\n</\1>$", request.messages[0], re.DOTALL | re.MULTILINE)
    return {tag: json.loads(text) for tag, text in found}


def tool_results(request):
    return [json.loads(m.content) for m in request.messages if isinstance(m, ToolResult)]


def design(name, **more):
    return {"name": name, "instructions": f"Track {name.lower()}.", **more}


def _brief_understand(request):
    fields = [{"name": "name", "type": "string", "required": True}]
    return {"brief": "Keep it tidy."} | ({"fields": fields} if "$defs" in request.schema else {})


def _observe(request):
    return {
        "observations": [
            {"text": str(item["data"]), "importance": 0.8, "items": [item["number"]]}
            for item in shown(request)["items"]
        ]
    }


def _understand_text(request):
    return {
        "edits": [
            {"relation": "new", "text": o["text"], "observations": [o["number"]]}
            for o in shown(request)["observations"]
        ]
    }


def _understand_list(request):
    additions = [
        call("add_item", data={"name": o["text"]}, observations=[o["number"]])
        for o in shown(request)["observations"]
    ]
    return [*additions, call("done", summary="Added.")]


def _query(request):
    data = shown(request)
    known = [str(text) for piece in data["knowledge"] for text in piece["data"].values()]
    return {
        "insight": " ".join(known + data.get("recent_notes", [])),
        "relevance": 0.9,
        "confidence": 0.7,
        "item_ids": [piece["id"] for piece in data["knowledge"]],
    }


# A model that finds everything relevant and keeps it word for word.
USUAL = {
    "decompose": {"neurons": [design("Tea"), design("Bikes")]},
    "brief_observer": {"brief": "Look closely."},
    "brief_understand": _brief_understand,
    "observe": _observe,
    "understand_text": _understand_text,
    "understand_list": _understand_list,
    "compress": "In short.",
    "query": _query,
    "select": lambda request: {"neuron_ids": [n["id"] for n in shown(request)["neurons"]]},
    "answer": "The whole answer.",
    "adjust": {"instructions": "Track it closely."},
    "create": design("Birds"),
    "merge": design("Both"),
    "split": {"neurons": [design("First"), design("Second")]},
    "evaluate": [call("decide", reasoning="All is well.", decisions=[])],
}
