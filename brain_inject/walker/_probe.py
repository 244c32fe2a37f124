"""A text, made ready to be compared with passages."""

from dataclasses import dataclass

from fragments_indexer import Passage, Terms, Vector


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    """A query or a cue, with the passages that the index finds for it."""

    terms: Terms
    """Each of its terms, with how rare that is."""
    vector: Vector | None
    found: tuple[int, ...]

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
