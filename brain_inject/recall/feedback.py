"""Adjust the gate's scores by the feedback that fragments have been given.

A mark shifts a fragment's log odds by how much the present moment resembles the one at which it was
made. The fragment's rivals keep their scores, so no runner-up inherits its lead.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from brain_inject.bank.marks import Fingerprint, StoredMark
from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation
from brain_inject.recall._cues import Cue
from brain_inject.recall._fingerprints import fingerprint_of, resemblance
from brain_inject.recall._gate import CUT_OFFS, Candidate
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.walker.addresses import address
from brain_inject.walker.walker import Walker
from fragments_indexer import Filter

_SHIFTS = {"noise": -25.0, "useful": 2.0}
_STANDING = {"useful": 0.5, "broken": 1.5}
"""Added at every moment, for a fragment that has been of use, or was needed and not heeded."""
_SAME_MOMENT = 1.5
"""From this resemblance, `useful` overrules the gate, and `noise` lasts into the next turns."""
_SURE_SCORE = 0.9
_EPSILON = 1e-9
"""A score counts as no nearer than this to 0 or 1, so that a full shift always silences."""


class Feedback:
    """One bank's marks, arranged for rescoring candidates."""

    def __init__(
        self, marks: Iterable[StoredMark] = (), model: str = "", broken: Iterable[str] = ()
    ) -> None:
        """Take `marks`, the oldest first, and the name of the current embedding model.

        `broken` has the addresses of the notes whose lesson a conversation had to teach again.
        """
        self.muted: set[str] = set()
        self._model = model
        self._marks: dict[str, list[tuple[str, Fingerprint]]] = defaultdict(list)
        for stored in marks:
            mark = stored.mark
            if mark.verdict == "mute":
                self.muted.add(mark.address)
            elif stored.gist:
                self._marks[mark.address].insert(0, (mark.verdict, stored.gist))
        self._useful = {name for name in self._marks if self._has(name, "useful")} - self.muted
        self._standing = dict.fromkeys(self._useful, _STANDING["useful"])
        self._standing |= dict.fromkeys(broken, _STANDING["broken"])

    def rescore(
        self,
        candidates: list[Candidate],
        conversation: Conversation,
        walker: Walker,
        settings: Settings,
    ) -> list[Candidate]:
        """Score the marked candidates anew. They keep their places unless they gain."""
        if not (self._marks or self._standing):
            return candidates
        cues_of = STRATEGIES[settings.strategy].cues

        @cache
        def fingerprint(back: int) -> Fingerprint | None:
            cues = cues_of(_earlier(conversation, back), settings)
            return fingerprint_of(cues, walker, settings, self._model)

        steps = min(len(conversation.exchanges), settings.replies) + bool(conversation.calls)
        pairs = [
            (each, _shifted(each, self._shift(each, fingerprint, steps), settings))
            for each in candidates
        ]
        if any(new.score > old.score for old, new in pairs):
            pairs.sort(key=lambda pair: -max(pair[0].score, pair[1].score))
        # A tool call is not worth an embedding unless a marked fragment is in question.
        in_question = not conversation.calls or any(new is not old for old, new in pairs)
        asked = self._asked_for(fingerprint(0)) if self._useful and in_question else set()
        if not asked:
            return [new for _, new in pairs]
        cues = cues_of(conversation, settings)
        sure = _sure_candidates(asked, candidates, cues, walker, settings)
        return [*sure, *(new for _, new in pairs if address(new.passage) not in asked)]

    def _shift(
        self, candidate: Candidate, fingerprint: Callable[[int], Fingerprint | None], steps: int
    ) -> float:
        """Give the shift that a candidate's marks make now.

        Noise also counts if it was marked at an earlier turn that the cues still hold.
        """
        name = address(candidate.passage)
        standing = self._standing.get(name, 0)
        if name not in self._marks:
            return standing
        verdict, share = self._nearest(name, fingerprint(0))
        if self._has(name, "noise") and not (verdict == "useful" and share >= 1):
            earlier = (self._nearest(name, fingerprint(back + 1)) for back in range(steps))
            if any(each == "noise" and alike >= _SAME_MOMENT for each, alike in earlier):
                return _SHIFTS["noise"]
        return standing + _SHIFTS[verdict] * min(share, 1) ** 2

    def _asked_for(self, fingerprint: Fingerprint | None) -> set[str]:
        """Name the fragments that were marked useful at this very moment, or at its like."""
        nearest = ((name, *self._nearest(name, fingerprint)) for name in self._useful)
        return {n for n, verdict, share in nearest if verdict == "useful" and share >= _SAME_MOMENT}

    def _nearest(self, name: str, fingerprint: Fingerprint | None) -> tuple[str, float]:
        """Give the verdict of the most similar moment, and its resemblance; of ties, the latest."""
        weighted = [
            (verdict, resemblance(fingerprint, marked) if fingerprint else 0)
            for verdict, marked in self._marks[name]
        ]
        return max(weighted, key=lambda pair: round(pair[1], 2))

    def _has(self, name: str, verdict: str) -> bool:
        return any(each == verdict for each, _ in self._marks[name])


def _earlier(conversation: Conversation, back: int) -> Conversation:
    """Give the conversation as it stood some prompts ago. Tool calls come after their prompt."""
    if back and conversation.calls:
        return _earlier(Conversation(conversation.prompt, conversation.exchanges), back - 1)
    if not back:
        return conversation
    return Conversation(conversation.exchanges[-back].prompt, conversation.exchanges[:-back])


def _sure_candidates(
    names: set[str],
    candidates: Sequence[Candidate],
    cues: Sequence[Cue],
    walker: Walker,
    settings: Settings,
) -> Iterator[Candidate]:
    """Let some fragments pass, even those that the search has not found."""
    found = {address(each.passage): each for each in candidates}
    within = Filter(walker.collections_in(settings.tiers))
    for file in walker.index.outlines(within) if names - found.keys() else ():
        if address(file) in names - found.keys() and (passages := walker.passages(file.chunks)):
            probe = walker.probe_words(" ".join(cue.text for cue in cues), within, 1)
            found[address(file)] = Candidate(max(passages, key=probe.bm25), 0, None, None)
    for name in sorted(names & found.keys()):
        yield replace(found[name], score=max(found[name].score, _SURE_SCORE), barred_by=None)


def _shifted(candidate: Candidate, shift: float, settings: Settings) -> Candidate:
    if not shift:
        return candidate
    clamped = min(max(candidate.score, _EPSILON), 1 - _EPSILON)
    score = 1 / (1 + (1 - clamped) / clamped * math.exp(-shift))
    gated = settings.strategy == "drift"
    passes = score >= (CUT_OFFS[settings.eagerness] if gated else settings.min_similarity)
    barred_by = candidate.barred_by
    if barred_by is None and not passes:
        barred_by = "noise"
    elif barred_by == "gate" and passes:
        barred_by = None
    return replace(candidate, score=score, barred_by=barred_by)
