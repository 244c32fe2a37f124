"""Run `learn` and `triggers` on the real projects, with a model that answers through files.

    python -m benchmarks.learning DATA OUT triggers PROJECT [--program PATH]
    python -m benchmarks.learning DATA OUT learn PROJECT [--program PATH]

Each request appears in OUT/STEP-PROJECT/requests, and waits there for its answer. `triggers` writes
OUT/sets, for `real.py --sets OUT/sets --triggers`. `learn` writes OUT/learn-PROJECT/to-judge.json,
with the learned notes and the supplied ones that later conversations needed.
"""

import argparse
import json
import re
import sys
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks._installation import Project
from benchmarks._relay import Answerer, serving, through_files
from brain_inject.system.home import Home

_ARGUMENTS = {"Bash": "command", "Read": "file_path", "Edit": "file_path", "Agent": "prompt"}


def rows_of(data: Path, project: str, part: str) -> list[dict]:
    """Read one of a real project's files."""
    file = zipfile.Path(data / "real-projects.zip") / project / f"{part}.jsonl"
    return [json.loads(line) for line in file.open(encoding="utf-8")]


@contextmanager
def project_with_model(
    program: Path, folder: Path, notes: dict[str, bytes], answer: Answerer
) -> Iterator[Project]:
    """Make a project in a home of its own, whose `learn_url` leads to `answer`."""
    home = Home.under(folder / "home")
    project = Project(program, home, folder / "project").create(notes)
    with serving(answer) as url:
        home.settings.write_text(f'learn_model = "relayed"\nlearn_url = "{url}"\n')
        try:
            yield project
        finally:
            project.run("daemon", "stop")


def write_transcript(project: Project, conversation: dict) -> None:
    """Write a conversation where and as Claude Code would have."""
    lines, parent = [], None

    def add(role: str, content: object) -> None:
        nonlocal parent
        record = {"type": role, "parentUuid": parent, "uuid": (parent := str(uuid.uuid4()))}
        record |= {"cwd": str(project.root), "timestamp": f"{conversation['date']}Z"}
        lines.append(json.dumps(record | {"message": {"role": role, "content": content}}) + "\n")

    for turn in conversation["turns"]:
        add("user", turn["user"])
        for tool in turn["tools"]:
            call, arguments = uuid.uuid4().hex, {_ARGUMENTS.get(tool["tool"], "x"): tool["target"]}
            add(
                "assistant",
                [{"type": "tool_use", "id": call, "name": tool["tool"], "input": arguments}],
            )
            result = {
                "content": tool.get("error") or tool.get("output", ""),
                "is_error": "error" in tool,
            }
            add("user", [{"type": "tool_result", "tool_use_id": call, **result}])
        add("assistant", [{"type": "text", "text": turn["assistant"]}])
    folder = (
        project.home.config / "claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(project.root))
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{conversation['id']}.jsonl").write_text("".join(lines))


def triggers(program: Path, data: Path, out: Path, name: str) -> None:
    """Have triggers written for a project's notes, and put them in the supplied ones' place."""
    folder, notes = out / f"triggers-{name}", rows_of(data, name, "notes")
    files = {each["path"]: each["text"].encode() for each in notes}
    with project_with_model(program, folder, files, through_files(folder / "requests")) as project:
        print(project.run("triggers"))
    kept = json.loads((project.private / "sidecar.json").read_text())["triggers"]
    written = {each["note"]["address"]: each["triggers"] for each in kept}
    parts = {part: rows_of(data, name, part) for part in ("notes", "sessions", "labels")}
    parts["triggers"] = [{"path": path, **written.get(path, {})} for path in files]
    (out / "sets" / name).mkdir(parents=True, exist_ok=True)
    for part, rows in parts.items():
        (out / "sets" / name / f"{part}.jsonl").write_text(
            "".join(f"{json.dumps(r)}\n" for r in rows)
        )


def learn(program: Path, data: Path, out: Path, name: str) -> None:
    """Learn from a project's earlier conversations, into an empty bank."""
    folder = out / f"learn-{name}"
    with project_with_model(program, folder, {}, through_files(folder / "requests")) as project:
        for conversation in rows_of(data, name, "earlier"):
            write_transcript(project, conversation)
        print(project.run("learn"))
        waiting = json.loads(project.run("review", "--json"))
    needed = {each["note"] for each in rows_of(data, name, "labels") if each["grade"] == "needed"}
    to_judge = {
        "needed": {
            n["path"]: n["text"] for n in rows_of(data, name, "notes") if n["path"] in needed
        },
        "learned": {
            file.name: file.read_text() for file in sorted(project.private.glob("fragments/*/*.md"))
        },
        "waiting": {each["path"]: each["text"] for each in waiting if each["kind"] == "new"},
    }
    (folder / "to-judge.json").write_text(json.dumps(to_judge, indent=1, ensure_ascii=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("step", choices=["triggers", "learn"])
    parser.add_argument("project")
    parser.add_argument(
        "--program", type=Path, default=Path(sys.executable).with_name("brain-inject")
    )
    asked = parser.parse_args()
    step = triggers if asked.step == "triggers" else learn
    step(asked.program, asked.data, asked.out.resolve(), asked.project)
