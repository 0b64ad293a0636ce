"""Paper trades and shadows share one model of slippage, fees and exits."""

from decimal import Decimal
from typing import Literal

from ...schemas.amounts import exact, rounded
from ...schemas.fields import Side
from ...schemas.policy import PaperPolicy, ShadowPolicy
from ...schemas.times import SECOND
from ..core.thresholds import at_least, at_most, moved
from ..ledger.accounting import value_of
from ..ledger.records import Contract, Exits, StatedPlan
from ..market.records import BEYOND_PRICES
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


def shadow_exits(
    policy: ShadowPolicy, stated: StatedPlan | None, side: Side, price: Decimal, opened_at: int
) -> Exits:
    """Follows a bot's plan alone if that can end the trade either way, and else fills it in."""
    usual = Plan(policy.take_profit_pct, policy.stop_loss_pct, None, policy.max_hold_s)
    exits, plan = exits_for(usual, side, price, opened_at), stated or StatedPlan()
    if plan.max_hold_s is not None or (plan.stop_loss and plan.take_profit):
        no_stop, no_target = (0.0, BEYOND_PRICES) if side == "buy" else (BEYOND_PRICES, 0.0)
        hold_s = policy.max_plan_s if plan.max_hold_s is None else plan.max_hold_s
        deadline = opened_at + hold_s * SECOND
        return Exits(
            plan.stop_loss or no_stop, plan.take_profit or no_target, None, deadline, "signal"
        )
    exits.stop, exits.target = plan.stop_loss or exits.stop, plan.take_profit or exits.target
    exits.plan = "mixed" if plan.stop_loss or plan.take_profit else "policy"
    return exits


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
