"""A scripted model that recognises a few things which a user may say, and nothing else."""

import json
import re
from dataclasses import dataclass, field
from types import SimpleNamespace

from tests.rigs.messages_api import ToolCall
from tests.rigs.scripted_model import call, shown


@dataclass(frozen=True)
class Fact:
    said: str
    title: str
    text: str
    subject: str
    neuron: str = "decisions"
    triggers: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)

    @property
    def data(self):
        return {"title": self.title, "text": self.text, "triggers": self.triggers, **self.more}


INSTALLING = {
    "kind": "rule",
    "when": ["add a package to the frontend dependencies"],
    "commands": ["npm install"],
}
PNPM = Fact(
    "No, never npm here. We use pnpm, because the workspace links break otherwise.",
    "The project uses pnpm",
    "Frontend packages are added with pnpm, not npm install, which breaks the workspace links.",
    subject="workspace",
    triggers=INSTALLING,
)
YARN = Fact(
    "Forget pnpm, we have moved to Yarn since the host cannot run it.",
    "The project uses Yarn",
    "Frontend packages are added with Yarn, not npm install, since the workspace has moved.",
    subject="workspace",
    triggers=INSTALLING,
)
REWORDED = Fact(
    "And pnpm is pinned to version 9.",
    PNPM.title,
    "Frontend packages are added with pnpm 9, not npm install, which breaks the workspace links.",
    subject="workspace",
    triggers=INSTALLING,
)
PORT = Fact(
    "The tests failed with EADDRINUSE until I stopped the dev server.",
    "Stop the dev server before the tests",
    "Both want port 3000.",
    subject="port 3000",
    neuron="pitfalls",
    triggers={"kind": "pitfall", "errors": ["EADDRINUSE"]},
)
RETRACTION = "What I said of the workspace was never true."
PROMPT = "Please add the dayjs package to the frontend dependencies with npm install."
FACTS = (PNPM, YARN, REWORDED, PORT)


def observe(request):
    neurons = {fact.said: fact.neuron for fact in FACTS} | {RETRACTION: PNPM.neuron}
    return {
        "observations": [
            {"text": said, "importance": 0.8, "items": [item["number"]], "neuron": neuron}
            for item in shown(request)["items"]
            for said, neuron in neurons.items()
            if said in item["data"].get("user", "") + item["data"].get("document", "")
        ]
    }


def understand(request):
    data, calls = shown(request), []

    def about(subject):
        return next((item for item in data["items"] if subject in item["data"]["text"]), None)

    for observation in data["observations"]:
        cited = {"observations": [observation["number"]]}
        fact = next((fact for fact in FACTS if fact.said == observation["text"]), None)
        item = about((fact or PNPM).subject)
        if not fact:
            calls += [call("remove_item", item_id=item["id"])] if item else []
        elif not item:
            calls.append(call("add_item", data=fact.data, **cited))
        else:
            signal = "" if item["data"]["title"] == fact.title else "contradicted"
            calls.append(
                call("update_item", item_id=item["id"], data=fact.data, signal=signal, **cited)
            )
    return [*calls, call("done", summary="Done.")]


def structure_for(request):
    """Give the same answers to a runtime whose tools are emulated."""
    if "You are the observer" in request.system:
        return observe(request)
    if "You keep one neuron's list" in request.system:
        calls = [{"name": c.name, "arguments": c.arguments} for c in understand(request)]
        return {"tool_calls": calls, "text": ""}
    if "question" in shown(request):
        return {"insight": "Packages.", "relevance": 1, "confidence": 1}
    return {"edits": []}


def behind_claude_code(request):
    """Give them as a `MessagesApi` reply."""
    spoke = any(message["role"] == "assistant" for message in request.body["messages"])
    if "StructuredOutput" not in request.tools or spoke:
        return "Done."
    ours = re.sub("</?system-reminder>", "", request.text)
    asked = SimpleNamespace(system=json.dumps(request.body["system"]), messages=[ours])
    return ToolCall("StructuredOutput", structure_for(asked))
