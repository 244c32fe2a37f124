"""Find candidates that repeat one fact, and tell them from facts that disagree.

Vectors see that two notes are about one thing, but not whether they agree on it. For that there
are a few cheap signs, and any one of them keeps both notes.
"""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brain_inject.walker.probe import Profile
from fragments_indexer import Passage, plain, terms_of

_RELATED, _ALIKE_IF_SHORT, _ALIKE = 0.3, 0.62, 0.9
_SHORT_CHARS = 400
_MIN_CONSENSUS = 3

_NEGATED = re.compile(
    r"(?:\b(?:not|never|no|cannot|without|avoid|stopped|dropped|instead of|rather than|over)"
    r"|n['’]t)\b([^.,;:]*)|(?:^|(?<=[.,;:]))([^.,;:]*)\b(?:forbidden|banned|prohibited)",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"\b\w*\d\w*|(?<=[a-z,] )[A-Z]\w+")


def compare_subjects(
    passages: Sequence[Passage], profiles: Sequence[Profile]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Give two matrices over the pairs of passages: which are related, and which are alike.

    Related passages are on one subject, and compete in the gate. Alike ones are nearer still, and
    may be duplicates.
    """
    directions = [profile.direction for profile in profiles if profile.direction is not None]
    if len(directions) == len(passages):
        similarity = np.array(directions) @ np.array(directions).T
    else:
        terms = [passage.terms.keys() for passage in passages]
        similarity = np.array(
            [[2 * len(a & b) / (len(a) + len(b) or 1) for b in terms] for a in terms]
        )
    short = np.array([len(passage.text) <= _SHORT_CHARS for passage in passages])
    alike = similarity >= np.where(np.outer(short, short), _ALIKE_IF_SHORT, _ALIKE)
    np.fill_diagonal(alike, val=True)
    for middle in range(len(alike)):  # two wordings may be alike only by way of a third
        alike |= np.outer(alike[middle], alike[middle])
    return similarity >= _RELATED, alike


def find_duplicates(
    passages: Sequence[Passage],
    alike: NDArray[np.bool_],
    passed: NDArray[np.bool_],
    cue_terms: Set[int],
) -> set[int]:
    """Give the indexes of the passed passages that only repeat an earlier one."""
    kept: list[int] = []
    duplicates: set[int] = set()
    for i in map(int, np.flatnonzero(passed)):
        if earlier := [other for other in kept if alike[i, other]]:
            statements = {j: _Statement.of(passages[j]) for j in map(int, np.flatnonzero(alike[i]))}
            dissenters = _dissenters(statements, cue_terms)
            if any(
                dissenters.isdisjoint({i, j}) and not statements[i].contradicts(statements[j])
                for j in earlier
            ):
                duplicates.add(i)
                continue
        kept.append(i)
    return duplicates


@dataclass(frozen=True, slots=True)
class _Statement:
    terms: set[int]
    denied: set[int]
    particulars: set[int]
    """The terms that are numbers or names."""

    @classmethod
    def of(cls, passage: Passage) -> "_Statement":
        text = plain(passage.text)
        denials = (after or before for after, before in _NEGATED.findall(text))
        return cls(
            terms=set(terms_of(text)),
            denied=set(terms_of(" ".join(denials))),
            particulars=set(terms_of(" ".join(_PARTICULAR.findall(text)))),
        )

    def contradicts(self, other: "_Statement") -> bool:
        """Say whether a number or name is swapped, or one denies what the other says."""
        if self.particulars - other.terms and other.particulars - self.terms:
            return True
        denied_here = self.denied & (other.terms - other.denied)
        denied_there = other.denied & (self.terms - self.denied)
        if self.denied and other.denied:
            return bool(denied_here and denied_there)
        return 0 < len(self.denied | other.denied) <= 2 * len(denied_here | denied_there)


def _dissenters(statements: dict[int, _Statement], cue_terms: Set[int]) -> set[int]:
    """Find the statements that lack a term which all the others have and the cues do not.

    Such a term is likely to be the answer. With too few others for a consensus, this counts only if
    exactly one word was swapped.
    """
    dissenters = set()
    for i, statement in statements.items():
        others = [other.terms for other in statements.values() if other is not statement]
        agreed = set.intersection(*others)
        swapped = len(agreed - statement.terms) == len(statement.terms - agreed) == 1
        if agreed - statement.terms - cue_terms and (len(others) >= _MIN_CONSENSUS or swapped):
            dissenters.add(i)
    return dissenters
