"""Ticks: each moves its own series, and may set the symbol's price and finish a bar."""

from typing import Literal, NamedTuple

from ...schemas.limits import FUTURE_S
from ...schemas.market import Tick
from ...schemas.times import SECOND
from ..core.state import DeskState
from ..core.step import PolicyChanged, Step
from . import indicators
from .indicators import Smoothing
from .records import MAX_TIED_TICKS, Indicators, Market, Series

Standing = Literal["new", "duplicate", "conflict", "late"]

_STALE_BARS = 3


class Move(NamedTuple):
    """The path of the price since the tick before."""

    open: float
    high: float
    low: float
    close: float


def series_key(tick: Tick) -> str:
    return f"{tick.interval_s}@{tick.venue or ''}"


def series_of(state: DeskState, tick: Tick) -> Series | None:
    market = state.markets.get(tick.symbol)
    return market.series.get(series_key(tick)) if market else None


def follows_on(state: DeskState, tick: Tick) -> bool:
    """Whether the tick is the next of a known series, as nearly all facts are."""
    series = series_of(state, tick)
    return series is not None and tick.time > series.last.time


def standing(state: DeskState, tick: Tick) -> Standing:
    """Ticks need no memory of ids: a series' last time tells the new from the old."""
    series = series_of(state, tick)
    if series is None or tick.time > series.last.time:
        return "new"
    if tick.time < series.last.time:
        return "late"
    identity = tick.identity()
    last = series.last
    known = last.content_hash() if last.identity() == identity else series.tied.get(identity)
    if known is None:
        return "new"
    return "duplicate" if known == tick.content_hash() else "conflict"


def extend_series(step: Step, market: Market, key: str, tick: Tick) -> Indicators | None:
    """Adds a tick to its series. Gives the indicators if that finished a bar to act on."""
    series = market.series.get(key)
    if series is None:
        series = market.series[key] = Series(tick)
        market.lead = market.lead or key
    last, series.last = series.last, tick
    if last.time != tick.time:
        series.tied.clear()
    elif last is not tick and len(series.tied) < MAX_TIED_TICKS:
        series.tied[last.identity()] = last.content_hash()

    price, bars = tick.price, series.indicators
    high = price if tick.high is None or tick.high < price else tick.high
    if tick.interval_s is not None:
        indicators.add_bar(bars, step.smoothing, price, high, tick.volume or 0.0)
    elif not _sample(step, series, last, high):
        return None
    if bars.bars < step.smoothing.warmup_bars:
        return None
    if key != market.lead and _has_lapsed(step, market.series[market.lead], tick.time):
        market.lead = key
    return bars if key == market.lead else None


def _sample(step: Step, series: Series, last: Tick, high: float) -> bool:
    """Raw ticks are sampled into bars, each finished by the first tick after it."""
    tick, length = series.last, step.state.policy.market.sample_s * SECOND
    finished = tick.time // length != last.time // length
    if finished:
        indicators.add_bar(
            series.indicators, step.smoothing, last.price, series.sample_high, series.sample_volume
        )
        series.sample_high = series.sample_volume = 0.0
    if high > series.sample_high:
        series.sample_high = high
    series.sample_volume += tick.volume or 0.0
    return finished


def _has_lapsed(step: Step, lead: Series, now: int) -> bool:
    interval_s = lead.last.interval_s or step.state.policy.market.sample_s
    cold = lead.indicators.bars < step.smoothing.warmup_bars
    return cold or now - lead.last.time > _STALE_BARS * interval_s * SECOND


def set_price(market: Market, key: str, tick: Tick) -> Move | None:
    """Sets the symbol's price, unless another series has given a later one."""
    if tick.time < market.priced_at:
        return None
    close = tick.price
    # A bar that began before another series' last tick holds prices that are already past.
    fresh = market.priced_by == key or (
        tick.time - (tick.interval_s or 0) * SECOND >= market.priced_at
    )
    market.price, market.priced_at, market.priced_by = close, tick.time, key
    if not fresh:
        return Move(close, close, close, close)
    first = tick.open or close
    high, low = (first, close) if first > close else (close, first)
    if tick.high is not None and tick.high > high:
        high = tick.high
    if tick.low is not None and tick.low < low:
        low = tick.low
    return Move(first, high, low, close)


def price_of(state: DeskState, symbol: str) -> float | None:
    market = state.markets.get(symbol)
    return market.price if market else None


def warm_series(state: DeskState, symbol: str) -> Series | None:
    market = state.markets.get(symbol)
    series = market.series.get(market.lead) if market else None
    if series is None or series.indicators.bars < Smoothing.of(state.policy.market).warmup_bars:
        return None
    return series


def regime_of(state: DeskState, symbol: str, as_of: int | None = None) -> list[float]:
    """The symbol's regime. There is none before it has warmed up, nor for a time that is past."""
    series = warm_series(state, symbol)
    if series is None or (as_of is not None and series.last.time > as_of + FUTURE_S * SECOND):
        return []
    return indicators.regime(series.indicators, state.policy.market)


def on_policy(step: Step, change: PolicyChanged) -> None:
    """Averages over other spans mean something else, so every series warms up again."""
    policy = step.state.policy.market
    if policy != change.before.market:
        step.smoothing = Smoothing.of(policy)
        for market in step.state.markets.values():
            for series in market.series.values():
                series.indicators = Indicators()
