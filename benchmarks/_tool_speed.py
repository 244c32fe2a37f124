"""Time all the hooks of one tool call, on the commands and paths of real conversations."""

import json
import random
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks._data import Case
from benchmarks._installation import Project
from benchmarks._real_work import projects
from fragments_indexer import Embedder

TRIGGERS = 5000
_CALLS_PER_CONVERSATION = 3
_PAUSE_S = 0.05
_LOG_LINE = "worker 7: fetched 212 rows from the orders table in 34 ms\n"


def tool_call_seconds(
    data: Path, project: Project, cases: Sequence[Case], embedder: Embedder
) -> dict[str, float]:
    """Give the median seconds of each kind of silent call, and of bare Python."""
    calls = [
        call
        for real in projects(data)
        for session in real.sessions
        for turn in session["turns"]
        for call in turn["tools"]
        if "error" not in call
    ]
    commands, reads = ([c for c in calls if c["tool"] == name] for name in ("Bash", "Read"))
    crowded = replace(project, root=project.root.with_name("triggers")).create(
        _with_triggers({str(f.relative_to(project.notes)): f.read_bytes() for f in _notes(project)})
    )
    crowded.index_with(embedder)
    chance, times = random.Random(0), defaultdict(list)
    megabyte = _LOG_LINE * (2**20 // len(_LOG_LINE))
    for case in cases:
        talks = {each: _begin(each, case) for each in (project, crowded)}
        for _ in range(_CALLS_PER_CONVERSATION):
            usual, large, among = chance.sample(commands, 3)
            for name, where, call in (
                ("shell", project, usual),
                ("read", project, chance.choice(reads)),
                ("megabyte", project, large | {"output": megabyte}),
                ("triggers", crowded, among),
            ):
                time.sleep(_PAUSE_S)
                if (seconds := _silent_call(where, talks[where], call)) is not None:
                    times[name].append(seconds)
            time.sleep(_PAUSE_S)
            times["python"].append(project.bare_python())
        for transcript in talks.values():
            transcript.unlink()
    return {name: median(seconds) for name, seconds in times.items()}


def _notes(project: Project) -> list[Path]:
    return sorted(project.notes.rglob("*.md"))


def _with_triggers(notes: Mapping[str, bytes]) -> dict[str, bytes]:
    """Give a trigger of each kind to so many notes that there are `TRIGGERS` in all."""
    changed = {}
    for n, (path, text) in enumerate(list(notes.items())[: TRIGGERS // 4]):
        triggers = {
            "commands": f"{('git', 'npm', 'go', 'make')[n % 4]} task{n}",
            "paths": f"src/part{n}/**/*.ts",
            "errors": f"E{n} was refused",
            "when": Path(path).stem.replace("-", " "),
        }
        head = "".join(f"{key}: {json.dumps([value])}\n" for key, value in triggers.items())
        changed[path] = f"---\n{head}---\n".encode() + text
    return dict(notes) | changed


def _begin(project: Project, case: Case) -> Path:
    project.run("index")
    transcript = project.transcript(case.exchanges)
    project.hook("UserPromptSubmit", transcript, prompt=case.prompt)
    return transcript


def _silent_call(project: Project, transcript: Path, call: dict) -> float | None:
    """Fire every hook that Claude Code would for a call. Give None if one of them speaks."""
    tool, output = call["tool"], call.get("output", "")
    given = {"command": call["target"], "file_path": str(project.root / call["target"])}
    use = {"tool_name": tool, "tool_input": given, "tool_use_id": str(uuid.uuid4())}
    answers = [
        *project.hooks("PreToolUse", transcript, **use),
        *project.hooks("PostToolUse", transcript, **use, tool_response={"stdout": output}),
        *project.hooks("PostToolBatch", transcript, tool_calls=[use | {"tool_response": output}]),
    ]
    return None if any(text for _, text in answers) else sum(seconds for seconds, _ in answers)
