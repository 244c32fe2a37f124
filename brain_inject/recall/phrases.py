"""Match `when` phrases against past prompts, to show a person where they would have fired."""

from collections.abc import Sequence

import numpy as np

from brain_inject.recall._firing import MIN_NAMED_STRENGTH, strength_of
from fragments_indexer import Embedder


def prompts_that_fire(
    phrases: Sequence[str], prompts: Sequence[str], embedder: Embedder
) -> list[list[int]]:
    """Give, for each phrase, the positions of the prompts that are near enough to count."""
    readable = [at for at, text in enumerate(prompts) if text and embedder.understands(text)]
    if not (phrases and readable):
        return [[] for _ in phrases]
    said = np.array(embedder.embed_in_background([prompts[at] for at in readable]))
    return [
        [
            at
            for at, cosine in zip(readable, (said @ vector).tolist(), strict=True)
            if strength_of(cosine) >= MIN_NAMED_STRENGTH
        ]
        for vector in embedder.embed_in_background(phrases)
    ]
