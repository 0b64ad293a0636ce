"""Keeps a collection on a Qdrant server, through qdrant-client."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException

from ...schemas.errors import BadInput, Unavailable
from .embeddings import Sparse, Vector
from .points import PAGE, SCOPE, VECTOR, Point, Search

_TIMEOUT_S = 30


def connect(url: str, api_key: str | None) -> QdrantClient:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return QdrantClient(url, api_key=api_key, timeout=_TIMEOUT_S, check_compatibility=False)
    except ValueError:
        pass
    raise BadInput("write HOTSTOVE_QDRANT_URL like http://host:6333")


class ServerPoints:
    def __init__(self, client: QdrantClient, collection: str, dimensions: int | None) -> None:
        self._client = client
        self._collection = collection
        self._dimensions = dimensions
        with _failures():
            if not client.collection_exists(collection):
                self._create()

    def upsert(self, points: Sequence[Point]) -> None:
        made = [
            models.PointStruct(
                id=point.id,
                vector={} if point.vector is None else {VECTOR: _vector(point.vector)},
                payload=point.payload,
            )
            for point in points
        ]
        with _failures():
            self._client.upsert(self._collection, made, wait=True)

    def delete(self, ids: list[int]) -> None:
        with _failures():
            self._client.delete(self._collection, models.PointIdsList(points=[*ids]), wait=True)

    def payloads(self, scope: str) -> Iterator[dict[str, Any]]:
        offset = None
        while True:
            with _failures():
                records, offset = self._client.scroll(
                    self._collection, _within([scope], []), limit=PAGE, offset=offset
                )
            yield from (record.payload or {} for record in records)
            if offset is None:
                return

    def retrieve(self, ids: list[int]) -> list[dict[str, Any]]:
        with _failures():
            return [record.payload or {} for record in self._client.retrieve(self._collection, ids)]

    def similarities(self, search: Search, limit: int, among: list[int] | None) -> dict[int, float]:
        visible = _within(search.scopes, search.hidden)
        sparse = isinstance(search.question, Sparse)
        rarity = models.IdfCorpusParams(corpus=visible) if sparse else None
        with _failures():
            found = self._client.query_points(
                self._collection,
                _vector(search.question),
                using=VECTOR,
                query_filter=visible if among is None else _among(among),
                search_params=models.SearchParams(exact=True, idf=rarity),
                limit=limit,
                with_payload=False,
            )
        return {cast(int, hit.id): hit.score for hit in found.points}

    def reset(self) -> None:
        with _failures():
            self._client.delete_collection(self._collection)
            self._create()

    def close(self) -> None:
        self._client.close()

    def _create(self) -> None:
        if self._dimensions is None:
            sparse = models.SparseVectorParams(modifier=models.Modifier.IDF)
            self._client.create_collection(self._collection, sparse_vectors_config={VECTOR: sparse})
        else:
            dense = models.VectorParams(size=self._dimensions, distance=models.Distance.COSINE)
            self._client.create_collection(self._collection, {VECTOR: dense})
        self._client.create_payload_index(self._collection, SCOPE, models.PayloadSchemaType.KEYWORD)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (ApiException, QdrantException) as error:
        raise Unavailable(
            f"Qdrant failed: {str(error)[:500]}; "
            "check that the server at HOTSTOVE_QDRANT_URL is running"
        ) from error


def _vector(vector: Vector) -> models.SparseVector | list[float]:
    if isinstance(vector, Sparse):
        return models.SparseVector(indices=vector.indices, values=vector.values)
    return vector


def _among(ids: list[int]) -> models.Filter:
    return models.Filter(must=[models.HasIdCondition(has_id=[*ids])])


def _within(scopes: list[str], hidden: list[int]) -> models.Filter:
    return models.Filter(
        must=[models.FieldCondition(key=SCOPE, match=models.MatchAny(any=scopes))],
        must_not=[models.HasIdCondition(has_id=[*hidden])] if hidden else None,
    )
