"""The scripted model, behind the Chat Completions API."""

import json
from types import SimpleNamespace

from tests.learning import known_facts
from tests.rigs.loopback import Handler, StandIn


class LocalModel(StandIn):
    def __init__(self):
        super().__init__(_Handler)
        self.asked = []


class _Handler(Handler):
    def do_POST(self):
        _, body = self.route_and_body()
        self.server.api.asked.append(body)
        system, message = (each["content"] for each in body["messages"])
        answer = known_facts.structure_for(SimpleNamespace(system=system, messages=[message]))
        said = {"role": "assistant", "content": json.dumps(answer)}
        choice = {"index": 0, "message": said, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]}
        self.reply(json.dumps(reply | {"choices": [choice]}))
