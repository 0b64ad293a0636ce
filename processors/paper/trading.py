"""Paper agents: their signals and fills are derived from ticks."""

from decimal import Decimal
from hashlib import blake2b

from ...schemas.amounts import ZERO, rounded
from ...schemas.decisions import Decision
from ...schemas.symbols import quote_of
from ...schemas.trading import Intent, OrderFailed, PaperFill, PaperSignal
from ..agents.records import AgentRecord
from ..core.step import Step
from ..decisions import signals
from ..decisions.deciding import decide_paper
from ..ledger.records import Plan, Trade
from ..market.records import Indicators, Market, Seat
from ..market.ticks import Move
from ..strategies import Proposal, recorded_strategy
from .exits import OPPOSITE, exits_for, fee_on, slipped, touched

ID_PREFIX = "paper-"


def on_price(step: Step, market: Market, move: Move) -> None:
    """Orders fill at the open, and then the price may reach a stop or a target."""
    agents = step.state.agents
    for name, seat in market.seats.items():
        agent = agents[name]
        if seat.order is not None:
            _execute(step, market, agent, seat, move.open)
        trade = agent.trades.get(market.symbol)
        if trade is None or trade.exits is None:
            continue
        reached = touched(trade.exits, trade.side, move)
        if reached is None:
            continue
        intent, price = reached
        if intent == "stop" or not (seat.asking or seat.held_back):
            why = "stop-loss" if intent == "stop" else "take-profit"
            _leave(step, market, agent, trade, intent, price, why)
            if seat.order is not None:
                _execute(step, market, agent, seat, price)


def on_bar(step: Step, market: Market, bars: Indicators) -> None:
    """An agent takes a turn every `paper.turn_bars` bars, times the clock of its state."""
    for name, seat in list(market.seats.items()):
        agent = step.state.agents[name]
        seat.waited_bars += 1
        turn = seat.waited_bars >= step.turn_bars[agent.state]
        if turn:
            seat.waited_bars, seat.held_back = 0, False
        idle = not (seat.asking or seat.order or seat.held_back)
        trade = agent.trades.get(market.symbol)
        if trade is None:
            if turn and idle:
                _take_turn(step, market, agent, bars)
        elif trade.exits is not None and trade.exits.bars_left is not None:
            trade.exits.bars_left -= 1
            if trade.exits.bars_left <= 0 and idle:
                _leave(step, market, agent, trade, "exit", bars.close, "time limit")


def _take_turn(step: Step, market: Market, agent: AgentRecord, bars: Indicators) -> None:
    if agent.strategy is None or (agent.symbols and market.symbol not in agent.symbols):
        del market.seats[agent.name]
        return
    policy = step.state.policy.paper
    proposal = recorded_strategy(agent.strategy, agent.strategy_version).propose(bars, policy)
    if proposal is None:
        return
    size = min(default_size(step, agent), _free_cash(agent, market.symbol))
    if size > 0:
        plan = proposal.plan or Plan(policy.take_profit_pct, policy.stop_loss_pct, policy.max_bars)
        _signal(step, market, agent, proposal, "entry", market.price or bars.close, size, plan)


def default_size(step: Step, agent: AgentRecord) -> Decimal:
    return agent.size or rounded((agent.cash * step.state.policy.paper.size_pct).scaleb(-2))


def _free_cash(agent: AgentRecord, symbol: str) -> Decimal:
    currency = quote_of(symbol)
    free = agent.cash + agent.realized.get(currency, ZERO)
    for held, trade in agent.trades.items():
        if quote_of(held) == currency:
            free -= trade.cost + trade.entry_fees
    return free


def _leave(
    step: Step,
    market: Market,
    agent: AgentRecord,
    trade: Trade,
    intent: Intent,
    price: float,
    why: str,
) -> None:
    _signal(step, market, agent, Proposal(OPPOSITE[trade.side], why), intent, price, None, None)


def _signal(
    step: Step,
    market: Market,
    agent: AgentRecord,
    proposal: Proposal,
    intent: Intent,
    price: float,
    size: Decimal | None,
    plan: Plan | None,
) -> None:
    # The id depends on the tick and not on the policy, so a what-if finds the recorded verdict.
    what = "entry" if plan else proposal.text
    place = f"{agent.name}\0{market.symbol}\0{step.cause}\0{step.at}\0{what}"
    signal_id = ID_PREFIX + blake2b(place.encode(), digest_size=8).hexdigest()
    market.seats[agent.name].asking = signal_id
    signal = PaperSignal(
        id=signal_id,
        agent=agent.name,
        symbol=market.symbol,
        side=proposal.side,
        size=size,
        price=price,
        intent=intent,
        goal=proposal.goal,
        momentum=proposal.momentum,
        text=proposal.text,
        strategy=agent.strategy or "",
        strategy_version=agent.strategy_version or "",
    )
    decide_paper(step, signal, plan)


def on_decision(step: Step, decision: Decision) -> None:
    signal = step.state.signals[decision.signal]
    seat = step.market(signal.symbol).seats.get(signal.agent) if signal.paper else None
    if seat is None:
        return
    if seat.asking == signal.id:
        seat.asking = None
        seat.held_back = not decision.allowed and not signal.entry
    elif decision.reason != "override":
        return  # a stop has overtaken this exit
    if decision.allowed and not signal.filled:
        seat.order, seat.order_size = signal.id, decision.size
    elif seat.order == signal.id:
        seat.order = None


def on_order_failed(step: Step, failure: OrderFailed) -> None:
    signal = signals.find(step.state, failure.signal)
    seat = step.market(signal.symbol).seats.get(signal.agent) if signal else None
    if seat is not None and seat.order == failure.signal:
        seat.order = None


def _execute(step: Step, market: Market, agent: AgentRecord, seat: Seat, at_price: float) -> None:
    signal, seat.order = signals.find(step.state, seat.order), None
    if signal is None:
        return
    policy = step.state.policy.paper
    price = slipped(policy, signal.side, at_price)
    trade = agent.trades.get(market.symbol)
    reduces = trade is not None and trade.side != signal.side
    if signal.plan is not None:
        quantity = ZERO if reduces else rounded((seat.order_size or ZERO) / price)
    else:
        quantity = trade.quantity if trade and reduces else ZERO
    if not quantity:
        return
    step.emit(
        PaperFill(
            id=f"{signal.id}-fill",
            agent=agent.name,
            symbol=market.symbol,
            side=signal.side,
            quantity=quantity,
            price=price,
            fee=fee_on(policy, quantity, price),
            signal=signal.id,
        )
    )
    if signal.plan is not None and trade is None:
        agent.trades[market.symbol].exits = exits_for(signal.plan, signal.side, price, step.at)
