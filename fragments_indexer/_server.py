"""Nearest chunks by vector or by keyword, from a Qdrant server.

Each index has two Qdrant collections to itself, so no filter has to keep indexes apart. They are
two because keywords are indexed before a model has loaded and told the size of its vectors.
"""

import json
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fragments_indexer._embedding import Vector
from fragments_indexer._errors import IndexerError
from fragments_indexer._filter import PAYLOAD_TYPES, Filter, payload_of
from fragments_indexer._keywords import Terms
from fragments_indexer._markdown import digest_of
from fragments_indexer._records import Passage

try:
    from qdrant_client import QdrantClient, models
    from qdrant_client.http.exceptions import ApiException
except ImportError as error:
    raise IndexerError(
        "a Qdrant server needs an extra: in the brain-inject checkout, run "
        'pipx install --force ".[qdrant]", or without pipx, pip install ".[qdrant]"'
    ) from error

_VECTOR_NAME = "chunk"
_SEAL = "server.json"
_TIMEOUT_S = 5


def connect(url: str, api_key: str | None) -> QdrantClient:
    """Make a client, without calling the server yet."""
    return QdrantClient(url=url, api_key=api_key, timeout=_TIMEOUT_S, check_compatibility=False)


class ServerShard:
    """A shard on a server. It opens empty unless it was closed cleanly and lost no points since."""

    dead = 0  # a server frees their room by itself

    def __init__(self, client: QdrantClient, folder: Path) -> None:
        self._client = client
        self._seal = folder / _SEAL
        # Chunk ids come from the catalog beside this folder, so they hold for this machine only.
        owner = digest_of(f"{socket.gethostname()}:{folder}".encode(errors="replace"))
        self._words, self._meaning = f"brain-{owner}-words", f"brain-{owner}-meaning"
        sealed = self._seal.read_text() if self._seal.exists() else None
        with _as_indexer_error():
            self.intact = sealed == self._seal_text()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            if not self.intact:
                for name in filter(client.collection_exists, (self._words, self._meaning)):
                    client.delete_collection(name)
                self._create(self._words, None)
            self._has_vectors = client.collection_exists(self._meaning)

    def close(self) -> None:
        if self.intact:
            with suppress(ApiException):  # unsealed, it is refilled from the catalog
                self._seal.write_text(self._seal_text())

    def add(self, passages: Sequence[Passage]) -> None:
        self._upsert(self._words, [(passage, _sparse(passage.terms)) for passage in passages])
        self.add_vectors(passages)

    def add_vectors(self, passages: Sequence[Passage]) -> None:
        points = [(p, p.vector.tolist()) for p in passages if p.vector is not None]
        if points and not self._has_vectors:
            with _as_indexer_error():
                self._create(self._meaning, len(points[0][1]))
            self._has_vectors = True
        self._upsert(self._meaning, points)

    def remove(self, ids: Sequence[int]) -> None:
        if ids:
            with _as_indexer_error():
                for name in [self._words, self._meaning] if self._has_vectors else [self._words]:
                    self._client.delete(name, models.PointIdsList(points=list(ids)))

    def nearest(self, vector: Vector, limit: int, within: Filter) -> list[int]:
        if not self._has_vectors:
            return []
        return self._query(self._meaning, vector.tolist(), limit, within)

    def matching(self, terms: Terms, limit: int, within: Filter) -> list[int]:
        return self._query(self._words, _sparse(terms), limit, within) if terms else []

    def _query(
        self, name: str, vector: list[float] | models.SparseVector, limit: int, within: Filter
    ) -> list[int]:
        must = [
            models.FieldCondition(key=key, match=models.MatchAny(any=any_of))
            for key, any_of in within.conditions()
        ]
        if days := within.day_range():
            between = models.Range(gte=days[0], lte=days[1])
            must.append(models.FieldCondition(key="day", range=between))
        conditions = models.Filter(must=[*must]) if must else None
        with _as_indexer_error():
            found = self._client.query_points(
                name,
                vector,
                using=_VECTOR_NAME,
                query_filter=conditions,
                limit=limit,
                with_payload=False,
            )
        return [point.id for point in found.points if isinstance(point.id, int)]

    def _upsert(
        self, name: str, vectors: Sequence[tuple[Passage, list[float] | models.SparseVector]]
    ) -> None:
        points = [
            models.PointStruct(
                id=passage.id, vector={_VECTOR_NAME: vector}, payload=payload_of(passage)
            )
            for passage, vector in vectors
        ]
        if points:
            with _as_indexer_error():
                self._client.upsert(name, points)

    def _create(self, name: str, size: int | None) -> None:
        dense = (
            {_VECTOR_NAME: models.VectorParams(size=size, distance=models.Distance.DOT)}
            if size
            else {}
        )
        sparse = None if size else {_VECTOR_NAME: models.SparseVectorParams()}
        if not self._client.collection_exists(name):
            self._client.create_collection(name, dense, sparse)
        for key, kind in PAYLOAD_TYPES.items():
            self._client.create_payload_index(name, key, models.PayloadSchemaType(kind))

    def _seal_text(self) -> str:
        names = filter(self._client.collection_exists, (self._words, self._meaning))
        counts = {name: self._client.count(name).count for name in names}
        return json.dumps([self._client.init_options.get("url"), counts])


@contextmanager
def _as_indexer_error() -> Iterator[None]:
    try:
        yield
    except ApiException as error:
        cause = " ".join(str(error).split())
        raise IndexerError(f"cannot use the Qdrant server: {cause}") from error


def _sparse(terms: Terms) -> models.SparseVector:
    return models.SparseVector(indices=list(terms), values=list(terms.values()))
