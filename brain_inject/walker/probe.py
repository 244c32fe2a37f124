"""Texts and passages, made ready to be compared."""

from dataclasses import dataclass

from fragments_indexer import Passage, Terms, Vector


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    """A query or a cue, with the passages that the index finds for it."""

    terms: Terms
    """Each of its terms, with how rare that is."""
    repeats: Terms
    """Each of its terms, with a weight that grows, ever more slowly, with its count."""
    vector: Vector | None
    direction: Vector | None
    """The vector, without what all texts share."""
    found: tuple[int, ...]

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
