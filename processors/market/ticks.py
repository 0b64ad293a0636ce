"""Each tick extends its own series, and may set the symbol's price and finish a bar."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ...schemas.market import Tick
from ...schemas.times import SECOND
from ..core.state import DeskState
from ..core.step import FoldStep, PolicyChanged
from . import outliers
from .outliers import WILD
from .prices import has_lapsed
from .records import MAX_TIED_TICKS, Indicators, Market, Series

Novelty = Literal["new", "duplicate", "conflict", "late"]


@dataclass(slots=True)
class PricePath:
    """Describes how the price moved since the tick before."""

    open: float
    high: float
    low: float
    close: float
    start: int
    end: int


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

    before, low = last.price, tick.low
    if series.sound_price is not None or not before / WILD <= price <= before * WILD:
        outliers.note_wild(step, series, before)
    if high is None or high < price:
        high = price
    elif high > price * WILD:
        outliers.note_wick(step, series, high)
    if low is not None and low * WILD < price:
        outliers.note_wick(step, series, low)
    if tick.interval_s is not None:
        outliers.add_bar(step, series, tick, high, tick.volume or 0.0)
    elif not _sample(step, series, last, high):
        return False
    if series.indicators.bars < step.smoothing.warmup_bars:
        return False
    if series.key != market.lead and _is_out(step, market.series[market.lead], time):
        market.lead = series.key
    return series.key == market.lead


def _sample(step: FoldStep, series: Series, last: Tick, high: float) -> bool:
    """Raw ticks are sampled into bars, each finished by the first tick after it."""
    tick, length = series.last, step.state.policy.market.sample_s * SECOND
    finished = series.time // length != last.time // length
    if finished:
        outliers.add_bar(step, series, last, series.sample_high, series.sample_volume)
        series.sample_high = series.sample_volume = 0.0
    if high > series.sample_high:
        series.sample_high = high
    series.sample_volume += tick.volume or 0.0
    return finished


def _is_out(step: FoldStep, lead: Series, now: int) -> bool:
    return lead.indicators.bars < step.smoothing.warmup_bars or has_lapsed(step.state, lead, now)


def path_of(market: Market, series: Series) -> PricePath:
    """Gives the path from the symbol's price to that of the series' last tick."""
    tick = series.last
    close, end = tick.price, series.time
    start = end - (tick.interval_s or 0) * SECOND
    # A bar that began before another series' last tick holds prices that are already past.
    if market.priced_by != series.key and start < market.priced_at:
        return PricePath(close, close, close, close, end, end)
    first, bar_high, bar_low = tick.open or close, tick.high, tick.low
    high, low = (first, close) if first > close else (close, first)
    if bar_high is not None and bar_high > high:
        high = bar_high
    if bar_low is not None and bar_low < low:
        low = bar_low
    return PricePath(first, high, low, close, start, end)


def on_policy(step: FoldStep, change: PolicyChanged) -> None:
    """Averages over other spans mean something else, so every series warms up again."""
    if step.state.policy.market != change.before.market:
        for market in step.state.markets.values():
            for series in market.series.values():
                series.indicators, series.jump, series.warned = Indicators(), None, {}
