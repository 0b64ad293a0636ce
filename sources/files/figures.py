"""Names the figures that a file states of its own trades, for the books to be held against."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from ...schemas.base import Fact

Figure = Literal[
    "profit",  # what this fill realized, before fees
    "net_profit",  # the same, less this fill's own fee
    "trade_profit",  # what all the facts of this line come to, net of their fees and funding
    "proceeds",  # quantity times price times multiplier, of either sign
    "net_proceeds",  # the same after the fee
    "running_total",  # the net profit of the file up to here
    "balance",  # the running total, plus the opening balance and the transfers
    "transfer",  # the money paid in, less that paid out, since the last fact
    "position",  # what is held after this fill; a short is negative
]
Total = Literal["net_profit", "closed_trades"]


@dataclass(frozen=True)
class StatedRow:
    """Holds a fact with its line, and what the file says of the books once it is booked."""

    line: int
    fact: Fact
    figures: dict[Figure, Decimal]


def rounding_of(figure: Decimal) -> Decimal:
    """Gives how far a figure may be off by the way it is written. A bare 0 is exact."""
    exponent = int(figure.as_tuple().exponent)
    return Decimal(1).scaleb(min(exponent, -2)) if figure or exponent else Decimal(0)


def price_slack(price: Decimal) -> Decimal:
    """Exchanges round an average price to about five digits, or to six decimal places."""
    last_digit = Decimal(1).scaleb(min(int(price.normalize().as_tuple().exponent), 0))
    return max(min(last_digit, price / 10**4), price / 10**5, min(Decimal("1e-6"), price / 1000))
