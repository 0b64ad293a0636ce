"""A market keeps the range of its prices since each of many moments, at little cost to a tick.

A range that began later lies within every earlier one. So a price widens the newest ranges, and
stops at the first that holds it already.
"""

from .records import Range


def begin(ranges: dict[str, Range], key: str) -> None:
    ranges.pop(key, None)
    ranges[key] = Range()


def widen(ranges: dict[str, Range], low: float, high: float) -> None:
    for seen in reversed(ranges.values()):
        if low < seen.low:
            seen.low = low
        elif high <= seen.high:
            return
        if high > seen.high:
            seen.high = high
