"""These facts move an agent's money without a trade."""

from .base import Fact
from .fields import Asset, Name, Signed, Symbol


class Transfer(Fact):
    """A deposit, or with a negative amount a withdrawal. It is neither profit nor drawdown.

    A coin that comes in is no purchase and adds no equity. One that goes out is no sale.
    """

    kind = "transfer"

    agent: Name
    asset: Asset
    amount: Signed


class Income(Fact):
    """A gain that belongs to no trade, such as a dividend. A negative amount is a cost."""

    kind = "income"

    agent: Name
    asset: Asset
    amount: Signed
    symbol: Symbol | None = None
    reason: Name | None = None
    self_reported: bool = False
