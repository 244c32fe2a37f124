"""Tell one fact in several wordings from facts that disagree.

Vectors see that two notes are about one thing, but not whether they agree on it. For that there
are four cheap signs, and any one of them keeps both notes.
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
    r"|n['’]t)\b((?: +[\w-]+){1,4})",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"\b\w*\d\w*|(?<=[a-z,] )[A-Z]\w+")


def compare(
    passages: Sequence[Passage], profiles: Sequence[Profile]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Say for each pair whether it shares a subject, and whether it is about the very same thing."""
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
    repeated = set()
    for at in np.flatnonzero(passed).tolist():
        if earlier := [other for other in kept if alike[at, other]]:
            claims = {int(i): _Claim.of(passages[i]) for i in np.flatnonzero(alike[at])}
            odd = _odd_ones(claims, spoken)
            if any(odd.isdisjoint({at, i}) and claims[at].agrees(claims[i]) for i in earlier):
                repeated.add(at)
                continue
        kept.append(at)
    return repeated


@dataclass(frozen=True, slots=True)
class _Claim:
    terms: Set[int]
    denials: Sequence[Set[int]]
    particulars: Set[int]
    """Numbers and names."""

    @classmethod
    def of(cls, passage: Passage) -> "_Claim":
        text = plain(passage.text)
        return cls(
            terms=terms_of(text).keys(),
            denials=[terms_of(denied).keys() for denied in _NEGATED.findall(text)],
            particulars=terms_of(" ".join(_PARTICULAR.findall(text))).keys(),
        )

    def agrees(self, other: "_Claim") -> bool:
        swaps_particulars = self.particulars - other.terms and other.particulars - self.terms
        swaps_one_word = len(self.terms - other.terms) == len(other.terms - self.terms) == 1
        return not (
            swaps_particulars or swaps_one_word or self._denies(other) or other._denies(self)
        )

    def _denies(self, other: "_Claim") -> bool:
        """Say whether this denies something that the other speaks of and does not deny."""
        also_denied = set().union(*other.denials)
        return any(
            2 * len(denial & (other.terms - also_denied)) > len(denial)
            or (denial & other.terms and other.denials and not denial & also_denied)
            for denial in self.denials
        )


def _odd_ones(claims: dict[int, _Claim], spoken: Set[int]) -> set[int]:
    """Find those that lack a word on which all the other wordings agree, and which is news."""
    if len(claims) <= _LEAST_CONSENSUS:
        return set()
    return {
        at
        for at, claim in claims.items()
        if set.intersection(*(set(c.terms) for c in claims.values() if c is not claim))
        - claim.terms
        - spoken
    }
