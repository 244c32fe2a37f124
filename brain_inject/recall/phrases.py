"""Match `when` phrases against past prompts, to show a person where they would have fired."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from brain_inject.recall._firing import MIN_NAMED_STRENGTH, strength_of
from fragments_indexer import Embedder, Vector


def prompts_that_fire(
    phrases: Sequence[str], prompts: Sequence[str], embedder: Embedder
) -> list[list[int]]:
    """Give, for each phrase, the positions of the prompts that are near enough to count."""
    readable = [at for at, text in enumerate(prompts) if text and embedder.understands(text)]
    if not (phrases and readable):
        return [[] for _ in phrases]
    with ThreadPoolExecutor(embedder.threads) as workers:
        said = np.array(list(workers.map(lambda at: _vector_of(prompts[at], embedder), readable)))
    return [
        [
            at
            for at, cosine in zip(readable, (said @ vector).tolist(), strict=True)
            if strength_of(cosine) >= MIN_NAMED_STRENGTH
        ]
        for vector in embedder.embed_in_background(phrases)
    ]


@lru_cache(1024)  # the page asks about the same prompts at every pause in typing
def _vector_of(prompt: str, embedder: Embedder) -> Vector:
    return embedder.embed_in_background([prompt])[0]
