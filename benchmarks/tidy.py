"""How many planted faults `tidy` finds, and how much else it reports.

python -m benchmarks.tidy DATA [--work FOLDER] [--seed N]
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from benchmarks._banks import KeepingEmbedder, bank_of
from benchmarks._data import read_notes
from brain_inject.tending.tidy import suggestions
from fragments_indexer import DEFAULT_MODEL, parse_fragment

_EACH = 20
_LARGE_BUCKET = 20


def planted(notes: dict[str, bytes], chance: random.Random) -> dict[str, list[set[str]]]:
    """Spoil a bank, and give for each fault the paths by which it may be reported."""
    sizes = Counter(path.partition("/")[0] for path in notes)
    buckets = sorted(name for name, size in sizes.items() if size >= _LARGE_BUCKET)
    pool = {b: [path for path in sorted(notes) if path.startswith(f"{b}/")] for b in buckets}

    def draw(bucket: str) -> str:
        return pool[bucket].pop(chance.randrange(len(pool[bucket])))

    faults: dict[str, list[set[str]]] = {"broad": [], "duplicate": [], "misplaced": []}
    for number in range(_EACH):
        *subjects, copied, home, wrong = chance.sample(buckets, 6)
        parts = [parse_fragment(notes.pop(draw(bucket))) for bucket in subjects]
        sections = (f"## {part.title}\n\n{part.body}" for part in parts)
        notes[path := f"notes-{number}.md"] = "\n\n".join(["# Notes", *sections]).encode()
        faults["broad"].append({path})

        note = parse_fragment(notes[original := draw(copied)])
        kept = [word for word in note.body.split(" ") if chance.random() > 0.1]
        notes[path := f"{copied}/copy-{number}.md"] = " ".join(kept).encode()
        faults["duplicate"].append({path, original})

        notes[path := f"{wrong}/moved-{number}.md"] = notes.pop(draw(home))
        faults["misplaced"].append({path})
    return faults


def report(data: Path, work: Path, seed: int) -> None:
    """Print a row for each kind of fault."""
    notes = dict(read_notes(data, "short-notes"))
    faults = planted(notes, random.Random(seed))
    with bank_of(f"tidy-{seed}", notes, KeepingEmbedder(DEFAULT_MODEL, work)) as bank:
        reported = suggestions(bank.library)
    print("| fault | planted | found | other fragments reported |\n|---|---|---|---|")
    for kind, each in faults.items():
        paths = {finding.path for finding in reported if finding.kind == kind}
        found = sum(bool(paths & fault) for fault in each)
        print(f"| {kind} | {len(each)} | {found} | {len(paths.difference(*each))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--seed", type=int, default=2)
    asked = parser.parse_args()
    report(asked.data, asked.work, asked.seed)
