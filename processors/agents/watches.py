"""Sharp moves, and rises after a sale, feed an agent's state and scars."""

from collections import deque

from ...schemas.amounts import exact
from ...schemas.times import SECOND
from ..core.policies import policy_of
from ..core.step import Booked, Closed, FoldStep
from ..core.thresholds import at_least, moved
from ..market.records import Market
from .records import EarlySale, PriceWatch


def note_moves(step: FoldStep, market: Market, price: float) -> None:
    """A symbol is tense while two ticks of the last minutes lie far enough apart.

    `lows` rise and `highs` fall, so the first of each is the extreme of the window.
    """
    lows, highs, oldest = market.lows, market.highs, step.at - step.tense_window
    while lows and lows[0][0] < oldest:
        lows.popleft()
    while highs and highs[0][0] < oldest:
        highs.popleft()
    # Floats rule out nearly every tick, so the exact test in decimals is rarely reached.
    if (lows and price >= lows[0][1] * (1.0 + step.nearly_tense)) or (
        highs and price <= highs[0][1] * (1.0 - step.nearly_tense)
    ):
        _extend_tension(step, market, price)
    while lows and lows[-1][1] >= price:
        lows.pop()
    while highs and highs[-1][1] <= price:
        highs.pop()
    point = (step.at, price)
    lows.append(point)
    highs.append(point)


def _extend_tension(step: FoldStep, market: Market, price: float) -> None:
    pct, nearly, window = step.state.policy.states.tense_pct, step.nearly_tense, step.tense_window
    lows, highs, until = market.lows, market.highs, market.tense_until
    while lows and price >= lows[0][1] * (1 + nearly):
        if exact(price) < moved(exact(lows[0][1]), pct):
            break
        until = max(until, lows.popleft()[0] + window)
    while highs and price <= highs[0][1] * (1 - nearly):
        if exact(price) > moved(exact(highs[0][1]), -pct):
            break
        until = max(until, highs.popleft()[0] + window)
    if market.tense_until < step.state.clock <= until:
        for name in market.holders:
            step.touch(step.agent(name))
    market.tense_until = until


def _drop_ended(watches: deque[PriceWatch], at: int) -> None:
    while watches and watches[0].until < at:
        watches.popleft()


def _add_watch(by_agent: dict[str, deque[PriceWatch]], agent: str, watch: PriceWatch) -> None:
    """Watches rise in price and time: one that is higher and older than another is never needed."""
    watches = by_agent.setdefault(agent, deque())
    _drop_ended(watches, watch.at)  # the symbol may never get a tick
    while watches and watches[-1].price >= watch.price and watches[-1].until <= watch.until:
        watches.pop()
    if not watches or watches[-1].until <= watch.until:
        watches.append(watch)


def on_closed(step: FoldStep, closed: Closed) -> None:
    outcome, policy = closed.outcome, policy_of(step.state, closed.agent).states
    if outcome.side == "buy" and outcome.exit_price and not outcome.shadow:
        trigger = at_least(moved(outcome.exit_price, policy.regret_pct))
        watch = PriceWatch(trigger, step.at, step.at + policy.regret_s * SECOND, outcome.id)
        _add_watch(step.market(outcome.symbol).closed_longs, outcome.agent, watch)


def note_regrets(step: FoldStep, market: Market, price: float) -> None:
    """Only a tick from the exit on says where a closed long "now trades"."""
    for name, watches in list(market.closed_longs.items()):
        _drop_ended(watches, step.at)
        until = None
        for watch in watches:
            if watch.price > price or watch.at > step.at:
                break
            until = watch.until
        agent = step.state.agents[name]
        if until != agent.regrets.get(market.symbol):
            if until is None:
                del agent.regrets[market.symbol]
            else:
                agent.regrets[market.symbol] = until
            step.touch(agent)
        if not watches:
            del market.closed_longs[name]


def on_booked(step: FoldStep, booked: Booked) -> None:
    fill = booked.fill
    if fill.side == "sell" and booked.held > 0 and fill.price:
        until = step.at + policy_of(step.state, booked.agent).memory.sale_watch_s * SECOND
        watch = PriceWatch(float(fill.price), step.at, until, booked.id)
        _add_watch(step.market(fill.symbol).sales, fill.agent, watch)


def note_runs(step: FoldStep, market: Market, price: float) -> None:
    """Keeps, as a scar, the sale that the price ran furthest after."""
    for name, watches in list(market.sales.items()):
        _drop_ended(watches, step.at)
        if not watches:
            del market.sales[name]
        elif price > watches[0].price and watches[0].at <= step.at:
            agent, sale = step.state.agents[name], watches[0]
            worst = agent.early_sale
            if worst is None or price / sale.price > worst.ran_to / worst.price:
                agent.early_sale = EarlySale(sale.fill, market.symbol, sale.at, sale.price, price)
