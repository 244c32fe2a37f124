"""Nearest chunks by vector or by keyword, from Qdrant Edge.

Edge holds the interpreter's lock while it works, so nothing slow may run while prompts are
served. Hence no graph index (8-bit vectors are scanned instead) and no flush before closing.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import qdrant_edge as edge

from fragments_indexer._filter import PAYLOAD_TYPES, Filter, payload_of
from fragments_indexer._keywords import Terms
from fragments_indexer._records import Passage
from fragments_indexer._shard import Lookup

_DENSE, _SPARSE = "meaning", "words"
_SEAL = "seal.json"


class EdgeShard:
    """A shard on disk. It opens empty unless it was closed cleanly and is still as it was left."""

    is_remote = emptied = False
    outage: str | None = None

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.intact = self._load()
        if not self.intact:
            self._create()

    def close(self) -> None:
        """Write everything out, and seal the folder if it holds all that it should."""
        try:
            self._shard.flush()
        finally:
            self._shard.close()
        if self.intact:
            seal = {"files": self._stamps(), "dead": self.dead, "has_vectors": self._has_vectors}
            (self._folder / _SEAL).write_text(json.dumps(seal))

    def add(self, passages: Sequence[Passage]) -> None:
        self._ensure_dense_vector(passages)
        points = [
            edge.Point(p.id, {_SPARSE: _sparse(p.terms), **_dense(p)}, payload_of(p))
            for p in passages
        ]
        self._shard.update(edge.UpdateOperation.upsert_points(points))

    def add_vectors(self, passages: Sequence[Passage]) -> None:
        """Set vectors of existing points. Edge refuses any other, and `add` will bring those."""
        self._ensure_dense_vector(passages)
        found = self._shard.retrieve(
            [p.id for p in passages], with_payload=False, with_vector=False
        )
        present = {point.id for point in found}
        vectors = [edge.PointVectors(p.id, {**_dense(p)}) for p in passages if p.id in present]
        self._shard.update(edge.UpdateOperation.update_vectors(vectors))

    def remove(self, ids: Sequence[int]) -> None:
        self.dead += len(ids)
        self._shard.update(edge.UpdateOperation.delete_points(list(ids)))

    def answers(self) -> bool:
        return True

    def lacking(self, ids: Sequence[int]) -> Sequence[int]:
        return ids

    def find(self, lookups: Sequence[Lookup]) -> list[list[int]]:
        return list(map(self._find, lookups))

    def _find(self, lookup: Lookup) -> list[int]:
        if not (self._has_vectors if lookup.has_vector else lookup.terms):
            return []
        if isinstance(lookup.query, dict):
            query = edge.Query.Nearest(_sparse(lookup.query), _SPARSE)
        else:
            query = edge.Query.Nearest(lookup.query.tolist(), _DENSE)
        request = edge.QueryRequest(lookup.limit, query=query, filter=_conditions(lookup.within))
        return [point.id for point in self._shard.query(request) if isinstance(point.id, int)]

    def _load(self) -> bool:
        try:
            seal = json.loads((self._folder / _SEAL).read_bytes())
            (self._folder / _SEAL).unlink()
            # Reading a mapped file that was cut short would kill the process, so look first.
            if seal["files"] != self._stamps():
                return False
            self.dead: int = seal["dead"]
            self._has_vectors: bool = seal["has_vectors"]
            self._shard = edge.EdgeShard.load(str(self._folder))
        except Exception:  # noqa: BLE001 - Edge raises the base class; any cause has the same cure
            return False
        return True

    def _create(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        config = edge.EdgeConfig(
            sparse_vectors={_SPARSE: edge.EdgeSparseVectorParams()},
            payload_memory=edge.Memory.Cold,
            max_search_threads=1,
            wal_enabled=False,
        )
        self._shard = edge.EdgeShard.create(str(self._folder), config)
        self.dead, self._has_vectors = 0, False
        for key, kind in PAYLOAD_TYPES.items():
            schema = getattr(edge.PayloadSchemaType, kind.title())
            self._shard.update(edge.UpdateOperation.create_field_index(key, schema))

    def _ensure_dense_vector(self, passages: Sequence[Passage]) -> None:
        """Declare the vectors' size when the first arrives: keywords are indexed without them."""
        size = next((len(p.vector) for p in passages if p.vector is not None), None)
        if size and not self._has_vectors:
            self._shard.update(
                edge.UpdateOperation.create_dense_vector(
                    _DENSE, size, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Turbo8
                )
            )
            self._has_vectors = True

    def _stamps(self) -> dict[str, str]:
        files = ((file, file.stat()) for file in self._folder.rglob("*") if file.is_file())
        return {
            str(file.relative_to(self._folder)): f"{info.st_size}:{info.st_mtime_ns}"
            for file, info in files
        }


def _sparse(terms: Terms) -> edge.SparseVector:
    ids = sorted(terms)
    return edge.SparseVector(ids, [terms[term] for term in ids])


def _dense(passage: Passage) -> dict[str, list[float]]:
    return {} if passage.vector is None else {_DENSE: passage.vector.tolist()}


def _conditions(within: Filter) -> edge.Filter | None:
    must = [edge.FieldCondition(key, edge.MatchAny(any_of)) for key, any_of in within.conditions()]
    if days := within.day_range():
        must.append(edge.FieldCondition("day", range=edge.RangeFloat(gte=days[0], lte=days[1])))
    return edge.Filter(must=[*must]) if must else None
