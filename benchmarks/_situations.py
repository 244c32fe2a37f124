"""Each labelled case in each bank that it is played in, measured as the product measures it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks._banks import Bank, KeepingEmbedder, bank_of
from benchmarks._data import Case, case_sets, read_notes
from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation, Exchange
from brain_inject.recall._evidence import Evidence, measure
from brain_inject.recall._pool import CandidatePool
from brain_inject.recall._strategies import STRATEGIES, drift_cues, drift_search
from brain_inject.walker.walker import Walker

BASELINE_FLOORS = {"classic": 0.25, "prompt only": 0.3}
_IN_TINY_BANKS = ("reference", "facts", "short prompts")
_TINY_SIZES = (1, 3, 10)


@dataclass(frozen=True)
class Situation:
    """One prompt of one case, before one bank."""

    group: str
    case: Case
    last: bool
    """Whether this is the labelled prompt. The earlier ones of unrelated work measure noise."""
    pool: CandidatePool | None
    evidence: Evidence | None
    baselines: dict[str, list[tuple[str, float]]]
    """For each simpler strategy, its best three fragments with their similarity."""

    @property
    def paths(self) -> list[str]:
        """The candidate fragments."""
        return [self.pool.passages[at].path for at in self.evidence.fragment_starts]

    @property
    def is_answerable(self) -> bool:
        """Whether the right choice is among the candidates at all."""
        return not self.case.relevant or not self.case.relevant.isdisjoint(self.paths)

    @property
    def importance(self) -> float:
        """Its weight in fitting. A case is played many ways, and the lesser ways count half."""
        lesser = self.group.startswith(("bank of", "first prompt", "facts, unrelated"))
        return 1 if self.last and not lesser else 0.5


def situations(data: Path, embedder: KeepingEmbedder) -> Iterator[Situation]:
    """Play every case in the full bank, and some in smaller ones too."""
    sets, chance = case_sets(data), random.Random(0)
    elsewhere = [
        replace(case, acceptable=frozenset()) for case in sets["notes"] if case.kind == "silent-far"
    ]
    for name, cases in sets.items():
        for size in ("full", "small") if name in ("reference", "notes") else ("full",):
            yield from in_banks(data, embedder, name, size)
        for bank_name in sorted({c.bank for c in cases}) if name in _IN_TINY_BANKS else ():
            own, notes = [c for c in cases if c.bank == bank_name], read_notes(data, bank_name)
            if name == "facts":
                with bank_of(bank_name, notes, embedder) as bank:
                    yield from _in_bank("facts, unrelated work", elsewhere, bank, baselines=False)
            yield from _in_tiny_banks(own, notes, embedder, chance)


def in_banks(data: Path, embedder: KeepingEmbedder, name: str, size: str) -> Iterator[Situation]:
    """Play one set of cases. A small bank holds only the notes that the set's labels name."""
    cases = case_sets(data)[name]
    for bank_name in sorted({case.bank for case in cases}):
        own, notes = [c for c in cases if c.bank == bank_name], read_notes(data, bank_name)
        if size == "small":
            notes = {path: notes[path] for case in own for path in case.relevant | case.acceptable}
        folder = f"{bank_name}-{name}" if size == "small" else bank_name
        with bank_of(folder, notes, embedder) as bank:
            yield from _in_bank(f"{name}, {size}", own, bank, baselines=name == "reference")


def _in_bank(
    group: str, cases: Sequence[Case], bank: Bank, *, baselines: bool
) -> Iterator[Situation]:
    for case in cases:
        yield from _plays(group, case, bank, baselines=baselines)
        if case.kind in ("pivot", "silent-near"):
            first = f"first prompt, {group.rpartition(' ')[2]}"
            yield _situation(first, case, Conversation(case.prompt), bank, last=True)


def _in_tiny_banks(
    cases: Sequence[Case], notes: dict[str, bytes], embedder: KeepingEmbedder, chance: random.Random
) -> Iterator[Situation]:
    with bank_of("tiny", {}, embedder) as bank:
        for case in cases:
            others = chance.sample(sorted(notes.keys() - case.relevant), max(_TINY_SIZES))
            for size in _TINY_SIZES:
                paths = [*sorted(case.relevant)[:1], *others][:size]
                bank.hold({path: notes[path] for path in paths})
                yield from _plays(f"bank of {size}", case, bank)


def _plays(group: str, case: Case, bank: Bank, *, baselines: bool = False) -> Iterator[Situation]:
    *earlier, last = case.turns()
    yield _situation(group, case, last, bank, last=True, baselines=baselines)
    for turn in earlier if case.kind == "silent-far" else ():
        yield _situation(group, case, turn, bank, last=False, baselines=baselines)


def _situation(
    group: str, case: Case, turn: Conversation, bank: Bank, *, last: bool, baselines: bool = False
) -> Situation:
    pool = drift_search(drift_cues(turn, Settings()), bank.walker, Settings())
    others = _baselines(turn, bank) if baselines else {}
    return Situation(group, case, last, pool, pool and measure(pool), others)


def _baselines(turn: Conversation, bank: Bank) -> dict[str, list[tuple[str, float]]]:
    walker = bank.walker
    return {"classic": _classic(turn, walker), "prompt only": nearest_to_prompt(turn, walker)}


def nearest_to_prompt(turn: Conversation, walker: Walker) -> list[tuple[str, float]]:
    """Follow the recipe of `classic`, with the prompt for a query."""
    return _classic(Conversation("", (Exchange("", turn.prompt),)), walker)


def _classic(turn: Conversation, walker: Walker) -> list[tuple[str, float]]:
    """Give the best three fragments of `classic` as the product has it, with their similarity."""
    classic, settings = STRATEGIES["classic"], Settings()
    pool = classic.search(classic.cues(turn, settings), walker, settings, frozenset())
    found = classic.judge(pool, settings) if pool else []
    return [(each.passage.path, each.score) for each in found[:3]]
