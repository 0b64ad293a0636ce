"""Turns text into vectors: with BM25 by default, or a dense model with the fastembed extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import qdrant_edge

from ...schemas.errors import BadInput, Unavailable

DENSE_MODEL = "Xenova/all-MiniLM-L6-v2"


class Sparse(NamedTuple):
    indices: list[int]
    values: list[float]


Vector = Sparse | list[float]


class Embedding(Protocol):
    name: str
    dimensions: int | None  # None when the vectors are sparse.

    def documents(self, texts: Sequence[str]) -> list[Vector]: ...

    def question(self, text: str) -> Vector: ...

    def top_similarity(self, best: float) -> float:
        """Returns the similarity that earns all relevance points, given the best one found."""


class Bm25:
    name = "bm25"
    dimensions: int | None = None

    def __init__(self) -> None:
        # A chunk is a sentence or two, where the default length is that of a page.
        self._model = qdrant_edge.Bm25(qdrant_edge.Bm25Config(avg_len=20))

    def documents(self, texts: Sequence[str]) -> list[Vector]:
        return [Sparse(v.indices, v.values) for v in map(self._model.embed_document, texts)]

    def question(self, text: str) -> Vector:
        vector = self._model.embed_query(text)
        return Sparse(vector.indices, vector.values)

    def top_similarity(self, best: float) -> float:
        return best  # BM25 has no scale of its own.


class Dense:
    name = "minilm"
    dimensions: int | None = 384

    def __init__(self, cache: Path | None = None) -> None:
        """Downloads the model from Hugging Face, unless the folder `cache` holds it."""
        try:
            from fastembed import TextEmbedding
            from fastembed.common.model_description import ModelSource, PoolingType
        except ImportError:
            raise BadInput(
                'dense vectors need the fastembed extra: pip install ".[fastembed]" in a clone'
            ) from None
        if all(known["model"] != DENSE_MODEL for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                DENSE_MODEL,
                PoolingType.MEAN,
                normalization=True,
                sources=ModelSource(hf=DENSE_MODEL),
                dim=384,
                model_file="onnx/model.onnx",  # The quantized file's vectors vary with batching.
            )
        try:
            self._model = TextEmbedding(DENSE_MODEL, cache_dir=str(cache) if cache else None)
        except (ValueError, OSError) as error:
            raise Unavailable(
                f"{DENSE_MODEL} could not be loaded ({error}); connect once, or use BM25"
            ) from error

    def documents(self, texts: Sequence[str]) -> list[Vector]:
        return [vector.tolist() for vector in self._model.embed(texts, batch_size=32)]

    def question(self, text: str) -> Vector:
        return self.documents([text])[0]

    def top_similarity(self, best: float) -> float:
        return 1.0
