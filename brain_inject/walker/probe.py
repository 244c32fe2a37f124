"""Texts and passages, made ready to be compared."""

from dataclasses import dataclass

import numpy as np

from fragments_indexer import Lookup, Passage, Terms, Vector

_NEAR_SHARE = 0.9
_SAMPLE_PADDING = 10
"""So many unrelated notes are imagined beside a sample, because a few notes make no crowd."""


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    """A query or a cue, with its lookups in the index."""

    terms: Terms
    """Each of its terms, with how rare that is."""
    repeats: Terms
    """Each of its terms, with a weight that grows, ever more slowly, with its count."""
    vector: Vector | None
    direction: Vector | None
    """The vector, without what all texts share."""
    lookups: tuple[Lookup, ...]

    @property
    def information(self) -> float:
        """How much its words say: their summed rarity."""
        return sum(self.terms.values())

    def similarity(self, passage: Passage) -> float | None:
        """Give the cosine, if both sides have a vector."""
        if self.vector is None or passage.vector is None:
            return None
        return float(self.vector @ passage.vector)

    def bm25(self, passage: Passage) -> float:
        """Score the words that the two share."""
        return sum(
            self.terms[t] * passage.terms[t] for t in self.terms.keys() & passage.terms.keys()
        )


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """What a passage is like, whatever it is compared with."""

    direction: Vector | None
    """Its vector without what all texts share; None if it has none that means something."""
    norm: float
    """The length of its vector of terms, each weighted by its rarity."""
    title_rarity: float
    """The summed rarity of its title's terms."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """Some notes of a collection, which show how near to a text its ordinary notes come."""

    texts: tuple[str, ...]
    directions: Vector
    neighbours: float = 0
    """How near a note typically is to the nearest tenth of the others."""
    scale: float = 1
    """The embedder's `nearness_scale`, which both kinds of nearness here include."""

    @classmethod
    def of(cls, texts: tuple[str, ...], directions: Vector, scale: float) -> "Sample":
        """Compare the notes with each other."""
        cosines = np.pad(directions @ directions.T, [(0, 0), (0, _SAMPLE_PADDING)])
        np.fill_diagonal(cosines, 0)
        neighbours = float(np.quantile(cosines, _NEAR_SHARE, axis=1).mean())
        return cls(texts, directions, scale * neighbours, scale)

    def ordinary_nearness(self, others: Vector) -> float:
        """Say how near the nearest tenth of the notes come to any of some other directions."""
        if not others.size:
            return 0
        nearness = np.append((others @ self.directions.T).max(axis=0), [0] * _SAMPLE_PADDING)
        return self.scale * float(np.sort(nearness)[round(_NEAR_SHARE * (len(nearness) - 1))])


NO_SAMPLE = Sample((), np.empty((0, 0), np.float32))
