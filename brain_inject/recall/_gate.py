"""Which fragments match a conversation well enough to break the silence."""

from collections.abc import Sequence
from dataclasses import dataclass

from brain_inject._settings import Settings
from brain_inject.recall._cues import Cue
from brain_inject.walker import Probe
from fragments_indexer import Passage

_CUT_OFFS = {"quiet": 0.6, "balanced": 0.5, "eager": 0.4}


@dataclass(frozen=True, slots=True)
class Candidate:
    """A fragment's best passage, and what the gate made of it."""

    passage: Passage
    score: float
    similarity: float | None
    barred_by: str | None
    """`floor`, `gate` or `duplicate`; None if it passed."""


def judge(
    cues: Sequence[Cue], probes: Sequence[Probe], passages: Sequence[Passage], settings: Settings
) -> list[Candidate]:
    """Score each fragment, the best first."""
    best: dict[tuple[str, str], Candidate] = {}
    for passage in passages:
        similarity = max(
            (s for p in probes if (s := p.similarity(passage)) is not None), default=None
        )
        score = max(
            0.8 ** max(cue.age - 1, 0)
            * (
                0.7 * (0.4 if similarity is None else probe.similarity(passage) or 0)
                + 0.5 * probe.bm25(passage) / (sum(probe.terms.values()) + 20)
            )
            for cue, probe in zip(cues, probes, strict=True)
        )
        low = similarity is not None and similarity < settings.min_similarity
        barred_by = "floor" if low else "gate" if score < _CUT_OFFS[settings.eagerness] else None
        key = passage.collection, passage.path
        if key not in best or score > best[key].score:
            best[key] = Candidate(passage, score, similarity, barred_by)
    return sorted(best.values(), key=lambda candidate: -candidate.score)
