"""The benchmarks' notes and labelled conversations."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from brain_inject.protocol.conversation import Conversation, Exchange

CASES = Path(__file__).with_name("cases")
_OWN_SETS = {
    "notes": ("short-notes", "long-notes"),
    "facts": ("facts",),
    "verbose": ("verbose",),
    "short prompts": ("short-prompts",),
    "40 turns": ("long-talks",),
}


@dataclass(frozen=True)
class Case:
    """A conversation, and the notes that should or may surface at its last prompt."""

    id: str
    bank: str
    kind: str
    exchanges: tuple[Exchange, ...]
    prompt: str
    relevant: frozenset[str]
    acceptable: frozenset[str]

    def turns(self) -> Iterator[Conversation]:
        """Give the conversation as it stood at each of its prompts."""
        prompts = [*(each.prompt for each in self.exchanges), self.prompt]
        for number, prompt in enumerate(prompts):
            yield Conversation(prompt, self.exchanges[:number], number + 1)


def read_cases(file: Path) -> list[Case]:
    """Read a file with one case a line."""
    return [
        Case(
            id=row["id"],
            bank=row["bank"],
            kind=row["kind"],
            exchanges=tuple(Exchange(turn["user"], turn["assistant"]) for turn in row["turns"]),
            prompt=row["prompt"],
            relevant=frozenset(row["relevant"]),
            acceptable=frozenset(row["acceptable"]),
        )
        for row in read_rows(file)
    ]


def case_sets(data: Path) -> dict[str, list[Case]]:
    """Give the data folder's cases, and the sets that come with this repository."""
    return {"reference": read_cases(data / "cases.jsonl")} | {
        name: [case for file in files for case in read_cases(CASES / f"{file}.jsonl")]
        for name, files in _OWN_SETS.items()
    }


def read_notes(data: Path, bank: str) -> dict[str, bytes]:
    """Give a bank's notes by path."""
    if bank.startswith("facts"):
        rows = read_rows(CASES / "facts-notes.jsonl")
        return {row["path"]: row["text"].encode() for row in rows if row["bank"] == bank}
    with zipfile.ZipFile(data / f"{bank}.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.endswith(".md")}


def write_notes(folder: Path, notes: Iterable[tuple[str, bytes]]) -> Path:
    """Write the notes that differ, so that a second run finds them unchanged."""
    for path, content in notes:
        if not (file := folder / path).exists() or file.read_bytes() != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    return folder


def locomo(data: Path) -> Iterator[tuple[str, dict[str, bytes], list[tuple[str, set[str]]]]]:
    """Give each LoCoMo conversation: its name, a note for each session, and its questions.

    A turn is a section, so it is one chunk. A question comes with the turns that answer it,
    each as `file:position`.
    """
    with zipfile.ZipFile(data / "locomo.zip") as archive:
        talks = {Path(name).stem: json.loads(archive.read(name)) for name in archive.namelist()}
    for name, talk in sorted(talks.items()):
        notes, places = {}, {}
        for session in (key for key in talk if f"{key}_date_time" in talk):
            lines = [f"# {talk[f'{session}_date_time']}"]
            for position, turn in enumerate(talk[session]):
                words = f"{turn['text']} {turn.get('blip_caption', '')}".split()
                lines += [f"## {turn['speaker']}", " ".join(words)]
                places[turn["dia_id"]] = f"{session}.md:{position}"
            notes[f"{session}.md"] = "\n\n".join(lines).encode()
        questions = [
            (each["question"], answers)
            for each in talk["qa"]
            if each["category"] <= 4
            and (answers := {places[turn] for turn in each["evidence"] if turn in places})
        ]
        yield name, notes, questions


def read_rows(file: Path | zipfile.Path) -> list[dict]:
    """Read a file of JSON Lines."""
    return [json.loads(line) for line in file.read_bytes().splitlines()]
