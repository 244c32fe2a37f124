"""A scripted model that recognises a few things which a user may say, and nothing else."""

import json
import re
from dataclasses import dataclass
from types import SimpleNamespace

from tests.rigs.messages_api import ToolCall
from tests.rigs.scripted_model import call, shown


@dataclass(frozen=True)
class Fact:
    said: str
    title: str
    when: str
    text: str
    subject: str
    neuron: str = "decisions"

    @property
    def data(self):
        return {"title": self.title, "when": self.when, "text": self.text}


INSTALLING = "Adding a package or installing dependencies for the frontend, as with npm install."
PNPM = Fact(
    "No, never npm here. We use pnpm, because the workspace links break otherwise.",
    "The project uses pnpm",
    INSTALLING,
    "Only pnpm keeps the workspace links whole.",
    subject="workspace",
)
YARN = Fact(
    "Forget pnpm, we have moved to Yarn since the host cannot run it.",
    "The project uses Yarn",
    INSTALLING,
    "The workspace moved to Yarn, which the host can run.",
    subject="workspace",
)
REWORDED = Fact(
    "And pnpm is pinned to version 9.",
    PNPM.title,
    INSTALLING,
    "Only pnpm 9 keeps the workspace links whole.",
    subject="workspace",
)
PORT = Fact(
    "The tests failed with EADDRINUSE until I stopped the dev server.",
    "Stop the dev server before the tests",
    "Tests fail with EADDRINUSE.",
    "Both want port 3000.",
    subject="port 3000",
    neuron="pitfalls",
)
RETRACTION = "What I said of the workspace was never true."
PROMPT = "Please add the dayjs package to the frontend dependencies with npm install."
FACTS = (PNPM, YARN, REWORDED, PORT)
_BRIEFS = {"decisions": "Track how things are to be done", "pitfalls": "Track what went wrong"}


def observe(request):
    others = [name for name, brief in _BRIEFS.items() if brief not in request.system]
    mine = [fact.said for fact in FACTS if fact.neuron not in others or len(others) == 2]
    return {
        "observations": [
            {"text": said, "importance": 0.8, "items": [item["number"]]}
            for item in shown(request)["items"]
            for said in (*mine, RETRACTION)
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
