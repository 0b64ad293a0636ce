"""These facts move an agent's money without a trade."""

from .base import Fact
from .fields import Name, Signed, Symbol


class Transfer(Fact):
    """A deposit, or with a negative amount a withdrawal. It is neither profit nor drawdown."""

    kind = "transfer"

    agent: Name
    asset: Name
    amount: Signed


class Income(Fact):
    """A gain that belongs to no trade, such as a dividend. A negative amount is a cost."""

    kind = "income"

    agent: Name
    asset: Name
    amount: Signed
    symbol: Symbol | None = None
    reason: Name | None = None
    self_reported: bool = False
