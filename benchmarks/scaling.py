"""What ten times the notes, transcript or entries cost to take in. Linux only.

    python -m benchmarks.scaling [--only PART]

Each size is taken in by a new process, whose processor time and peak memory are counted from the
end of its imports and set-up. Processor time holds on a busy machine, but leaves out waits for the
disk. The two sizes take turns, and each figure is a median of three. The text is made up, with
words as unevenly common as in prose.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from statistics import median, quantiles

from benchmarks._installation import Project
from brain_inject.bank.agent import OWN
from brain_inject.harnesses.replay import records_in
from brain_inject.harnesses.transcripts.playback import Playback
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.protocol.conversation import Exchange
from brain_inject.store import Store
from brain_inject.system.daemon_lock import daemon_pid
from brain_inject.system.home import Home
from fragments_indexer import DEFAULT_MODEL, Collection, Embedder, Index, sync

_WORDS_IN_A_NOTE = (20, 40, 40, 80, 80, 160, 600)
_PROMPTS = 60
_ROUNDS = 3

_Cost = tuple[float, float]
"""Processor seconds, and the megabytes by which peak memory grew."""


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    text = (Path(__file__).parent / "cases" / "long-notes.jsonl").read_text()
    words = list(dict.fromkeys(word for word in text.split() if word.isalpha()))
    return words, list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))


def _prose(seed: int, length: int) -> str:
    words, weights = _vocabulary()
    return " ".join(random.Random(seed).choices(words, cum_weights=weights, k=length))


def _notes(count: int) -> dict[str, bytes]:
    lengths = zip(range(count), itertools.cycle(_WORDS_IN_A_NOTE))
    return {f"{n}.md": f"# Note {n}\n\n{_prose(n, words)}\n".encode() for n, words in lengths}


def _cost(work: Callable[[], object], pid: int | str = "self") -> _Cost:
    def now() -> _Cost:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        return sum(map(int, ticks)) / 100, int(peak) / 1024

    Path(f"/proc/{pid}/clear_refs").write_text("5")  # the peak starts again from here
    seconds, megabytes = now()
    work()
    return now()[0] - seconds, now()[1] - megabytes


@contextmanager
def _project(notes: dict[str, bytes], settings: str = "") -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as folder:
        program, home = Path(sys.executable).with_name("brain-inject"), Path(folder, "home")
        home.mkdir()
        (home / "config.toml").write_text(settings)
        project = Project(program, Home.under(home), Path(folder, "project")).create(notes)
        try:
            yield project
        finally:
            project.run("daemon", "stop")


def _index(count: int, *, vectors: bool) -> _Cost:
    embedder = Embedder(DEFAULT_MODEL, Home.find().models)
    if vectors:
        embedder.load()

    def work() -> None:
        sync(index, Collection(OWN, notes))
        while vectors and index.embed_batch():
            pass

    with tempfile.TemporaryDirectory() as folder:
        (notes := Path(folder, "notes").resolve()).mkdir()
        for name, note in _notes(count).items():
            (notes / name).write_bytes(note)
        with closing(Index(Path(folder, "index"), embedder)) as index:
            index.restore()
            return _cost(work)


def keywords(count: int) -> _Cost:
    """Notes, by keyword only."""
    return _index(count, vectors=False)


def vectors(count: int) -> _Cost:
    """Notes, with their vectors."""
    return _index(count, vectors=True)


def transcript(count: int) -> _Cost:
    """Exchanges of a transcript, read whole."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(), Home.find(), Path(folder))
        file = project.transcript([Exchange(_prose(0, 30), _prose(1, 200))] * count)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_read, file).result()  # not where writing it has left free memory


def _read(file: Path) -> _Cost:
    return _cost(lambda: sum(1 for _ in Playback(file.parent, 5).moments(records_in(file, set()))))


def entries(count: int) -> _Cost:
    """Store entries, written and found by keyword only."""

    def work() -> None:
        for n in range(count):
            store.write("semantic", f"entry-{n}", _prose(n, 30))
        store.query(_prose(0, 5))

    with _project({}, 'model = "none/at-all"') as project:
        os.environ["BRAIN_INJECT_HOME"] = str(project.home.config)
        with Store(project.root) as store:
            store.write("semantic", "first", "It opens the store.")
            store.query("first")
            return _cost(work, daemon_pid(project.home) or 0)


_SIZES = {keywords: 2000, vectors: 200, transcript: 5000, entries: 500}


def tenfold(part: Callable[[int], _Cost]) -> None:
    """Print a row for one kind of input."""
    sizes = _SIZES[part], 10 * _SIZES[part]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        costs = list(pool.map(part, sizes * _ROUNDS))
    small, large = (map(median, zip(*costs[first::2], strict=True)) for first in (0, 1))
    cells = (
        f"{few:.{digits}f} → {many:.{digits}f} {unit} (×{many / max(few, 0.01):.1f})"
        for few, many, unit, digits in zip(small, large, ("s", "MB"), (2, 1), strict=True)
    )
    name = str(part.__doc__).removesuffix(".")
    print(f"| {name} | {sizes[0]:,} → {sizes[1]:,} | {' | '.join(cells)} |", flush=True)


def precedence() -> None:
    """Time prompts in turn with a bare Python, first at rest and then during a first index."""

    def prompts(first: int) -> str:
        hooks, bare = [], []
        for n in range(first, first + _PROMPTS):
            file = project.transcript([])
            hooks.append(project.hook("UserPromptSubmit", file, prompt=_prose(n, 20)))
            bare.append(project.time(sys.executable, "-c", "pass")[0])
        middle, slow = median(hooks), quantiles(hooks, n=20)[-1]
        return f"{middle * 1000:.0f} ms (×{middle / median(bare):.1f}) | {slow * 1000:.0f} ms"

    print("\n| Prompt | Median (over bare Python) | 95th percentile |\n|---|---|---|")
    with _project(_notes(50)) as project:
        project.run("index")
        print(f"| At rest | {prompts(100_000)} |")
        for name, note in _notes(5000).items():
            (project.notes / name).write_bytes(note)
        print(f"| While 5,000 notes are indexed | {prompts(200_000)} |")
        client = Client(project.home, project.root)
        if client.call(operations.BANK_STATUS, None).up_to_date:
            print("The index was done before the last prompt, so that row flatters.")


if __name__ == "__main__":
    names = [*(part.__name__ for part in _SIZES), "precedence"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=names, action="append")
    asked = parser.parse_args().only or names
    print("| Input | Size | Processor time | Growth of peak memory |\n|---|---|---|---|")
    for each in _SIZES:
        if each.__name__ in asked:
            tenfold(each)
    if "precedence" in asked:
        precedence()
