"""An agent's fills and holdings are kept as evidence for the claims about it."""

from collections import deque
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.symbols import base_of
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import Booked, Confirmed, FoldStep, Restated
from ..ledger.holdings import credit
from . import holdings
from .records import MAX_RECORDED_FILLS, RecordedFill


def on_booked(step: FoldStep, booked: Booked) -> None:
    agent, fill = booked.agent, booked.fill
    confirmed = booked.held - agent.unconfirmed.get(fill.symbol, ZERO)
    fills = agent.fills.setdefault(fill.symbol, deque())
    fills.append(
        RecordedFill(
            booked.id,
            step.at,
            fill.side,
            fill.quantity,
            booked.self_reported,
            booked.held,
            confirmed,
            fill.price,
            any(trade.side == "sell" for trade in booked.trades),
        )
    )
    oldest = holdings.oldest_evidence(step.state)
    while fills and (fills[0].at < oldest or len(fills) > MAX_RECORDED_FILLS):
        fills.popleft()
    for symbol, change in booked.moved.items():
        credit(agent.unconfirmed, symbol, change)
    symbols = [fill.symbol, *(trade.symbol for trade in booked.trades)]
    if (coin := base_of(fill.symbol)) in agent.unbought or coin in agent.held:
        symbols.append(coin)
    holdings.note(step, agent, dict.fromkeys(symbols))


def on_confirmed(step: FoldStep, confirmed: Confirmed) -> None:
    booked = confirmed.booked
    agent, symbol = booked.agent, booked.fill.symbol
    since, later = 0, list[RecordedFill]()
    for fill in reversed(agent.fills.get(symbol, ())):
        if fill.id == booked.id:
            since, fill.self_reported = fill.at, False
            for each in later:
                each.held_confirmed += booked.moved[symbol]
            break
        later.append(fill)
    for moved, change in booked.moved.items():
        if moved in agent.unconfirmed:  # else a confirmed position has been stated since
            agent.unconfirmed[moved] -= change
            holdings.confirm(agent, moved, since, change)


def on_restated(step: FoldStep, restated: Restated) -> None:
    agent, symbol = restated.agent, restated.symbol
    if restated.self_reported:
        credit(agent.unconfirmed, symbol, agent.holding(symbol) - restated.held)
    else:
        agent.unconfirmed.pop(symbol, None)
    holdings.note(step, agent, [symbol])


def counts(state: DeskState, self_reported: bool) -> bool:
    return not (self_reported and state.policy.claims.require_confirmed)


def uncounted(state: DeskState, agent: AgentRecord, symbol: str) -> Decimal:
    """Gives the self-reported part of a holding, if this desk counts only confirmed fills."""
    return ZERO if counts(state, True) else agent.unconfirmed.get(symbol, ZERO)


def holding_on_record(state: DeskState, agent: AgentRecord, symbol: str) -> Decimal:
    return agent.holding(symbol) - uncounted(state, agent, symbol)


def refers_to(said: str, symbol: str) -> bool:
    """Tells whether `said` means this symbol. A bare asset stands for all its pairs."""
    return said == symbol or said.upper() == base_of(symbol).upper()
