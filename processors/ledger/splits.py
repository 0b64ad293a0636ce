"""A split restates every quantity and price that the desk holds of a symbol, and no money."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from ...schemas.amounts import exact, rounded
from ...schemas.instruments import Split
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import FoldStep
from ..market.records import Indicators, Market, Series
from . import dust
from .records import Origin, TradeRecord

_SMALLEST, _LARGEST = Decimal("1e-18"), Decimal("1e18")


class _Ratio:
    """Turns old quantities and prices into new ones. 0.333333 is taken for a third."""

    def __init__(self, stated: Decimal) -> None:
        ratio = Fraction(stated)
        simple = ratio.limit_denominator(100)
        self._new, self._old = (
            simple if abs(simple - ratio) * 10_000 < ratio else ratio
        ).as_integer_ratio()

    def quantity(self, old: Decimal) -> Decimal:
        return rounded(old * self._new / self._old)

    def amount(self, old: Decimal) -> Decimal:
        return old * self._old / self._new

    def price(self, old: float) -> float:
        return float(self.amount(exact(old)))

    def volume(self, old: float) -> float:
        return old * self._new / self._old


def _holdings(agent: AgentRecord, symbol: str) -> Iterator[TradeRecord]:
    yield from agent.trades_in(symbol)
    yield from (held for held in agent.dust.values() if held.symbol == symbol)


def _all_trades(state: DeskState, market: Market) -> Iterator[TradeRecord]:
    for agent in (*state.agents.values(), *state.confirmed_books.values()):
        yield from _holdings(agent, market.symbol)
    yield from (shadow.trade for shadow in market.shadows.values() if shadow.trade)


def stays_in_range(state: DeskState, split: Split) -> bool:
    market, ratio = state.markets.get(split.symbol), _Ratio(split.ratio)
    if market is None:
        return True
    figures = [ratio.amount(exact(series.last.price)) for series in market.series.values()]
    figures += [ratio.amount(price) for _, price in market.fill_prices.values()]
    figures += [ratio.quantity(trade.quantity) for trade in _all_trades(state, market)]
    return all(_SMALLEST <= figure < _LARGEST for figure in figures)


def on_split(step: FoldStep, split: Split) -> None:
    state, symbol, ratio = step.state, split.symbol, _Ratio(split.ratio)
    market = step.market(symbol)
    for trade in _all_trades(state, market):
        _split_trade(trade, ratio)
    for agent in state.agents.values():
        agent.lots.pop(symbol, None)
        if symbol in agent.unconfirmed:
            agent.unconfirmed[symbol] = ratio.quantity(agent.unconfirmed[symbol])
    for signal in (*state.signals.values(), *(each.signal for each in state.reviews.values())):
        if signal.symbol == symbol and signal.price is not None:
            signal.price = ratio.price(signal.price)
            _split_plan(signal.origin, ratio)
    _split_market(market, ratio)


def _split_plan(origin: Origin, ratio: _Ratio) -> None:
    if (plan := origin.plan) is not None:
        stop, target = (at and ratio.price(at) for at in (plan.stop_loss, plan.take_profit))
        origin.plan = replace(plan, stop_loss=stop, take_profit=target)


def _split_trade(trade: TradeRecord, ratio: _Ratio) -> None:
    _split_plan(trade.origin, ratio)
    if trade.last_fill is not None:
        trade.last_fill = trade.last_fill[0], ratio.amount(trade.last_fill[1])
    trade.quantity = ratio.quantity(trade.quantity)
    trade.peak = ratio.quantity(trade.peak)
    trade.closed_quantity = ratio.quantity(trade.closed_quantity)
    trade.stated_lot = dust.lot_of(trade.quantity, None)
    if (exits := trade.exits) is not None:
        exits.stop, exits.target = ratio.price(exits.stop), ratio.price(exits.target)


def _split_market(market: Market, ratio: _Ratio) -> None:
    if market.price is not None:
        market.price = ratio.price(market.price)
    market.fill_prices = {
        whose: (at, ratio.amount(price)) for whose, (at, price) in market.fill_prices.items()
    }
    market.lows = deque((at, ratio.price(price)) for at, price in market.lows)
    market.highs = deque((at, ratio.price(price)) for at, price in market.highs)
    for watches in (*market.closed_longs.values(), *market.sales.values()):
        for watch in watches:
            watch.price = ratio.price(watch.price)
    for call in market.calls.values():
        call.runs_at = call.runs_at and ratio.price(call.runs_at)
    for windows in market.windows.values():
        for window in windows:
            window.peak, window.sold = ratio.quantity(window.peak), ratio.quantity(window.sold)
    for seen in (*market.wicks.values(), *market.closes.values()):
        if seen.high:
            seen.low, seen.high = ratio.price(seen.low), ratio.price(seen.high)
    for series in market.series.values():
        _split_series(series, ratio)


def _split_series(series: Series, ratio: _Ratio) -> None:
    last = series.last
    # The tick itself is still known if it is sent again, and its copy ends the next sample.
    series.tied.setdefault(last.identity(), last.content_hash())
    series.last = last.model_copy(update={"id": "split", "price": ratio.price(last.price)})
    series.sample_high = ratio.price(series.sample_high)
    series.sample_volume = ratio.volume(series.sample_volume)
    series.sound_price = series.sound_price and ratio.price(series.sound_price)
    _split_indicators(series.indicators, ratio)
    if series.jump is not None:
        _split_indicators(series.jump.before, ratio)
        for bar in series.jump.bars:
            bar.close, bar.high = ratio.price(bar.close), ratio.price(bar.high)
            bar.volume = ratio.volume(bar.volume)


def _split_indicators(bars: Indicators, ratio: _Ratio) -> None:
    for name in ("close", "ema_fast", "ema_slow", "macd_signal", "gain", "loss"):
        setattr(bars, name, ratio.price(getattr(bars, name)))
    bars.closes = [ratio.price(close) for close in bars.closes]
    bars.highs = [ratio.price(high) for high in bars.highs]
    bars.volume, bars.mean_volume = ratio.volume(bars.volume), ratio.volume(bars.mean_volume)
