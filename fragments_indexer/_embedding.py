"""Turn texts into vectors."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fragments_indexer import _background
from fragments_indexer._downloads import MULTILINGUAL_MODEL, is_pinned
from fragments_indexer._errors import ModelUnavailableError
from fragments_indexer._languages import is_english
from fragments_indexer._markdown import digest_of
from fragments_indexer._models import fingerprint_of, load_model
from fragments_indexer._precedence import Precedence
from fragments_indexer._triggers import one_line

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vector = NDArray[np.float32]

_NEARNESS_SCALES = {MULTILINGUAL_MODEL: 0.85}
_MAX_THREADS = 4
_CACHED_TEXTS = 512
_TRIAL_SENTENCES = 48
"""Over 512 tokens, the most that many models take."""
_MIN_TRANSLATION_SIMILARITY = 0.4


class Embedder:
    """One embedding model, shared by every index in the process.

    Texts go through the model one at a time on single-threaded workers. That is faster and
    smaller than batching, and an int8 vector would otherwise depend on its batch mates.
    """

    def __init__(self, model: str, cache: Path, threads: int | None = None) -> None:
        """Take a fastembed model's name, or the absolute path of an ONNX model's folder."""
        self.model = model
        self.fingerprint = fingerprint_of(model)
        """Identifies the model's weights. Vectors from different weights cannot be compared."""
        self.nearness_scale = _NEARNESS_SCALES.get(model, 1.0)
        """Brings its similarity of loosely related texts to the level of the default model's."""
        self.precedence = Precedence()
        self.threads = threads or min(os.cpu_count() or 1, _MAX_THREADS)
        self._cache = cache
        self._loaded: TextEmbedding | None = None
        self._foreground = ThreadPoolExecutor(self.threads, "embed-now")
        self._background = ThreadPoolExecutor(self.threads, "embed-later")
        self._submit_cached = lru_cache(_CACHED_TEXTS)(self._submit)
        self._centre: Vector = np.zeros(1, np.float32)
        self._multilingual = False
        self.ready = False
        """Whether `load` has succeeded."""

    def load(self) -> None:
        """Load the model, downloading it first if the cache lacks it."""
        self._loaded = load_model(self.model, self._cache)
        self._submit_cached.cache_clear()
        first, *translations = self._try_out()
        self._centre = self._find_centre(first)
        similarity = self.centred(np.array(translations)) @ self.centred(first)
        self._multilingual = bool(similarity.min() > _MIN_TRANSLATION_SIMILARITY)
        self.ready = True

    def understands(self, text: str) -> bool:
        """Say whether the model is loaded and knows a text's language."""
        return self.ready and (self._multilingual or is_english(text))

    def unreadable_share(self, texts: Sequence[str]) -> float:
        """Give the share of some texts whose language it cannot read. It is not for one text."""
        if self._multilingual or not texts:
            return 0
        return sum(not (is_english(t) and _background.is_familiar(t)) for t in texts) / len(texts)

    def centred(self, vectors: Vector) -> Vector:
        """Subtract the background's mean vector and normalise, so unrelated texts score about 0."""
        shifted = vectors - self._centre
        return np.asarray(shifted / np.linalg.norm(shifted, axis=-1, keepdims=True))

    def prefetch(self, texts: Sequence[str]) -> None:
        """Start embedding texts for `embed`, the longest first so the workers finish together."""
        for text in sorted(texts, key=len, reverse=True):
            self._submit_cached(text)

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """Give each text's unit vector, as soon as possible. A recent text costs nothing."""
        return [future.result() for future in list(map(self._submit_cached, texts))]

    def embed_in_background(self, texts: Sequence[str]) -> list[Vector]:
        """Give the same vectors as `embed`, pausing for urgent work."""

        def embed_when_idle(text: str) -> Vector:
            self.precedence.wait_for_urgent()
            return self._embed_one(text)

        return list(self._background.map(embed_when_idle, texts))

    def _try_out(self) -> list[Vector]:
        """Embed the translations, and a text of full length, which is where many a model fails."""
        texts = list(_background.TRANSLATIONS)
        if not is_pinned(self.model):  # those are known to take it, and it delays every start
            texts.append(texts[0] * _TRIAL_SENTENCES)
        try:
            vectors = self.embed(texts)
            if not np.isfinite(vectors).all():
                raise ValueError("its vectors are not numbers")
        except Exception as error:  # onnxruntime and tokenizers share no narrower base
            self._loaded = None
            cause = one_line(str(error))
            raise ModelUnavailableError(f"the model {self.model} cannot run: {cause}") from error
        return vectors[: len(_background.TRANSLATIONS)]

    def _submit(self, text: str) -> Future[Vector]:
        return self._foreground.submit(self._embed_one, text)

    def _embed_one(self, text: str) -> Vector:
        if self._loaded is None:
            raise ModelUnavailableError(f"the model {self.model} is not loaded")
        (vector,) = self._loaded.embed([text.encode(errors="replace").decode()])
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)

    def _find_centre(self, sample: Vector) -> Vector:
        """Average the background. That takes seconds, so the result is kept beside the models."""
        texts = _background.passages()
        file = self._cache / f"centre-{digest_of(sample.tobytes() + repr(texts).encode())}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(file))
        centre: Vector = np.mean(list(self._foreground.map(self._embed_one, texts)), axis=0)
        with suppress(OSError):
            np.save(file, centre)
        return centre
