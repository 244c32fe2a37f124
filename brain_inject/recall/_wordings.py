"""Tell one fact in several wordings from facts that disagree.

Vectors see that two notes are about one thing, but not whether they agree on it. For that there
are a few cheap signs, and any one of them keeps both notes.
"""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brain_inject.walker import Profile
from fragments_indexer import Passage, plain, terms_of

_RELATED, _ALIKE_IF_SHORT, _ALIKE = 0.3, 0.62, 0.9
_SHORT_CHARS = 400
_LEAST_CONSENSUS = 3

_NEGATED = re.compile(
    r"(?:\b(?:not|never|no|cannot|without|avoid|stopped|dropped|instead of|rather than|over)"
    r"|n['’]t)\b([^.,;:]*)|(?:^|(?<=[.,;:]))([^.,;:]*)\b(?:forbidden|banned|prohibited)",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"\b\w*\d\w*|(?<=[a-z,] )[A-Z]\w+")


def compare(
    passages: Sequence[Passage], profiles: Sequence[Profile]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Say for each pair whether it shares a subject, and whether it is about one thing."""
    directions = [profile.direction for profile in profiles if profile.direction is not None]
    if len(directions) == len(passages):
        likeness = np.array(directions) @ np.array(directions).T
    else:
        terms = [passage.terms.keys() for passage in passages]
        likeness = np.array(
            [[2 * len(a & b) / (len(a) + len(b) or 1) for b in terms] for a in terms]
        )
    short = np.array([len(passage.text) <= _SHORT_CHARS for passage in passages])
    alike = likeness >= np.where(np.outer(short, short), _ALIKE_IF_SHORT, _ALIKE)
    np.fill_diagonal(alike, val=True)
    for middle in range(len(alike)):  # two wordings may be alike only by way of a third
        alike |= np.outer(alike[middle], alike[middle])
    return likeness >= _RELATED, alike


def repeats(
    passages: Sequence[Passage],
    alike: NDArray[np.bool_],
    passed: NDArray[np.bool_],
    spoken: Set[int],
) -> set[int]:
    """Pick out those that only say again what an earlier one says. `spoken` is the talk's terms."""
    kept: list[int] = []
    repeated: set[int] = set()
    for at in map(int, np.flatnonzero(passed)):
        if earlier := [other for other in kept if alike[at, other]]:
            claims = {i: _Claim.of(passages[i]) for i in map(int, np.flatnonzero(alike[at]))}
            odd = _dissenters(claims, spoken)
            if any(
                odd.isdisjoint({at, i}) and not claims[at].contradicts(claims[i]) for i in earlier
            ):
                repeated.add(at)
                continue
        kept.append(at)
    return repeated


@dataclass(frozen=True, slots=True)
class _Claim:
    terms: set[int]
    denied: set[int]
    particulars: set[int]
    """Numbers and names."""

    @classmethod
    def of(cls, passage: Passage) -> "_Claim":
        text = plain(passage.text)
        denials = (after or before for after, before in _NEGATED.findall(text))
        parts = text, " ".join(denials), " ".join(_PARTICULAR.findall(text))
        return cls(*(set(terms_of(part)) for part in parts))

    def contradicts(self, other: "_Claim") -> bool:
        """Say whether a number or name is swapped, or one denies what the other says."""
        if self.particulars - other.terms and other.particulars - self.terms:
            return True
        mine = self.denied & (other.terms - other.denied)
        theirs = other.denied & (self.terms - self.denied)
        if self.denied and other.denied:
            return bool(mine and theirs)
        return 0 < len(self.denied | other.denied) <= 2 * len(mine | theirs)


def _dissenters(claims: dict[int, _Claim], spoken: Set[int]) -> set[int]:
    """Find those that lack an answer, a word that the talk lacks too, on which the others agree.

    Among too few to have a consensus, that shows only as one word changed in the same sentence.
    """
    dissenters = set()
    for at, claim in claims.items():
        others = [other.terms for other in claims.values() if other is not claim]
        agreed = set.intersection(*others)
        swapped = len(agreed - claim.terms) == len(claim.terms - agreed) == 1
        if agreed - claim.terms - spoken and (len(others) >= _LEAST_CONSENSUS or swapped):
            dissenters.add(at)
    return dissenters
