"""Holds one desk's chunks as columns in memory, so that all of them are scored at once.

Qdrant can score by a formula, but that is several times slower, and its float32 scores cannot
keep the order of ties.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ...schemas.knowledge import Knowledge
from ...schemas.symbols import unwrapped

_NEVER = np.iinfo(np.int64).max
_COLUMNS = np.dtype(
    [
        ("used", bool),
        ("pinned", bool),
        ("id", np.int64),
        ("seq", np.int64),
        ("known_at", np.int64),
        ("expires_at", np.int64),
        ("chars", np.int64),
        ("confidence", np.float64),
    ],
    align=True,
)

Mask = NDArray[np.bool_]
Label = tuple[str, str]


def line_of(chunk: Knowledge) -> str:
    """Formats a chunk as one line, so that its text cannot pass for another chunk."""
    text = f"- [{chunk.label}] {chunk.text}"
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text)
    return " ".join(text.split())


def _labels(chunk: Knowledge) -> set[Label]:
    return {
        ("owner", chunk.agent or ""),
        ("category", (chunk.category or "").upper()),
        *(("tag", tag.upper()) for tag in chunk.tags),
        *(("asset", unwrapped(tag)) for tag in chunk.tags),
    }


class Catalogue:
    """The fold bounds its size, by `knowledge.max_chunks` and `veto.memory`."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self.columns = np.zeros(0, _COLUMNS)
        self.chunks: dict[int, Knowledge] = {}  # By row.
        self.rows: dict[int, int] = {}  # By the id of the point in Qdrant.
        self._free: list[int] = []
        self._labelled: dict[Label, set[int]] = defaultdict(set)

    def put(self, point_id: int, chunk: Knowledge) -> None:
        self.remove(point_id)
        if not self._free:
            size = len(self.columns)
            self.columns = np.concatenate([self.columns, np.zeros(size // 4 + 64, _COLUMNS)])
            self._free = list(reversed(range(size, len(self.columns))))
        row = self.rows[point_id] = self._free.pop()
        self.chunks[row] = chunk
        self.columns[row] = (
            True,
            chunk.pinned,
            point_id,
            chunk.seq,
            chunk.known_at,
            _NEVER if chunk.expires_at is None else chunk.expires_at,
            len(line_of(chunk)),
            chunk.confidence,
        )
        for label in _labels(chunk):
            self._labelled[label].add(row)

    def remove(self, point_id: int) -> None:
        row = self.rows.pop(point_id, None)
        if row is None:
            return
        for label in _labels(self.chunks.pop(row)):
            self._labelled[label].remove(row)
            if not self._labelled[label]:
                del self._labelled[label]
        self.columns["used"][row] = False
        self._free.append(row)

    def live(self, clock: int, up_to_seq: int) -> Mask:
        columns = self.columns
        in_time = (columns["known_at"] <= clock) & (clock <= columns["expires_at"])
        live: Mask = columns["used"] & in_time & (columns["seq"] <= up_to_seq)
        return live

    def open_to(self, agent: str | None) -> Mask:
        """An agent may see the public chunks and its own. With no agent, all are open."""
        return self.columns["used"] if agent is None else self.having("owner", "", agent)

    def ids(self, mask: Mask) -> list[int]:
        ids: list[int] = self.columns["id"][mask].tolist()
        return ids

    def having(self, sort: str, *names: str) -> Mask:
        """Selects the chunks with any of these labels. All but an owner's are in capitals."""
        mask = np.zeros(len(self.columns), bool)
        for name in names:
            rows = self._labelled.get((sort, name), ())
            mask[np.fromiter(rows, np.intp, len(rows))] = True
        return mask
