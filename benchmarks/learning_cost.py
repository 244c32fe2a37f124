"""Count the calls and tokens that `learn` spends, with a scripted model.

    python -m benchmarks.learning_cost DATA [--program PATH]

A token is four characters of a request, its schema included, or of an answer.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from benchmarks._relay import Answerer, ModelRequest
from benchmarks.learning import project_with_model, rows_of, write_transcript

TURNS = 85
_SHORT_CONVERSATION = [
    ("Add dayjs to the frontend.", "I ran npm install dayjs, and it is in package.json now."),
    ("No, never npm here. We use pnpm, or the workspace links break.", "Redone with pnpm add."),
    ("Run the tests.", "They failed with EADDRINUSE until I stopped the dev server on port 3000."),
]
_FINDINGS = {
    "decisions": "2026-03-14, the user, while adding dayjs: never npm install here. The project"
    " uses pnpm, because npm breaks the workspace links.",
    "pitfalls": "2026-03-14, the agent, while running the tests: they failed with EADDRINUSE until"
    " the dev server on port 3000 was stopped.",
}
_TRIGGERS = {
    "kind": "rule",
    "when": ["add lodash", "install the dependencies", "add a package to the frontend"],
    "commands": ["npm install", "npm i", "npm ci"],
    "paths": ["package-lock.json"],
    "errors": [],
}


def one_lesson_for_each_neuron(request: ModelRequest) -> str:
    """Answer the prompts of this release, or of an earlier one that is measured beside it."""
    schema = json.dumps(request.schema)
    if "You are the observer" in request.system:
        briefs = {"decisions": "Track how things", "pitfalls": "Track what went wrong"}
        observations = [
            {"text": _FINDINGS[name], "importance": 0.8, "items": [2], "neuron": name}
            for name, brief in briefs.items()
            if brief in request.system
        ]
        return json.dumps({"observations": observations})
    text = _FINDINGS["decisions"]
    if "add_item" in schema:
        says_when = {"triggers": _TRIGGERS} if "triggers" in schema else {"when": text}
        lesson = {"title": "The project uses pnpm, never npm", "text": text, **says_when}
        calls = [
            {"name": "add_item", "arguments": {"data": lesson, "observations": [1]}},
            {"name": "done", "arguments": {"summary": "Added one lesson."}},
        ]
        return json.dumps({"tool_calls": calls, "text": ""})
    edits = [{"relation": "new", "text": text}]
    return json.dumps(
        {"edits": edits}
        if "edits" in schema
        else {"insight": text, "relevance": 1, "confidence": 1}
    )


def cost(program: Path, conversations: list[dict], answer: Answerer, runs: int = 1) -> str:
    """Give the calls and tokens of each run, as `learn` prints them. Each has new conversations."""
    spent = []
    with (
        tempfile.TemporaryDirectory() as folder,
        project_with_model(program, Path(folder).resolve(), {}, answer) as project,
    ):
        for run in range(runs):
            for conversation in conversations:
                write_transcript(project, conversation | {"id": f"{conversation['id']}-{run}"})
            spent += re.findall(r"\((.* tokens)\)", project.run("learn"))
    return "; then ".join(spent)


def first_turns(conversations: list[dict]) -> list[dict]:
    """Keep the first `TURNS` turns of some conversations."""
    kept, left = [], TURNS
    for each in conversations:
        kept += [each | {"turns": each["turns"][:left]}] if left > 0 else []
        left -= len(each["turns"])
    return kept


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--program", type=Path, default=Path(sys.executable).with_name("brain-inject")
    )
    asked = parser.parse_args()
    turns = [{"user": user, "assistant": agent, "tools": []} for user, agent in _SHORT_CONVERSATION]
    short = [{"id": "short", "date": "2026-03-14T11:00:00", "turns": turns}]
    print(
        "Three turns, two lessons:", cost(asked.program, short, one_lesson_for_each_neuron, runs=2)
    )
    for name in ("cc-backend", "chkit", "entire-cli"):
        earlier = first_turns(rows_of(asked.data, name, "earlier"))
        spent = cost(asked.program, earlier, lambda _: '{"observations": []}')
        print(f"Observing {sum(len(each['turns']) for each in earlier)} turns of {name}:", spent)
