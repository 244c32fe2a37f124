"""Search and the gate on paraphrases in four other languages, with both models.

python -m benchmarks.languages [--work FOLDER]
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks._banks import KeepingEmbedder, bank_of
from benchmarks._data import CASES, read_rows
from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation
from brain_inject.protocol.search import Query
from brain_inject.recall.pipeline import Sources, recall
from fragments_indexer import DEFAULT_MODEL, MULTILINGUAL_MODEL


def report(work: Path) -> None:
    """Print how often a paraphrase finds its note, and an unrelated prompt is met with silence."""
    cases = read_rows(CASES / "languages.jsonl")
    print("| model | language | first in search | recalled | quiet |\n|---|---|---|---|---|")
    for model in (DEFAULT_MODEL, MULTILINGUAL_MODEL):
        embedder = KeepingEmbedder(model, work)
        for language in dict.fromkeys(case["language"] for case in cases):
            own = {f"{n}.md": case for n, case in enumerate(cases) if case["language"] == language}
            notes = {path: case["note"].encode() for path, case in own.items()}
            counts: Counter[str] = Counter()
            with bank_of(f"language-{language}", notes, embedder) as bank:
                sources = Sources(bank.walker, work)
                for path, case in own.items():
                    asked, other = (
                        recall(Conversation(case[prompt], (), 1), sources, Settings()).shown
                        for prompt in ("asks", "other")
                    )
                    hits = bank.walker.search(Query(case["asks"], limit=1))
                    counts["first"] += [hit.path for hit in hits] == [path]
                    counts["recalled"] += path in [each.path for each in asked]
                    counts["quiet"] += not other
            cells = " | ".join(f"{count} of {len(own)}" for count in counts.values())
            print(f"| {model} | {language} | {cells} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    report(parser.parse_args().work)
