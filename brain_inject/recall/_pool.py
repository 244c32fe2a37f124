"""What a search hands to the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from brain_inject.recall._cues import Cue
from brain_inject.recall._firing import Fired
from brain_inject.walker.probe import Probe, Profile, Sample
from fragments_indexer import Passage, Triggers, Vector

Column = NDArray[np.floating]
"""One number for each passage."""


@dataclass(frozen=True, slots=True)
class CandidatePool:
    """A moment's cues, and the passages that they found in one index."""

    cues: Sequence[Cue]
    probes: Sequence[Probe]
    weights: NDArray[np.float64]
    passages: Sequence[Passage]
    """The passages found. Those of one fragment follow each other."""
    profiles: Sequence[Profile]
    chunks: int
    """The size of the index."""
    triggers: Sequence[Triggers] = ()
    """The triggers of each passage's fragment."""
    fired: Sequence[Fired] = ()
    files_with_triggers: int = 0
    """How many files of the index say when they matter."""
    samples: Mapping[str, Sample] = field(default_factory=dict)
    """A sample of each collection that has a passage here, once it has vectors."""

    @property
    def in_turn(self) -> bool:
        """Whether the moment follows tool calls, and not a prompt."""
        return self.cues[0].from_call


def stack(vectors: Sequence[Vector | None]) -> Vector:
    """Stack vectors, with zeros for those that are missing."""
    zeros = np.zeros(max((len(v) for v in vectors if v is not None), default=0), np.float32)
    return np.array([zeros if vector is None else vector for vector in vectors])
