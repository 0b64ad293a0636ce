"""Each tick extends its own series, and may set the symbol's price and finish a bar."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ...schemas.limits import FUTURE_S
from ...schemas.market import Tick
from ...schemas.times import SECOND
from ..core.state import DeskState
from ..core.step import FoldStep, PolicyChanged
from . import indicators
from .records import MAX_TIED_TICKS, Indicators, Market, Series

Novelty = Literal["new", "duplicate", "conflict", "late"]

_STALE_BARS = 3


@dataclass(slots=True)
class PricePath:
    """Describes how the price moved since the tick before."""

    open: float
    high: float
    low: float
    close: float


@lru_cache(maxsize=1024)
def _series_key(interval_s: int | None, venue: str | None) -> str:
    return f"{interval_s}@{venue or ''}"


def series_of(state: DeskState, tick: Tick) -> Series | None:
    market = state.markets.get(tick.symbol)
    return None if market is None else market.series.get(_series_key(tick.interval_s, tick.venue))


def new_series(step: FoldStep, tick: Tick) -> Series:
    market, key = step.market(tick.symbol), _series_key(tick.interval_s, tick.venue)
    market.series[key] = Series(tick.symbol, key, tick, tick.time)
    market.lead = market.lead or key
    return market.series[key]


def novelty(state: DeskState, tick: Tick) -> Novelty:
    """Ticks need no memory of ids: a series' last time tells the new from the old."""
    series = series_of(state, tick)
    if series is None or tick.time > series.time:
        return "new"
    if tick.time < series.time:
        return "late"
    identity = tick.identity()
    last = series.last
    known = last.content_hash() if last.identity() == identity else series.tied.get(identity)
    if known is None:
        return "new"
    return "duplicate" if known == tick.content_hash() else "conflict"


def extend_series(step: FoldStep, market: Market, series: Series, tick: Tick) -> bool:
    """Adds a tick to its series, and tells whether that finished a bar to act on."""
    last, time, price, high = series.last, tick.time, tick.price, tick.high
    if time == series.time:
        if last is not tick and len(series.tied) < MAX_TIED_TICKS:
            series.tied[last.identity()] = last.content_hash()
    elif series.tied:
        series.tied.clear()
    series.last, series.time = tick, time

    bars, smoothing = series.indicators, step.smoothing
    if high is None or high < price:
        high = price
    if tick.interval_s is not None:
        indicators.add_bar(bars, smoothing, price, high, tick.volume or 0.0)
    elif not _sample(step, series, last, high):
        return False
    if bars.bars < smoothing.warmup_bars:
        return False
    if series.key != market.lead and _has_lapsed(step, market.series[market.lead], time):
        market.lead = series.key
    return series.key == market.lead


def _sample(step: FoldStep, series: Series, last: Tick, high: float) -> bool:
    """Raw ticks are sampled into bars, each finished by the first tick after it."""
    tick, length = series.last, step.state.policy.market.sample_s * SECOND
    finished = series.time // length != last.time // length
    if finished:
        indicators.add_bar(
            series.indicators, step.smoothing, last.price, series.sample_high, series.sample_volume
        )
        series.sample_high = series.sample_volume = 0.0
    if high > series.sample_high:
        series.sample_high = high
    series.sample_volume += tick.volume or 0.0
    return finished


def _has_lapsed(step: FoldStep, lead: Series, now: int) -> bool:
    interval_s = lead.last.interval_s or step.state.policy.market.sample_s
    cold = lead.indicators.bars < step.smoothing.warmup_bars
    return cold or now - lead.time > _STALE_BARS * interval_s * SECOND


def path_of(market: Market, series: Series) -> PricePath:
    """Gives the path from the symbol's price to that of the series' last tick."""
    tick = series.last
    close = tick.price
    # A bar that began before another series' last tick holds prices that are already past.
    if market.priced_by != series.key and (
        series.time - (tick.interval_s or 0) * SECOND < market.priced_at
    ):
        return PricePath(close, close, close, close)
    first, bar_high, bar_low = tick.open or close, tick.high, tick.low
    high, low = (first, close) if first > close else (close, first)
    if bar_high is not None and bar_high > high:
        high = bar_high
    if bar_low is not None and bar_low < low:
        low = bar_low
    return PricePath(first, high, low, close)


def price_of(state: DeskState, symbol: str) -> float | None:
    market = state.markets.get(symbol)
    return market.price if market else None


def warm_series(state: DeskState, symbol: str) -> Series | None:
    market = state.markets.get(symbol)
    series = market.series.get(market.lead) if market else None
    if series is None or series.indicators.bars < indicators.warmup_bars(state.policy.market):
        return None
    return series


def regime_of(state: DeskState, symbol: str, as_of: int | None = None) -> list[float]:
    """Gives the symbol's regime. It has none before it has warmed up, nor for a past time."""
    series = warm_series(state, symbol)
    if series is None or (as_of is not None and series.time > as_of + FUTURE_S * SECOND):
        return []
    return indicators.regime(series.indicators, state.policy.market)


def on_policy(step: FoldStep, change: PolicyChanged) -> None:
    """Averages over other spans mean something else, so every series warms up again."""
    if step.state.policy.market != change.before.market:
        for market in step.state.markets.values():
            for series in market.series.values():
                series.indicators = Indicators()
