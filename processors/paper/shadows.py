"""Every refused entry is followed as a shadow trade, to learn what the refusal saved or cost."""

from decimal import Decimal

from ...schemas.amounts import rounded
from ...schemas.decisions import Decision
from ...schemas.trading import Fill, PaperFill
from ..core import signals
from ..core.step import Booked, Closed, FoldStep
from ..decisions.gates.size import usual_size
from ..ledger import accounting
from ..ledger.instruments import contract_of
from ..ledger.records import TradeRecord
from ..market.records import Market
from ..market.ticks import PricePath
from .exits import OPPOSITE, exits_for, fee_on, slipped, touched
from .records import Plan, Shadow
from .trading import default_size

_SIZE_WITHOUT_CASH = Decimal(1000)


def on_decision(step: FoldStep, decision: Decision) -> None:
    signal, policy = step.state.signals[decision.signal], step.state.policy.shadow
    if decision.refused_by is None:
        if decision.reason == "override" and _drop(step, decision, signal.id):
            signal.shadowed = False
        return
    if not signal.entry or signal.advisory or signal.filled or signal.price is None:
        return
    market, agent = step.market(signal.symbol), step.agent(signal.agent)
    key = f"{signal.side} {signal.agent}"
    if key in market.shadows or signal.shadowed:
        return
    signal.shadowed = True
    quote = contract_of(step.state, signal.symbol).quote
    size = signal.size or usual_size(agent, quote) or default_size(step, agent)
    plan = signal.plan or Plan(
        policy.take_profit_pct, policy.stop_loss_pct, None, policy.max_hold_s
    )
    shadow = Shadow(
        agent.name, signal.side, size or _SIZE_WITHOUT_CASH, plan, signals.origin_of(signal)
    )
    market.shadows[key] = shadow
    if not signal.paper:
        # An override comes later than its signal, and the price has moved on since.
        price = market.price if decision.reason == "override" else None
        _enter(step, market, shadow, price or signal.price)


def on_booked(step: FoldStep, booked: Booked) -> None:
    """A refused signal that is traded all the same needs no shadow: its trade will tell."""
    fill = booked.fill
    if fill.signal is not None and booked.entered:
        _drop(step, fill, fill.signal)


def _drop(step: FoldStep, why: Decision | Fill | PaperFill, signal_id: str) -> Shadow | None:
    shadows, key = step.market(why.symbol).shadows, f"{why.side} {why.agent}"
    return shadows.pop(key) if key in shadows and shadows[key].origin.signal == signal_id else None


def _enter(step: FoldStep, market: Market, shadow: Shadow, at_price: float) -> TradeRecord:
    policy = step.state.policy.paper
    price = slipped(policy, shadow.side, at_price)
    contract = contract_of(step.state, market.symbol)
    quantity = max(rounded(accounting.quantity_for(contract, shadow.size, price)), Decimal("1e-18"))
    trade = TradeRecord(
        f"shadow-{shadow.origin.signal}",
        shadow.side,
        step.at,
        shadow.origin,
        market.symbol,
        contract,
    )
    trade.exits = exits_for(shadow.plan, shadow.side, price, step.at)
    accounting.add(trade, quantity, price, fee_on(policy, contract, quantity, price))
    shadow.trade = trade
    return trade


def on_price(step: FoldStep, market: Market, path: PricePath) -> None:
    for key, shadow in list(market.shadows.items()):
        # A bar that ends as a shadow opens holds prices from before it. Only its close counts.
        past = shadow.trade is not None and shadow.trade.opened_at == step.at
        seen = PricePath(*[path.close] * 4) if past else path
        trade = shadow.trade or _enter(step, market, shadow, path.open)
        exits = trade.exits
        if exits is None or step.at < trade.opened_at:
            continue
        if exits.bars_left is not None and exits.bars_left <= 0:
            price = path.open
        elif reached := touched(exits, trade.side, seen):
            price = reached[1]
        elif exits.deadline is not None and step.at >= exits.deadline:
            price = path.close
        else:
            continue
        del market.shadows[key]
        _close(step, shadow.agent, trade, price)


def on_bar(market: Market) -> None:
    for shadow in market.shadows.values():
        exits = shadow.trade.exits if shadow.trade else None
        if exits is not None and exits.bars_left is not None:
            exits.bars_left -= 1


def _close(step: FoldStep, agent: str, trade: TradeRecord, at_price: float) -> None:
    policy = step.state.policy.paper
    price = slipped(policy, OPPOSITE[trade.side], at_price)
    fee = fee_on(policy, trade.contract, trade.quantity, price)
    accounting.reduce(trade, trade.quantity, price, fee)
    outcome = accounting.outcome_of(trade, agent, step.at, shadow=True)
    step.emit(outcome)
    step.dispatch(Closed(outcome, trade, step.agent(agent)))
