"""Fills, positions and funding move the ledger, and a round trip ends in an outcome."""

from decimal import Decimal
from typing import NamedTuple

from ...schemas.amounts import ZERO, exact, rounded
from ...schemas.fields import Side
from ...schemas.symbols import base_of, normal_asset, quote_of
from ...schemas.times import DAY
from ...schemas.trading import Fill, Funding, PaperFill, Position
from ..agents.records import AgentRecord
from ..core import signals
from ..core.state import DeskState
from ..core.step import Booked, Closed, FoldStep, Restated
from ..core.thresholds import reaches
from ..decisions.records import SignalRecord
from ..market.prices import price_of
from . import accounting
from .instruments import contract_of
from .records import MAX_LISTED_FILLS, Origin, TradeRecord


class NetFill(NamedTuple):
    """Holds a fill's quantity after any fee in the base asset, and its fee in the quote one."""

    quantity: Decimal
    fee: Decimal
    unpriced: tuple[str, Decimal] | None = None


def net_of_fees(state: DeskState, fill: Fill | PaperFill) -> NetFill:
    quote = quote_of(fill.symbol)
    asset = normal_asset(fill.fee_asset or quote if type(fill) is Fill else quote)
    if not fill.fee or asset == normal_asset(quote):
        return NetFill(fill.quantity, fill.fee)
    if asset == normal_asset(base_of(fill.symbol)):
        quantity = fill.quantity - fill.fee if fill.side == "buy" else fill.quantity + fill.fee
        return NetFill(quantity, rounded(fill.fee * fill.price))
    # A desk that trades perpetuals may know the asset's price only from its perpetual.
    if price := price_of(state, f"{asset}/{quote}") or price_of(state, f"{asset}/{quote}:{quote}"):
        return NetFill(fill.quantity, rounded(fill.fee * exact(price)))
    if price := price_of(state, f"{quote}/{asset}"):
        return NetFill(fill.quantity, rounded(fill.fee / exact(price)))
    return NetFill(fill.quantity, ZERO, (asset, fill.fee))


def split(
    state: DeskState, trade: TradeRecord | None, side: Side, quantity: Decimal
) -> tuple[Decimal, Decimal]:
    """Splits a quantity into the part that reduces the trade, and that beyond flat less dust."""
    if trade is None or trade.side == side:
        return ZERO, quantity
    reducing = min(quantity, trade.quantity)
    beyond = quantity - reducing
    return reducing, ZERO if _is_dust(state, trade, beyond) else beyond


def _is_dust(state: DeskState, trade: TradeRecord, quantity: Decimal) -> bool:
    return not quantity or not reaches(quantity, trade.peak, state.policy.ledger.dust_pct)


def on_fill(step: FoldStep, fill: Fill | PaperFill) -> None:
    agent = step.agent(fill.agent)
    fill_id = fill.id or step.cause
    signal = signals.for_fill(step.state, fill, fill_id)
    held = agent.holding(fill.symbol)
    trade = agent.trades.get(fill.symbol)
    net, contract = net_of_fees(step.state, fill), contract_of(step.state, fill.symbol)
    reducing, entering = split(step.state, trade, fill.side, net.quantity)
    entry_share = entering / (reducing + entering)
    entry_fee = rounded(net.fee * entry_share)

    realized, ended = ZERO, None
    if trade is not None and reducing:
        realized = accounting.reduce(trade, reducing, fill.price, net.fee - entry_fee)
        _note(step, trade, fill, signal, net, 1 - entry_share)
        if _is_dust(step.state, trade, trade.quantity):
            realized += accounting.write_off(trade)
            ended, trade = _remove(step, agent, fill.symbol), None
    if entering:
        origin = signals.origin_of(signal)
        opened = TradeRecord(fill_id, fill.side, step.at, origin, fill.symbol, contract)
        trade = trade or _open(step, agent, fill.symbol, opened)
        accounting.add(trade, entering, fill.price, entry_fee)
        _note(step, trade, fill, signal, net, entry_share)
    if net.unpriced:
        credit(agent.unpriced_fees, *net.unpriced)
    if signal is not None:
        signal.filled = True
    _realize(step, agent, fill.symbol, realized)

    entered = accounting.notional_of(contract, entering, fill.price)
    step.dispatch(Booked(fill_id, fill, agent, held, realized, entered))
    if ended is not None:
        outcome = accounting.outcome_of(ended, agent.name, step.at, shadow=False)
        agent.outcomes += 1
        agent.wins += outcome.pnl > 0
        step.emit(outcome)
        step.dispatch(Closed(outcome, ended, agent))


def _note(
    step: FoldStep,
    trade: TradeRecord,
    fill: Fill | PaperFill,
    signal: SignalRecord | None,
    net: NetFill,
    share: Decimal,
) -> None:
    """Keeps with a trade what one of its fills brings besides money."""
    if len(trade.fills) < MAX_LISTED_FILLS:
        trade.fills.append(fill.id or step.cause)
    trade.self_reported |= type(fill) is Fill and fill.self_reported
    if net.unpriced:
        credit(trade.unpriced_fees, net.unpriced[0], rounded(net.unpriced[1] * share))
    # The entry's verdict may have come after its fill.
    for source in (signals.find(step.state, trade.origin.signal), signal):
        if source is not None:
            signals.activate(trade.origin, source.origin.instincts)


def on_position(step: FoldStep, position: Position) -> None:
    agent, symbol = step.agent(position.agent), position.symbol
    held = agent.holding(symbol)
    price = stated_price(step.state, position)
    side: Side = "buy" if position.quantity > 0 else "sell"
    realized = ZERO
    if held and held * position.quantity <= 0:
        realized = accounting.write_off(_remove(step, agent, symbol))
    if price is not None and position.quantity:
        trade = agent.trades.get(symbol)
        if trade is None:
            # Nobody knows the market that an opening balance was bought in: it has no regime.
            contract = contract_of(step.state, symbol)
            trade = TradeRecord(step.cause, side, step.at, Origin(), symbol, contract)
            _open(step, agent, symbol, trade)
        trade.quantity = abs(position.quantity)
        trade.cost = accounting.value_of(trade.contract, trade.quantity, price)
        # A stated holding is no dust. Against a mistaken peak, the next sale would write it off.
        if trade.quantity > trade.peak or _is_dust(step.state, trade, trade.quantity):
            trade.peak = trade.quantity
    _realize(step, agent, symbol, realized)
    step.dispatch(Restated(agent, symbol, held, position.self_reported))


def stated_price(state: DeskState, position: Position) -> Decimal | None:
    """Gives a stated position's price: its own, else the ledger's, else the last tick's."""
    if position.average_price is not None:
        return position.average_price
    agent = state.agents.get(position.agent)
    if agent and agent.holding(position.symbol) * position.quantity > 0:
        trade = agent.trades[position.symbol]
        return accounting.average_price(trade)
    price = price_of(state, position.symbol)
    return None if price is None else exact(price)


def on_funding(step: FoldStep, funding: Funding) -> None:
    agent = step.agent(funding.agent)
    trade = agent.trades[funding.symbol]
    trade.funding += funding.amount
    trade.pnl += funding.amount
    _realize(step, agent, funding.symbol, funding.amount)


def _open(step: FoldStep, agent: AgentRecord, symbol: str, trade: TradeRecord) -> TradeRecord:
    trade.id = f"trade-{trade.id}"
    agent.trades[symbol] = trade
    step.market(symbol).holders[agent.name] = None
    return trade


def _remove(step: FoldStep, agent: AgentRecord, symbol: str) -> TradeRecord:
    del step.market(symbol).holders[agent.name]
    return agent.trades.pop(symbol)


def _realize(step: FoldStep, agent: AgentRecord, symbol: str, amount: Decimal) -> None:
    currency, day = contract_of(step.state, symbol).currency, step.at // DAY
    credit(agent.realized, currency, amount)
    if day > agent.day:
        agent.day, agent.day_realized = day, {}
    if day == agent.day:
        credit(agent.day_realized, currency, amount)


def credit(sums: dict[str, Decimal], currency: str, amount: Decimal) -> None:
    sums[currency] = sums.get(currency, ZERO) + amount
