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
