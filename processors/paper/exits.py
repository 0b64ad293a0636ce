"""Paper trades and shadows share one model of slippage, fees and exits."""

from decimal import Decimal
from typing import Literal

from ...schemas.amounts import exact, rounded
from ...schemas.fields import Side
from ...schemas.policy import PaperPolicy
from ...schemas.times import SECOND
from ..core.thresholds import at_least, at_most, moved
from ..ledger.accounting import value_of
from ..ledger.records import Contract, Exits
from ..market.ticks import PricePath
from .records import Plan

OPPOSITE: dict[Side, Side] = {"buy": "sell", "sell": "buy"}

_SMALLEST_PRICE = Decimal("1e-18")


def slipped(policy: PaperPolicy, side: Side, price: float) -> Decimal:
    pct = policy.slippage_pct if side == "buy" else -policy.slippage_pct
    return max(rounded(moved(exact(price), pct)), _SMALLEST_PRICE)


def fee_on(policy: PaperPolicy, contract: Contract, quantity: Decimal, price: Decimal) -> Decimal:
    return rounded((value_of(contract, quantity, price) * policy.fee_pct).scaleb(-2))


def exits_for(plan: Plan, side: Side, price: Decimal, opened_at: int) -> Exits:
    if side == "buy":
        stop = at_most(moved(price, -plan.stop_loss_pct))
        target = at_least(moved(price, plan.take_profit_pct))
    else:
        stop = at_least(moved(price, plan.stop_loss_pct))
        target = at_most(moved(price, -plan.take_profit_pct))
    deadline = None if plan.max_hold_s is None else opened_at + plan.max_hold_s * SECOND
    return Exits(stop, target, plan.max_bars, deadline)


def touched(
    exits: Exits, side: Side, path: PricePath
) -> tuple[Literal["stop", "exit"], float] | None:
    """Tells which level the price reached, and at what price.

    A bar that touches both counts as stopped, and a gap through a level fills at the open.
    """
    if side == "buy":
        if path.low <= exits.stop:
            return "stop", min(path.open, exits.stop)
        if path.high >= exits.target:
            return "exit", max(path.open, exits.target)
    elif path.high >= exits.stop:
        return "stop", max(path.open, exits.stop)
    elif path.low <= exits.target:
        return "exit", min(path.open, exits.target)
    return None
