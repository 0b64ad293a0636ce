"""Under a limit or a halt, calling an order an exit does not make it one."""

from decimal import Decimal

from ...schemas.amounts import ZERO, exact
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..decisions.records import SignalRecord
from ..ledger.accounting import average_price, notional
from ..ledger.holdings import exits_hedge, reducible
from . import reservations


def adds_to_holding(state: DeskState, agent: AgentRecord, signal: SignalRecord) -> bool:
    """Tells whether an order is on the side that is held, with nothing for it to reduce."""
    if signal.position_side is not None:
        return not exits_hedge(signal.side, signal.position_side)
    symbol, paper = signal.symbol, signal.paper
    held = [*agent.trades_in(symbol)]
    for side in ("buy", "sell"):
        held += reducible(state, agent, symbol, side, paper=paper)
    return {trade.side for trade in held if not trade.dust} == {signal.side}


def goes_beyond(
    state: DeskState, agent: AgentRecord, signal: SignalRecord, size: Decimal | None
) -> bool:
    """Tells whether an exit is larger than the holding, less the orders that close it already."""
    place = signal.symbol, signal.side, signal.position_side
    held = reducible(state, agent, *place, paper=signal.paper)
    if size is None or not held:
        return True
    whole = sum(
        notional(trade, exact(signal.price) if signal.price else average_price(trade))
        for trade in held
    )
    closing = sum(
        (
            order.left
            for name, order in reservations.open_orders(state, agent)
            if name != signal.id and (order.symbol, order.side, order.position_side) == place
        ),
        ZERO,
    )
    return size + closing > whole * (1 + state.policy.ledger.dust_pct / 100)
