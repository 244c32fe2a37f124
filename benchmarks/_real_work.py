"""The conversations of real projects, played moment by moment and judged by their labels."""

import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks._banks import KeepingEmbedder, bank_of
from benchmarks._data import read_rows
from brain_inject.protocol.conversation import AgentCall, Conversation, Exchange
from brain_inject.walker.walker import Walker

_KINDS = {"Bash": "command", "Read": "read", "Edit": "edit", "Agent": "task"}
_PARTS = ("notes", "triggers", "sessions", "labels")


@dataclass(frozen=True)
class Place:
    """Where in a project's conversations a moment is."""

    project: str
    session: str
    turn: int
    call: int
    """0 at the prompt."""


@dataclass(frozen=True)
class Project:
    """One project's notes, conversations and labels, as the data has them."""

    name: str
    notes: list[dict]
    triggers: list[dict]
    sessions: list[dict]
    labels: list[dict]

    @cached_property
    def needs(self) -> list[dict]:
        """The labels of the notes that were needed."""
        return [label for label in self.labels if label["grade"] == "needed"]

    @cached_property
    def turns(self) -> int:
        """How many prompts its conversations have."""
        return sum(len(session["turns"]) for session in self.sessions)

    def moments(
        self, embedder: KeepingEmbedder, *, with_triggers: bool
    ) -> Iterator[tuple[Place, Conversation, Walker]]:
        """Give each moment, with an index of the notes that had been written by then."""
        triggers = {each["path"]: each if with_triggers else {} for each in self.triggers}
        with bank_of(f"{self.name}-{with_triggers}", {}, embedder) as bank:
            for session in self.sessions:
                notes = (note for note in self.notes if note["date"] < session["date"])
                bank.hold({n["path"]: _text_of(n["text"], triggers[n["path"]]) for n in notes})
                for turn, call, conversation in _play(session["turns"]):
                    yield Place(self.name, session["id"], turn, call), conversation, bank.walker


def projects(data: Path) -> list[Project]:
    """Read the data folder's real projects."""
    root = zipfile.Path(data / "real-projects.zip")
    return [
        Project(folder.name, *(read_rows(folder / f"{part}.jsonl") for part in _PARTS))
        for folder in sorted(root.iterdir(), key=lambda each: each.name)
        if (folder / "labels.jsonl").exists()
    ]


def figures(of: Sequence[Project], shown: Sequence[tuple[Place, str]]) -> dict[str, float]:
    """Judge the first showing of each note in each conversation. `shown` is in order of time."""
    first = {(at.project, at.session, path): at for at, path in reversed(shown)}
    needs = [(n, first.get((p.name, n["session"], n["note"]))) for p in of for n in p.needs]
    fits = {
        key
        for project in of
        for label in project.labels
        if (key := (project.name, label["session"], label["note"])) in first
        and first[key].turn <= label["to"]
    }
    met = [(need, at) for need, at in needs if at and at.turn <= need["turn"]]
    on_time = sum((at.turn, at.call) <= (need["turn"], need["tool"]) for need, at in met)
    return {
        "caught": len(met) / len(needs),
        "on time": on_time / len(needs),
        "precision": len(fits) / (len(first) or 1),
        "noise": 100 * (len(first) - len(fits)) / sum(project.turns for project in of),
    }


def _play(turns: Sequence[dict]) -> Iterator[tuple[int, int, Conversation]]:
    exchanges = tuple(Exchange(turn["user"], turn["assistant"]) for turn in turns)
    for number, turn in enumerate(turns, 1):
        before = exchanges[: number - 1]
        yield number, 0, Conversation(turn["user"], before, number)
        for at, tool in enumerate(turn["tools"], 1):
            yield number, at, Conversation(turn["user"], before, number, calls=(_call(tool),))


def _call(tool: dict) -> AgentCall:
    kind = _KINDS.get(tool["tool"], "other")
    output = tool.get("error") or (tool.get("output", "") if kind == "command" else "")
    return AgentCall(kind, tool["target"], output, failed="error" in tool)


def _text_of(note: str, triggers: Mapping[str, object]) -> bytes:
    """Write triggers into a note's front matter."""
    lines = [f"{k}: {json.dumps(v)}\n" for k, v in triggers.items() if v and k != "path"]
    rest = note.removeprefix("---\n") if note.startswith("---\n") else f"---\n{note}"
    return (f"---\n{''.join(lines)}{rest}" if lines else note).encode()
