"""Active search, through Word Walker and with no language model.

python -m benchmarks.search DATA [--work FOLDER] [--model MODEL]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks._banks import KeepingEmbedder, bank_of
from benchmarks._data import case_sets, locomo, read_notes
from brain_inject.protocol.search import Query
from fragments_indexer import DEFAULT_MODEL, parse_fragment
from fragments_indexer._chunking import split

MODES = ("hybrid", "keyword", "vector")


def report(data: Path, work: Path, model: str = DEFAULT_MODEL) -> None:
    """Print recall on LoCoMo's turns, and on notes searched with the cases' prompts."""
    embedder = KeepingEmbedder(model, work)
    rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, (name, notes, questions) in enumerate(locomo(data)):
        texts = {
            f"{path}:{position}": (path, chunk.text)
            for path, note in notes.items()
            for position, chunk in enumerate(split(parse_fragment(note)))
        }
        with bank_of(f"locomo-{name}", notes, embedder) as bank:
            for question, answers in questions:
                for mode in MODES:
                    hits = bank.walker.search(Query(question, limit=10, mode=mode, passages=True))
                    found = {(hit.path, hit.text) for hit in hits}
                    share = fmean(texts[answer] in found for answer in answers)
                    rows["LoCoMo, recall@10"][mode].append(share)
                    if number % 2 == 0:
                        rows["the half that no weight was fitted on"][mode].append(share)
    sets = case_sets(data)
    pivots = [case for case in sets["reference"] + sets["notes"] if case.kind == "pivot"]
    for name in sorted({case.bank for case in pivots}):
        with bank_of(name, read_notes(data, name), embedder) as bank:
            for case in (case for case in pivots if case.bank == name):
                for mode in MODES:
                    found = {hit.path for hit in bank.walker.search(Query(case.prompt, mode=mode))}
                    rows["notes, right one in the first 5"][mode].append(
                        bool(found & case.relevant)
                    )
    print(f"| search | queries | {' | '.join(MODES)} |\n|---|---|---|---|---|")
    for title, row in rows.items():
        cells = " | ".join(f"{fmean(row[mode]):.2f}" for mode in MODES)
        print(f"| {title} | {len(row['hybrid']):,} | {cells} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--model", default=DEFAULT_MODEL, help="its name, or its folder")
    asked = parser.parse_args()
    report(asked.data, asked.work, asked.model)
