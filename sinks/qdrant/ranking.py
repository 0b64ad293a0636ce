"""Ranks a desk's chunks exactly, while asking Qdrant for the relevance of only a few.

Qdrant first gives the best matches. No other chunk can match better than the worst of those, so
each starts with a score that it cannot exceed. Its true score is fetched once it comes out on top.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .catalogue import Catalogue

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]
# Takes a limit and the ids to look among (None for all), and gives similarities by id.
Similarities = Callable[[int, list[int] | None], dict[int, float]]

_FIRST_FETCH = 100
# Sums that are equal on paper must tie, and Qdrant's similarities are only float32.
_SCORE_PLACES = 6
_RELEVANCE_PLACES = 3


class Ranking:
    def __init__(
        self,
        catalogue: Catalogue,
        points: Scores,
        relevance_points: float,
        similarities: Similarities,
        top_similarity: Callable[[float], float],
    ) -> None:
        self._catalogue = catalogue
        self._points = points
        self._relevance_points = relevance_points
        self._similarities = similarities
        self._fetch = _FIRST_FETCH
        top = similarities(_FIRST_FETCH, None)
        self._top_similarity = top_similarity(max(top.values(), default=1))
        ceiling = min(top.values()) if len(top) == _FIRST_FETCH else 0
        self.scores = self._total(points, np.array(ceiling))
        self._exact = np.full(len(points), ceiling <= 0)
        self._set_exact_scores([point_id for point_id in top if point_id in catalogue.rows], top)

    def best(self, rows: Rows) -> int:
        """Returns the row with the highest score. Ties go to the newer chunk, then to the key."""
        while not self._exact[leader := self._leader(rows)]:
            unsure = rows[~self._exact[rows]]
            if len(unsure) > self._fetch:
                unsure = unsure[np.argpartition(-self.scores[unsure], self._fetch)[: self._fetch]]
            ids = self._catalogue.columns["id"][np.union1d(unsure, leader)].tolist()
            self._set_exact_scores(ids, self._similarities(len(ids), ids))
            self._fetch += self._fetch // 4  # The worst case then takes few rounds.
        return leader

    def _leader(self, rows: Rows) -> int:
        for column in (self.scores, self._catalogue.columns["known_at"]):
            values = column[rows]
            rows = rows[values == values.max()]
        return min(map(int, rows), key=self._name)

    def _name(self, row: int) -> tuple[str, str, str]:
        chunk = self._catalogue.chunks[row]
        return chunk.key.casefold(), chunk.key, chunk.source

    def _set_exact_scores(self, ids: list[int], found: dict[int, float]) -> None:
        rows = [self._catalogue.rows[point_id] for point_id in ids]
        similarity = np.array([found.get(point_id, 0.0) for point_id in ids])
        self.scores[rows] = self._total(self._points[rows], similarity)
        self._exact[rows] = True

    def _total(self, points: Scores, similarity: Scores) -> Scores:
        relevance = (similarity / self._top_similarity).clip(0, 1).round(_RELEVANCE_PLACES)
        total: Scores = points + self._relevance_points * relevance
        return total.round(_SCORE_PLACES)
