"""Time and memory, each as a ratio within this run. Linux only; run it on an idle machine.

    python -m benchmarks.speed DATA [--work FOLDER] [--program PATH] [--qmd PATH] [--only PART]

Give `--program` from an ordinary install: an editable one slows bare Python and flatters us.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks._banks import KeepingEmbedder
from benchmarks._data import Case, read_cases, read_notes
from benchmarks._installation import Project
from benchmarks._tool_speed import TRIGGERS, tool_call_seconds
from brain_inject.cli.index import bring_up_to_date
from brain_inject.protocol.client import Client
from brain_inject.system.daemon_lock import daemon_pid
from brain_inject.system.home import Home
from fragments_indexer import DEFAULT_MODEL, Embedder, Vector, parse_fragment, plain
from fragments_indexer._chunking import split

PARTS = ("hook", "tools", "search", "crowd", "first-index")
_TYPING_S = 0.5
_CROWD = 100_000
_NOTES_IN_A_FIRST_INDEX = 500
_FASTEMBED_BY_DEFAULT = """
import json, sys
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
name, cache = sys.argv[1:]
TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
list(TextEmbedding(name, cache).embed(json.load(sys.stdin)))
"""


class _Synthetic(Embedder):
    """Random unit vectors: the index scans them as it would real ones."""

    def embed_in_background(self, texts: Sequence[str]) -> list[Vector]:
        vectors = np.random.default_rng(zlib.crc32(texts[0].encode())).normal(
            size=(len(texts), 384)
        )
        return list((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32))


def _row(figure: str, value: str, ours: float | None = None, theirs: float = 0) -> None:
    behind = f"{ours * 1000:,.0f} ms against {theirs * 1000:,.0f} ms" if ours else ""
    print(f"| {figure} | {value} | {behind} |", flush=True)


def _prompt(project: Project, case: Case, *, primed: bool) -> float:
    transcript = project.transcript(case.exchanges)
    if primed:
        project.hook("Stop", transcript, last_assistant_message=case.exchanges[-1].reply)
        time.sleep(_TYPING_S)
    seconds = project.hook("UserPromptSubmit", transcript, prompt=case.prompt)
    transcript.unlink()
    return seconds


def hook(projects: dict[str, Project], cases: Sequence[Case]) -> None:
    """Time the prompt's hook, then look at the daemon that has served it."""
    times: dict[str, list[float]] = {"primed": [], "unprimed": [], "python": []}
    for project in projects.values():
        project.run("index")
    for number, case in enumerate(cases):
        project, mode = projects[case.bank], ("primed", "unprimed")[number % 2]
        times[mode].append(_prompt(project, case, primed=mode == "primed"))
        time.sleep(0.05)
        times["python"].append(project.bare_python())
    python = median(times.pop("python"))
    for mode, seconds in times.items():
        _row(
            f"Hook, {mode}, over bare Python",
            f"{median(seconds) / python:.2f}",
            median(seconds),
            python,
        )

    project = projects["short-notes"]
    again = []
    for _ in range(7):
        began = time.perf_counter()
        bring_up_to_date(Client(project.home, project.root))
        again.append(time.perf_counter() - began)
    _row("Re-index of 1,871 unchanged notes", f"{median(again):.2f} s")
    process = Path(f"/proc/{daemon_pid(project.home)}")
    pages = int((process / "statm").read_text().split()[1])
    _row(
        "Daemon's resident memory, both banks", f"{pages * os.sysconf('SC_PAGESIZE') / 1e6:.0f} MB"
    )
    time.sleep(2)
    before = _processor_seconds(process)
    time.sleep(10)
    _row(
        "Daemon's processor time in 10 idle seconds",
        f"{_processor_seconds(process) - before:.2f} s",
    )


def _processor_seconds(process: Path) -> float:
    return sum(map(int, (process / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def tools(data: Path, project: Project, cases: Sequence[Case], embedder: Embedder) -> None:
    """Time the hooks inside a turn."""
    seconds = tool_call_seconds(data, project, cases[::3], embedder)
    for figure, ours, theirs in (
        ("All hooks of a silent shell command, over bare Python", "shell", "python"),
        ("All hooks of a silent read, over bare Python", "read", "python"),
        ("A command that prints 1 MB, over the usual", "megabyte", "shell"),
        (f"A command among {TRIGGERS:,} triggers, over the usual", "triggers", "shell"),
    ):
        _row(figure, f"{seconds[ours] / seconds[theirs]:.2f}", seconds[ours], seconds[theirs])


def search(project: Project, cases: Sequence[Case], qmd: Path) -> None:
    """Our hybrid search against qmd's keyword search, which is its fastest."""
    queries = [case.prompt for case in cases if case.kind == "pivot"]
    project.run("index")
    with tempfile.TemporaryDirectory() as home:
        theirs = {"HOME": home, "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home}
        project.time(qmd, "collection", "add", project.notes, "--name", "notes", **theirs)
        times = [
            (
                project.time(project.program, "search", query, "-n", "3", "--json")[0],
                project.time(qmd, "search", query, "-n", "3", "--json", **theirs)[0],
            )
            for query in queries
        ]
    ours, peer = map(median, zip(*times, strict=True))
    _row("`search`, times faster than `qmd search`", f"{peer / ours:.1f}", ours, peer)


def crowd(project: Project, notes: dict[str, bytes], cases: Sequence[Case]) -> None:
    """Time the primed hook on made-up notes, whose words are as common as the real notes' are."""
    chance, words = random.Random(0), plain(b" ".join(notes.values()).decode()).split()
    made = {
        f"{n}.md": "".join(
            f"## {s}\n{' '.join(chance.choices(words, k=60))}\n" for s in range(50)
        ).encode()
        for n in range(_CROWD // 50)
    }
    large = replace(project, root=project.root.with_name("crowd")).create(made)
    chunks = large.index_with(_Synthetic(DEFAULT_MODEL, project.home.models, threads=16))
    for each in (project, large):
        each.run("index")
    # Each bank gets cases of its own, since the daemon remembers the vector of a recent prompt.
    times = [_prompt((large, project)[n % 2], case, primed=True) for n, case in enumerate(cases)]
    slow, usual = median(times[::2]), median(times[1::2])
    _row(f"Primed hook on {chunks:,} chunks, over 1,871 notes", f"{slow / usual:.2f}", slow, usual)


def first_index(project: Project, notes: dict[str, bytes]) -> None:
    """A whole `index` from a stopped daemon, against only embedding the same chunks."""
    some = dict(random.Random(0).sample(sorted(notes.items()), _NOTES_IN_A_FIRST_INDEX))
    texts = [chunk.searchable for note in some.values() for chunk in split(parse_fragment(note))]
    with tempfile.TemporaryDirectory() as folder:
        home = Home.under(Path(folder) / "home")
        new = Project(project.program, home, Path(folder) / "all").create(notes)
        seconds, found = new.time(new.program, "search", "rebase", "--json")
        _row(
            f"A new bank of 1,871 notes gives {len(json.loads(found))} hits after",
            f"{seconds:.1f} s",
        )
        new = replace(new, root=Path(folder) / "some").create(some)
        ours = new.time(new.program, "index")[0]
        new.run("daemon", "stop")
        cache = project.home.config / "fp32"
        defaults = (
            new.program.with_name("python"),
            "-c",
            _FASTEMBED_BY_DEFAULT,
            DEFAULT_MODEL,
            cache,
        )
        new.time(*defaults, stdin="[]")  # the download is not timed
        theirs = new.time(*defaults, stdin=json.dumps(texts))[0]
    _row(
        "First index, times faster than fastembed's defaults", f"{theirs / ours:.1f}", ours, theirs
    )


def report(
    data: Path, work: Path, program: Path, qmd: Path | None, parts: Sequence[str] = PARTS
) -> None:
    """Print every figure."""
    work, cases = work.resolve(), read_cases(data / "cases.jsonl")
    embedder, notes = KeepingEmbedder(DEFAULT_MODEL, work), read_notes(data, "short-notes")
    projects = {
        bank: Project(program, Home.under(work / "home"), work / bank).create(
            read_notes(data, bank)
        )
        for bank in ("short-notes", "long-notes")
    }
    for project in projects.values():
        project.index_with(embedder)
    project = projects["short-notes"]
    print("| speed | figure | medians |\n|---|---|---|")
    try:
        if "hook" in parts:
            hook(projects, cases)
        if "tools" in parts:
            tools(data, project, cases, embedder)
        if "search" in parts and qmd:
            search(project, cases, qmd)
        elif "search" in parts:
            _row("`search` against qmd", "not run: qmd is not installed")
        if "crowd" in parts:
            crowd(project, notes, cases)
    finally:
        project.run("daemon", "stop")
    if "first-index" in parts:
        first_index(project, notes)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Let a command line name the programs to time."""
    ours = Path(sys.executable).with_name("brain-inject")
    parser.add_argument("--program", type=Path, default=ours)
    parser.add_argument("--qmd", type=Path, default=shutil.which("qmd"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--only", choices=PARTS, action="append")
    add_options(parser)
    asked = parser.parse_args()
    report(asked.data, asked.work, asked.program, asked.qmd, asked.only or PARTS)
