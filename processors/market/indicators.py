"""Each bar updates the indicators of its series, and they make up the regime.

Sums are written as loops: the built-in `sum` rounds differently from Python 3.12 on.
"""

from dataclasses import dataclass
from math import inf, sqrt

from ...schemas.policy import MarketPolicy
from .records import MAX_BARS, Indicators

_VOLUME_JUMP = 25


def warmup_bars(policy: MarketPolicy) -> int:
    longest = max(policy.short_span, policy.middle_span, policy.long_span)
    return max(policy.warmup_bars, policy.average, longest + 1)


@dataclass(slots=True)
class Smoothing:
    """Holds the weight of a new bar in each running average, and how many bars are needed."""

    fast: float
    slow: float
    signal: float
    rsi: float
    middle: float
    long: float
    volume: float
    warmup_bars: int
    calm: float  # a move by up to this factor is never a jump

    @classmethod
    def of(cls, policy: MarketPolicy) -> "Smoothing":
        return cls(
            fast=2 / (policy.ema_fast + 1),
            slow=2 / (policy.ema_slow + 1),
            signal=2 / (policy.macd_signal + 1),
            rsi=1 / policy.rsi,
            middle=2 / (policy.middle_span + 1),
            long=2 / (policy.long_span + 1),
            volume=2 / (policy.average + 1),
            warmup_bars=warmup_bars(policy),
            calm=1 + float(policy.jump_pct) / 100,
        )


def add_bar(
    bars: Indicators,
    weights: Smoothing,
    close: float,
    high: float,
    volume: float,
    most: float = inf,
) -> None:
    """The volatility takes a return of at most `most`, and the mean a bounded volume."""
    seen = bars.bars
    if seen:
        rsi, middle, long = weights.rsi, weights.middle, weights.long
        if seen < weights.warmup_bars:  # plain means at first, so that no average starts from zero
            rsi, middle, long = max(rsi, 1 / seen), max(middle, 1 / seen), max(long, 1 / seen)
            if seen == 1 and volume:
                bars.mean_volume = min(bars.mean_volume, _VOLUME_JUMP * volume)
        change = close - bars.close
        ratio = change / bars.close
        square = ratio * ratio if -most < ratio < most else most * most
        counted = volume
        if volume > _VOLUME_JUMP * bars.mean_volume > 0.0:  # It counts in full if it lasts.
            counted = min(volume, _VOLUME_JUMP * max(bars.mean_volume, bars.volume))
        bars.ema_fast += weights.fast * (close - bars.ema_fast)
        bars.ema_slow += weights.slow * (close - bars.ema_slow)
        bars.macd_signal += weights.signal * (bars.ema_fast - bars.ema_slow - bars.macd_signal)
        bars.gain += rsi * ((change if change > 0.0 else 0.0) - bars.gain)
        bars.loss += rsi * ((-change if change < 0.0 else 0.0) - bars.loss)
        bars.variance_short += middle * (square - bars.variance_short)
        bars.variance_long += long * (square - bars.variance_long)
        bars.mean_volume += weights.volume * (counted - bars.mean_volume)
    else:
        bars.ema_fast = bars.ema_slow = close
        bars.mean_volume = volume
    bars.bars = seen + 1
    bars.close = close
    bars.volume = volume
    bars.closes.append(close)
    bars.highs.append(high)
    if len(bars.closes) >= 2 * MAX_BARS:
        del bars.closes[:-MAX_BARS], bars.highs[:-MAX_BARS]


def rsi(bars: Indicators) -> float:
    moves = bars.gain + bars.loss
    return 100 * (bars.gain / moves) if moves else 50.0


def macd(bars: Indicators) -> float:
    return bars.ema_fast - bars.ema_slow


def volatility(bars: Indicators) -> float:
    """Gives the typical return of one bar, as a fraction."""
    return sqrt(bars.variance_long)


def moving_average(bars: Indicators, span: int) -> float:
    closes = bars.closes[-span:]
    total = 0.0
    for close in closes:
        total += close
    return total / len(closes)


def return_over(bars: Indicators, span: int) -> float:
    return bars.close / bars.closes[max(-span - 1, -len(bars.closes))] - 1


def relative_volume(bars: Indicators) -> float:
    return bars.volume / bars.mean_volume if bars.mean_volume else 1.0


def regime(bars: Indicators, policy: MarketPolicy) -> list[float]:
    """Gives eight features, each free of scale, centred on zero and of about the same spread.

    A market that has not moved has none.
    """
    typical = volatility(bars)
    if typical < 1e-12:
        return []
    volume = relative_volume(bars)
    spans = (policy.short_span, policy.middle_span, policy.long_span)
    stretch = bars.close / moving_average(bars, policy.average) - 1
    vector = [
        *(return_over(bars, span) / (typical * sqrt(span)) for span in spans),
        (rsi(bars) - 50) / 12,
        (macd(bars) - bars.macd_signal) / (bars.close * typical * 0.4),
        stretch / (typical * sqrt(policy.average / 3)),
        (sqrt(bars.variance_short) / typical - 1) * 4,
        (volume - 1) / (volume + 1) * 4,
    ]
    return vector if any(vector) else []
