"""What the knowledge store asks of Qdrant. Edge and the client have different classes for it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from .embeddings import Vector

VECTOR = "text"
SHELF = "shelf"
PAGE = 2000


class Point(NamedTuple):
    """Its payload names its shelves under `SHELF`: the one field that reads are filtered by."""

    id: int
    payload: dict[str, Any]
    vector: Vector | None = None


class Search(NamedTuple):
    """BM25 weighs a word by its rarity on these shelves, leaving the `hidden` points out."""

    shelves: list[str]
    question: Vector
    hidden: list[int]


class Points(Protocol):
    """One collection. A failure of the store is raised as `Unavailable`."""

    def upsert(self, points: Sequence[Point]) -> None: ...

    def delete(self, ids: list[int]) -> None: ...

    def payloads(self, shelf: str) -> Iterator[dict[str, Any]]: ...

    def similarities(self, search: Search, limit: int, among: list[int] | None) -> dict[int, float]:
        """By id, the exact similarity of the points that match best, of all or `among` some."""

    def reset(self) -> None: ...

    def close(self) -> None: ...
