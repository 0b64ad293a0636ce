"""Percent thresholds are compared without float error.

A price counts as the decimal that it was written as. A threshold is worked out in decimals once,
and turned into the nearest double on its side, so that each tick needs one plain comparison.
"""

from decimal import Decimal
from math import inf, nextafter

from ...schemas.amounts import exact


def at_least(level: Decimal) -> float:
    """Gives the smallest price that is `level` or more."""
    price = float(level)
    return price if exact(price) >= level else nextafter(price, inf)


def at_most(level: Decimal) -> float:
    """Gives the largest price that is `level` or less."""
    price = float(level)
    return price if exact(price) <= level else nextafter(price, -inf)


def moved(price: Decimal, pct: Decimal) -> Decimal:
    """Gives the price after a move of `pct` percent, which may be negative."""
    return (price * (100 + pct)).scaleb(-2)


def reaches(part: Decimal, whole: Decimal, pct: Decimal) -> bool:
    """Tells whether `part` is `pct` percent of `whole`, or more."""
    return part * 100 >= whole * pct
