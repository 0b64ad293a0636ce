"""A round trip is booked at average cost, net of fees, exact to 18 places."""

from decimal import Decimal
from itertools import islice

from ...schemas.amounts import ZERO, rounded
from ...schemas.symbols import quote_of
from ...schemas.trading import Outcome
from .records import TradeRecord

_LISTED_FEE_ASSETS = 100


def add(trade: TradeRecord, quantity: Decimal, price: Decimal, fee: Decimal) -> None:
    trade.quantity += quantity
    trade.cost += rounded(quantity * price)
    trade.entry_fees += fee
    trade.fees += fee
    trade.peak = max(trade.peak, trade.quantity)


def reduce(trade: TradeRecord, quantity: Decimal, price: Decimal, fee: Decimal) -> Decimal:
    """Takes some or all of the quantity off, and gives the P&L that this realizes."""
    cost = rounded(trade.cost * quantity / trade.quantity)
    entry_fees = rounded(trade.entry_fees * quantity / trade.quantity)
    value = rounded(quantity * price)
    realized = (value - cost if trade.side == "buy" else cost - value) - entry_fees - fee
    trade.quantity -= quantity
    trade.cost -= cost
    trade.entry_fees -= entry_fees
    trade.closed_quantity += quantity
    trade.closed_cost += cost
    trade.closed_value += value
    trade.fees += fee
    trade.pnl += realized
    return realized


def write_off(trade: TradeRecord) -> Decimal:
    """What is left leaves at its cost. The fees that were paid for it are realized."""
    realized = -trade.entry_fees
    trade.pnl += realized
    trade.entry_fees = ZERO
    return realized


def average_price(trade: TradeRecord) -> Decimal:
    return rounded(trade.cost / trade.quantity)


def outcome_of(
    trade: TradeRecord, agent: str, symbol: str, closed_at: int, *, shadow: bool
) -> Outcome:
    cost = trade.closed_cost + trade.cost
    quantity = trade.closed_quantity + trade.quantity
    origin = trade.origin
    return Outcome(
        id=trade.id,
        agent=agent,
        symbol=symbol,
        side=trade.side,
        signal=origin.signal,
        shadow=shadow,
        refused_by=origin.refused_by,
        pnl=trade.pnl,
        currency=quote_of(symbol),
        return_pct=float(trade.pnl * 100 / cost) if cost else 0.0,
        cost=cost,
        quantity=quantity,
        entry_price=cost / quantity,
        exit_price=trade.closed_value / trade.closed_quantity,
        fees=trade.fees,
        funding=trade.funding,
        unpriced_fees=dict(islice(trade.unpriced_fees.items(), _LISTED_FEE_ASSETS)),
        opened_at=trade.opened_at,
        closed_at=closed_at,
        regime=origin.regime,
        instincts=origin.instincts,
        rationale=origin.rationale,
        fills=trade.fills,
    )
