"""Mark what surfaces wrongly as noise; see whether it goes, and whether hits go with it.

python -m benchmarks.feedback DATA [--work FOLDER] [--eagerness LEVEL] [--keywords]
"""

import argparse
import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from benchmarks._banks import KeepingEmbedder, bank_of
from benchmarks._data import Case, case_sets, read_notes
from brain_inject.bank.marks import Mark, StoredMark
from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation, Exchange
from brain_inject.recall._cues import cues_of
from brain_inject.recall._fingerprints import fingerprint_of
from brain_inject.recall.feedback import Feedback
from brain_inject.recall.pipeline import Sources, recall
from brain_inject.walker.walker import Walker
from fragments_indexer import DEFAULT_MODEL

SETS = ("reference", "notes")
RETELLINGS: dict[str, Callable[[Conversation], Conversation]] = {
    "the same conversation": lambda talk: talk,
    "one turn later": lambda talk: Conversation(
        "ok, go on", (*talk.exchanges, Exchange(talk.prompt, "I will look into that."))
    ),
    "its last exchange and prompt": lambda talk: replace(talk, exchanges=talk.exchanges[-1:]),
    "its prompt alone": lambda talk: replace(talk, exchanges=()),
}


class Trial:
    """One bank's cases, each at its labelled prompt."""

    def __init__(self, cases: Sequence[Case], walker: Walker, settings: Settings) -> None:
        self._walker, self._settings = walker, settings
        self._talks = {case: list(case.turns())[-1] for case in cases}
        self._plain, self._gists = {}, {}
        for case, talk in self._talks.items():
            self._plain[case] = self._shown(talk)
            cues = cues_of(talk.prompt, talk.exchanges[-settings.replies :])
            self._gists[case] = fingerprint_of(cues, walker, settings, DEFAULT_MODEL)

    def counts(self) -> Iterator[tuple[str, int, int]]:
        """Give each case's share of each figure, without feedback and with it."""
        noise = {c: shown - c.relevant - c.acceptable for c, shown in self._plain.items()}
        marks = self._as_noise((case, path) for case in noise for path in noise[case])
        for case, talk in self._talks.items():
            before, after = self._plain[case], self._shown(talk, marks)
            for name, retell in RETELLINGS.items() if noise[case] else ():
                shown = (self._shown(retell(talk), each) & noise[case] for each in (None, marks))
                yield f"marked noise in {name}", *map(len, shown)
            yield "other noise", 0, len(after - before - case.relevant - case.acceptable)
            if case.relevant:
                hit = bool(before & case.relevant)
                yield "hits", hit, bool(after & case.relevant)
                worst = self._shown(talk, self._as_noise(self._everywhere_else(case)))
                name = (
                    "hits, if the right note was marked in every conversation that it does not fit"
                )
                yield name, hit, bool(worst & case.relevant)

    def _everywhere_else(self, case: Case) -> Iterator[tuple[Case, str]]:
        for other in self._talks:
            yield from ((other, p) for p in case.relevant - other.relevant - other.acceptable)

    def _as_noise(self, pairs: Iterable[tuple[Case, str]]) -> Feedback:
        now = dt.datetime.now(dt.UTC)
        marks = (StoredMark(Mark(path, "noise", now, 0, ""), self._gists[c]) for c, path in pairs)
        return Feedback(marks, DEFAULT_MODEL)

    def _shown(self, talk: Conversation, feedback: Feedback | None = None) -> set[str]:
        recalled = recall(
            talk, Sources(self._walker, Path("/notes"), feedback or Feedback()), self._settings
        )
        return {passage.path for passage in recalled.shown}


def report(data: Path, work: Path, settings: Settings, *, keywords: bool = False) -> None:
    """Print a table for each set of cases."""
    embedder = KeepingEmbedder(DEFAULT_MODEL, work)
    embedder.ready = not keywords
    for name in SETS:
        cases, totals = case_sets(data)[name], defaultdict(lambda: (0, 0))
        for bank_name in sorted({case.bank for case in cases}):
            with bank_of(bank_name, read_notes(data, bank_name), embedder) as bank:
                trial = Trial([c for c in cases if c.bank == bank_name], bank.walker, settings)
                for figure, before, after in trial.counts():
                    totals[figure] = totals[figure][0] + before, totals[figure][1] + after
        print(f"| {name}, {len(cases)} cases | without feedback | with it |\n|---|---|---|")
        for figure, (before, after) in sorted(totals.items()):
            print(f"| {figure} | {before} | {after} |")
        print(flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--eagerness", default="balanced", choices=["quiet", "balanced", "eager"])
    parser.add_argument("--keywords", action="store_true", help="run as if without the model")
    asked = parser.parse_args()
    report(asked.data, asked.work, Settings(eagerness=asked.eagerness), keywords=asked.keywords)
