"""Nearest chunks by vector or by keyword, from a Qdrant server.

Each index has a Qdrant collection to itself, so no filter has to keep indexes apart.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fragments_indexer._errors import ServerUnavailableError
from fragments_indexer._filter import PAYLOAD_TYPES, Filter, payload_of
from fragments_indexer._markdown import digest_of
from fragments_indexer._records import Passage
from fragments_indexer._server_client import QdrantServer, models, translated_errors
from fragments_indexer._shard import Lookup, host_of

_DENSE, _SPARSE = "meaning", "words"
_SEAL = "server"
_IDS_PER_PAGE = 10_000


class ServerShard:
    """A shard on a server. While that is away, changes are left for `lacking` to find."""

    is_remote = True
    dead = 0  # a server frees their room by itself

    def __init__(self, server: QdrantServer, folder: Path) -> None:
        """Open the shard without calling the server."""
        self._server, self._seal = server, folder / _SEAL
        # Chunk ids come from the catalog beside this folder, so they hold for this machine only.
        owner = f"{host_of(folder.parent)}:{folder}"
        self._name = f"brain-{digest_of(owner.encode(errors='replace'))}"
        self._is_ours = self._seal.exists() and self._seal.read_bytes() == server.url.encode()
        """Whether the points there are of this catalog. After a crash, their ids may be reused."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self._has_vectors = self.intact = self.emptied = False
        self._is_compared = False
        self.outage: str | None = None

    def close(self) -> None:
        if self._is_ours:
            self._seal.write_bytes(self._server.url.encode())

    def answers(self) -> bool:
        with self._noting_outage():
            self._server.client.collection_exists(self._name)
            return True
        return False

    def lacking(self, ids: Sequence[int]) -> Sequence[int]:
        self.outage, self._is_compared = None, True
        with self._noting_outage():
            client = self._server.client
            if not (self._is_ours and client.collection_exists(self._name)):
                for name in (f"{self._name}-words", f"{self._name}-meaning"):  # release 0.1.0's
                    client.delete_collection(name)
                self._create_anew(None)
                self._is_ours = True
                return ids
            collection = client.get_collection(self._name)
            self._has_vectors = bool(collection.config.params.vectors)
            self._index_payload(PAYLOAD_TYPES.keys() - collection.payload_schema.keys())
            if surplus := self._ids(None) - set(ids):
                client.delete(self._name, models.PointIdsList(points=list(surplus)))
            with_vector = models.Filter(must=[models.HasVectorCondition(has_vector=_DENSE)])
            whole = self._ids(with_vector) if self._has_vectors else set()
            return [each for each in ids if each not in whole]
        return []

    def add(self, passages: Sequence[Passage]) -> None:
        if not (passages and self._takes_changes):
            return
        size = next((len(p.vector) for p in passages if p.vector is not None), None)
        with self._noting_outage():
            # A collection's vectors are declared when it is made, and their size is known only now.
            if size and not self._has_vectors:
                self._create_anew(size)
                self.emptied = True
            self._server.client.upsert(self._name, list(map(_point, passages)))

    add_vectors = add

    def remove(self, ids: Sequence[int]) -> None:
        if ids and self._takes_changes:
            with self._noting_outage():
                self._server.client.delete(self._name, models.PointIdsList(points=list(ids)))

    def find(self, lookups: Sequence[Lookup]) -> list[list[int]]:
        if self.outage and not self._is_ours:
            raise ServerUnavailableError(self.outage)
        # Until the collection has been looked at, it is taken to have vectors, as nearly all do.
        lacks_vectors = self._takes_changes and not self._has_vectors
        asked = [each for each in lookups if each.terms or (each.has_vector and not lacks_vectors)]
        if not (asked and self._is_ours):
            return [[] for _ in lookups]
        with translated_errors():
            answers = self._server.client.query_batch_points(self._name, list(map(_request, asked)))
        found = {
            lookup: [point.id for point in answer.points if isinstance(point.id, int)]
            for lookup, answer in zip(asked, answers, strict=True)
        }
        return [found.get(each, []) for each in lookups]

    @property
    def _takes_changes(self) -> bool:
        return self._is_compared and not self.outage

    @contextmanager
    def _noting_outage(self) -> Iterator[None]:
        try:
            with translated_errors():
                yield
        except ServerUnavailableError as error:
            self.outage = str(error)

    def _ids(self, within: models.Filter | None) -> set[int]:
        ids: set[int] = set()
        offset = None
        while True:
            points, offset = self._server.client.scroll(
                self._name, within, _IDS_PER_PAGE, offset=offset, with_payload=False
            )
            ids.update(point.id for point in points if isinstance(point.id, int))
            if offset is None:
                return ids

    def _create_anew(self, size: int | None) -> None:
        client, dot = self._server.client, models.Distance.DOT
        dense = {_DENSE: models.VectorParams(size=size, distance=dot)} if size else {}
        client.delete_collection(self._name)
        client.create_collection(self._name, dense, {_SPARSE: models.SparseVectorParams()})
        self._has_vectors = bool(size)
        self._index_payload(PAYLOAD_TYPES)

    def _index_payload(self, keys: Iterable[str]) -> None:
        for key in keys:
            kind = models.PayloadSchemaType(PAYLOAD_TYPES[key])
            self._server.client.create_payload_index(self._name, key, kind)


def _point(passage: Passage) -> models.PointStruct:
    vectors: dict[str, models.Vector] = {_SPARSE: _sparse(passage.terms)}
    if passage.vector is not None:
        vectors[_DENSE] = passage.vector.tolist()
    return models.PointStruct(id=passage.id, vector=vectors, payload=payload_of(passage))


def _request(lookup: Lookup) -> models.QueryRequest:
    query = lookup.query
    return models.QueryRequest(
        query=_sparse(query) if isinstance(query, dict) else query.tolist(),
        using=_DENSE if lookup.has_vector else _SPARSE,
        filter=_conditions(lookup.within),
        limit=lookup.limit,
        with_payload=False,
    )


def _conditions(within: Filter) -> models.Filter | None:
    must = [
        models.FieldCondition(key=key, match=models.MatchAny(any=any_of))
        for key, any_of in within.conditions()
    ]
    if days := within.day_range():
        must.append(models.FieldCondition(key="day", range=models.Range(gte=days[0], lte=days[1])))
    return models.Filter(must=[*must]) if must else None


def _sparse(terms: dict[int, float]) -> models.SparseVector:
    return models.SparseVector(indices=list(terms), values=list(terms.values()))
