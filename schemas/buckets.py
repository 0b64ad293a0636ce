"""A bucket is the named group that a value falls in, wherever trades are grouped for a reader.

The bounds are fixed, so a trade's bucket does not depend on the other trades.
"""

from bisect import bisect_right
from decimal import Decimal
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

from .conditions import FEATURES
from .times import DAY, HOUR, MINUTE, SECOND


class Bucket(NamedTuple):
    """Buckets of one feature sort in their natural order. A range includes only its lower bound."""

    order: float
    label: str


UNKNOWN = Bucket(inf, "(unknown)")
UNTAGGED = Bucket(inf, "(no tag)")

_LONG_STREAK = 4
_HOLDING_TIMES = (
    Bucket(-inf, "under 5 min"),
    Bucket(5 * MINUTE, "5 to 15 min"),
    Bucket(15 * MINUTE, "15 to 60 min"),
    Bucket(HOUR, "1 to 4 h"),
    Bucket(4 * HOUR, "4 to 12 h"),
    Bucket(12 * HOUR, "12 to 24 h"),
    Bucket(DAY, "1 to 3 days"),
    Bucket(3 * DAY, "3 to 7 days"),
    Bucket(7 * DAY, "7 to 30 days"),
    Bucket(30 * DAY, "30 days or more"),
)
_AGES = (
    Bucket(-inf, "under 10 min"),
    Bucket(10 * MINUTE, "10 to 60 min"),
    Bucket(HOUR, "1 to 24 h"),
    Bucket(DAY, "1 to 7 days"),
    Bucket(7 * DAY, "7 to 30 days"),
    Bucket(30 * DAY, "30 days or more"),
)


def buckets_of(feature: str, value: Any) -> list[Bucket]:
    """Gives the one bucket of a feature's value, or one for each member of a set."""
    if value is None:
        return [UNKNOWN]
    if FEATURES[feature].kind == "set":
        return [Bucket(0, member) for member in dict.fromkeys(value)] or [UNTAGGED]
    return [_bucket(feature, value)]


def holding_bucket(micros: int) -> Bucket:
    return next(each for each in reversed(_HOLDING_TIMES) if each.order <= micros)


@lru_cache(maxsize=4096)
def _bucket(feature: str, value: Any) -> Bucket:
    if isinstance(value, str):
        words = FEATURES[feature].words
        return Bucket(words.index(value) if value in words else 0, value)
    if FEATURES[feature].is_duration:
        return next(each for each in reversed(_AGES) if each.order <= value * SECOND)
    if feature == "hour":
        return Bucket(value, f"{value:02}")
    if feature == "streak":
        return _streak(value)
    if feature == "confidence":
        return _tenth(value)
    if feature == "leverage" and value == int(value):
        return Bucket(value, f"{value:g}x")
    if feature == "leverage":
        return Bucket(int(value) + 0.5, f"between {int(value)}x and {int(value) + 1}x")
    return _magnitude(value)


def _streak(streak: int) -> Bucket:
    length = min(abs(streak), _LONG_STREAK)
    if not length:
        return Bucket(0, "no streak")
    one, many = ("win", "wins") if streak > 0 else ("loss", "losses")
    label = f"after {length}{'+' * (length == _LONG_STREAK)} {one if length == 1 else many}"
    return Bucket(length if streak > 0 else -length, label)


def _tenth(confidence: float) -> Bucket:
    """Agents state confidence as a share of 1, or of 100."""
    step = Decimal("0.1") if confidence <= 1 else Decimal(10)
    low = min(Decimal(str(confidence)) // step, Decimal(9)) * step
    return Bucket(float(low) if confidence <= 1 else float(low + 1), f"{low} to {low + step}")


def _magnitude(value: float) -> Bucket:
    """Gives a range of the series 1, 2, 5, 10."""
    # A stake of 100 is filled as 99.9999 as often as 100.0001.
    number = Decimal(f"{value:.4g}")
    if number <= 0:
        return Bucket(0, "0")
    bounds = [Decimal(factor).scaleb(number.adjusted()) for factor in (1, 2, 5, 10)]
    place = bisect_right(bounds, number)
    low, high = bounds[place - 1].normalize(), bounds[place].normalize()
    return Bucket(float(low), f"{low:,f} to {high:,f}")
