"""These functions find, open and close an agent's holdings, and keep its sums."""

from decimal import Decimal
from typing import NamedTuple

from ...schemas.amounts import ZERO
from ...schemas.contracts import FIAT
from ...schemas.fields import PositionSide, Side
from ...schemas.symbols import UNKNOWN_QUOTE
from ...schemas.times import DAY
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import Closed, FoldStep
from . import accounting, dust, plans
from .instruments import contract_of
from .records import Contract, TradeRecord, key_of

ENTRY_SIDE: dict[PositionSide, Side] = {"long": "buy", "short": "sell"}


class Parts(NamedTuple):
    """Says how much of an order reduces which holding, and how much lies beyond flat."""

    reducing: list[tuple[TradeRecord, Decimal]]
    beyond: Decimal


def exits_hedge(side: Side, position_side: PositionSide | None) -> bool:
    return position_side is not None and side != ENTRY_SIDE[position_side]


def _is_coin(contract: Contract) -> bool:
    # A broker keeps EUR/USD and EUR/GBP apart.
    return contract.spot and contract.quote != UNKNOWN_QUOTE and contract.base not in FIAT


def other_pairs(state: DeskState, agent: AgentRecord, symbol: str) -> list[str]:
    """Lists the other pairs in which the agent has held this symbol's coin."""
    contract = contract_of(state, symbol, agent.name)
    pairs = agent.pairs.get(contract.base)
    if not pairs or pairs == [symbol] or not _is_coin(contract):
        return []
    return [pair for pair in pairs if pair != symbol]


def reducible(
    state: DeskState,
    agent: AgentRecord,
    symbol: str,
    side: Side,
    position_side: PositionSide | None = None,
    *,
    paper: bool = False,
    ticket: str | None = None,
) -> list[TradeRecord]:
    """Lists what an order would reduce, in turn: its own trade, its coin's others, and dust.

    A paper agent runs each pair by itself.
    """
    keys = [key_of(symbol, position_side, ticket)]
    if position_side is None and ticket is None and not paper:
        keys += other_pairs(state, agent, symbol)
    books = (agent.trades,) if paper or not agent.dust else (agent.trades, agent.dust)
    found = []
    for book in books:
        for key in keys:
            held = book.get(key)
            if held and held.side != side and (held.symbol == symbol or held.contract.spot):
                found.append(held)
    return found


def split(
    state: DeskState,
    agent: AgentRecord,
    holdings: list[TradeRecord],
    quantity: Decimal,
    *,
    closes: bool = False,
) -> Parts:
    """Spreads a quantity over the holdings that it reduces. Dust beyond flat is dropped."""
    reducing = []
    for held in holdings:
        if part := min(quantity, held.quantity):
            reducing.append((held, part))
            quantity -= part
    if quantity and reducing:
        first = reducing[0][0]
        if dust.is_negligible(state, agent, first, quantity) or (
            closes and dust.is_small(first, quantity)
        ):
            quantity = ZERO
    return Parts(reducing, quantity)


def open_trade(step: FoldStep, agent: AgentRecord, trade: TradeRecord) -> TradeRecord:
    agent.trades[trade.key] = trade
    if trade.ticket is not None:
        agent.tickets.setdefault(trade.symbol, []).append(trade.key)
    step.market(trade.symbol).holders[agent.name] = None
    if _is_coin(trade.contract):
        pairs = agent.pairs.setdefault(trade.contract.base, [])
        if trade.symbol not in pairs:
            pairs.append(trade.symbol)
    plans.follow(step, agent.name, trade)
    realize(step, agent, trade, ZERO)
    return trade


def end_trade(step: FoldStep, agent: AgentRecord, trade: TradeRecord) -> Decimal:
    """Takes a trade off the books, and gives the P&L of the fees that its dust still bore."""
    del agent.trades[trade.key]
    if trade.ticket is not None:
        agent.tickets[trade.symbol].remove(trade.key)
        if not agent.tickets[trade.symbol]:
            del agent.tickets[trade.symbol]
    plans.unfollow(step, agent.name, trade)
    if not agent.trades or not agent.trades_in(trade.symbol):
        del step.market(trade.symbol).holders[agent.name]
    if not trade.quantity:
        return ZERO
    realized = accounting.write_off(trade)
    realize(step, agent, trade, realized)
    return realized


def report(step: FoldStep, agent: AgentRecord, trade: TradeRecord) -> None:
    """Derives an ended trade's outcome. Nothing is learned from one whose P&L is not known."""
    outcome = accounting.outcome_of(trade, agent.name, step.at, shadow=False)
    agent.outcomes += 1
    step.emit(outcome)
    if not trade.unpriced_pnl:
        agent.wins += outcome.pnl > 0
        step.dispatch(Closed(outcome, trade, agent))


def realize(step: FoldStep, agent: AgentRecord, trade: TradeRecord, amount: Decimal) -> None:
    currency = trade.contract.currency
    earn(step, agent, currency, amount)
    if currency == UNKNOWN_QUOTE and step.at // DAY == agent.day:
        day, so_far = trade.unnamed_today
        trade.unnamed_today = (agent.day, amount + (so_far if day == agent.day else ZERO))


def earn(step: FoldStep, agent: AgentRecord, currency: str, amount: Decimal) -> None:
    day = step.at // DAY
    credit(agent.realized, currency, amount)
    if day > agent.day:
        agent.day, agent.day_realized = day, {}
    if day == agent.day:
        credit(agent.day_realized, currency, amount)


def credit(sums: dict[str, Decimal], currency: str, amount: Decimal) -> None:
    sums[currency] = sums.get(currency, ZERO) + amount
