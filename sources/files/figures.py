"""Names the figures that a file states of its own trades, for the books to be held against."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Literal, NamedTuple

from ...schemas.base import Fact

Figure = Literal[
    "profit",  # what this fill realized, before fees
    "net_profit",  # the same, less this fill's own fee
    "total",  # quantity times price times multiplier, of either sign
    "net_total",  # the same after the fee
    "running_total",  # the net profit of the file up to here
    "balance",  # the running total, plus the opening balance and the transfers
]
Total = Literal["net_profit", "closed_trades"]


class Stated(NamedTuple):
    """Holds a fact with its line, and what the file says of the books once it is booked.

    Among the facts of one time, the lowest `rank` comes first. A bar's is 0.
    """

    line: int
    fact: Fact
    figures: Mapping[Figure, Decimal] = {}
    rank: int = 1


Facts = Iterator[Stated]


def rounding_of(figure: Decimal) -> Decimal:
    """Gives how far a figure may be off by the way it is written. A bare 0 is exact."""
    exponent = int(figure.as_tuple().exponent)
    return Decimal(1).scaleb(min(exponent, -2)) if figure or exponent else Decimal(0)


def price_slack(price: Decimal) -> Decimal:
    """Exchanges round an average price to about five digits, or to six decimal places."""
    last_digit = Decimal(1).scaleb(min(int(price.normalize().as_tuple().exponent), 0))
    return max(min(last_digit, price / 10**4), price / 10**5, min(Decimal("1e-6"), price / 1000))
