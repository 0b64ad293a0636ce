"""A sparse index from the times of a desk's facts to their positions in the log."""

import sys
from bisect import bisect_left
from collections.abc import Set
from dataclasses import dataclass, field
from itertools import chain, pairwise

_BLOCK_FACTS = 2000
_MAX_SPANS = 16_384
_MAX_REJECTED = 100_000


@dataclass(slots=True)
class TimeIndex:
    """A repeated fact has the time of its original, so this tells where to look for that."""

    # Each is the earliest and latest time of some facts, and their first and last position.
    spans: list[list[int]] = field(default_factory=list)
    # The facts since the last full block are listed one by one.
    times: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    rejected: list[int] = field(default_factory=list)  # the positions of the latest rejected facts

    def add(self, time: int, position: int) -> None:
        self.times.append(time)
        self.positions.append(position)
        if len(self.times) == _BLOCK_FACTS:
            self._close_block()

    def reject(self, position: int) -> None:
        self.rejected.append(position)
        if len(self.rejected) > 2 * _MAX_REJECTED:
            del self.rejected[:_MAX_REJECTED]

    def is_rejected(self, position: int) -> bool:
        place = bisect_left(self.rejected, position)
        return self.rejected[place : place + 1] == [position]

    def first_after(self, time: int) -> int:
        """Gives a position that no fact with a later time lies before."""
        older = (first for _, latest, first, _ in self.spans if latest > time)
        recent = (p for t, p in zip(self.times, self.positions, strict=True) if t > time)
        return next(chain(older, recent), sys.maxsize)

    def ranges(self, times: Set[int]) -> list[range]:
        """Gives rising ranges of positions that hold every fact with one of these times."""
        wanted = sorted(times)
        found = [
            (first, last)
            for earliest, latest, first, last in self.spans
            if earliest <= wanted[-1] and latest >= wanted[0]
            if wanted[bisect_left(wanted, earliest)] <= latest
        ]
        if recent := [p for t, p in zip(self.times, self.positions, strict=True) if t in times]:
            found.append((recent[0], recent[-1]))
        return _joined(found)

    def between(self, since: int, until: int) -> list[range]:
        """Gives rising ranges of positions that hold every fact of this span of time."""
        found = [(a, b) for low, high, a, b in self.spans if low <= until and high >= since]
        return _joined([*found, (self.positions[0], self.positions[-1])] if self.times else found)

    def _close_block(self) -> None:
        # A wide gap splits the span, so that one late fact does not make it cover years.
        times, place = sorted(self.times), [self.positions[0], self.positions[-1]]
        wide = (times[-1] - times[0]) // 4
        edges = [edge for pair in pairwise(times) if pair[1] - pair[0] > wide for edge in pair]
        edges = [times[0], *edges, times[-1]]
        self.spans += [[*edges[at : at + 2], *place] for at in range(0, len(edges), 2)]
        self.times, self.positions = [], []
        if len(self.spans) > _MAX_SPANS:  # the older half gets half as fine
            older = self.spans[: _MAX_SPANS // 2]
            self.spans[: len(older)] = [
                [min(a[0], b[0]), max(a[1], b[1]), a[2], b[3]]
                for a, b in zip(older[::2], older[1::2], strict=True)
            ]


def _joined(found: list[tuple[int, int]]) -> list[range]:
    ranges: list[range] = []
    for first, last in sorted(found):
        if ranges and first <= ranges[-1].stop:
            ranges[-1] = range(ranges[-1].start, max(ranges[-1].stop, last + 1))
        else:
            ranges.append(range(first, last + 1))
    return ranges
