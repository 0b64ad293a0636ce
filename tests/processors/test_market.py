"""Indicators, sampling and the regime."""

import random

import numpy as np
import pytest

from hotstove.processors.market import indicators
from hotstove.processors.market.prices import regime_of
from support.desk import BTC, MINUTE, SECOND, Desk


def walk(count, seed=1):
    dice = random.Random(seed)
    return (100 * np.cumprod([1 + dice.gauss(0, 0.01) for _ in range(count)])).tolist()


def fed(prices, **fields):
    desk = Desk()
    for price in prices:
        desk.bar(price, **fields)
    return desk


def smoothed(values, weight):
    """The textbook form of a running average: a weighted sum over all of history."""
    weights = weight * (1 - weight) ** np.arange(len(values))[::-1]
    weights[0] = (1 - weight) ** (len(values) - 1)
    return float(weights @ values)


def test_indicators_equal_their_definitions():
    prices = walk(2100)
    bars = fed(prices).fold.state.markets[BTC].series["3600@"].indicators
    changes = np.diff(prices)
    gain, loss = (smoothed(np.maximum(side, 0), 1 / 14) for side in (changes, -changes))
    assert indicators.macd(bars) == pytest.approx(
        smoothed(prices, 2 / 13) - smoothed(prices, 2 / 27)
    )
    assert indicators.rsi(bars) == pytest.approx(100 - 100 / (1 + gain / loss))
    assert indicators.moving_average(bars, 20) == pytest.approx(np.mean(prices[-20:]))
    assert indicators.return_over(bars, 1000) == pytest.approx(prices[-1] / prices[-1001] - 1)
    squares = (changes / prices[:-1]) ** 2
    assert indicators.volatility(bars) == pytest.approx(smoothed(squares, 2 / 49) ** 0.5)
    assert len(bars.closes) < 2100


def test_the_veto_abstains_until_the_symbol_has_warmed_up():
    prices = walk(50)
    desk = fed(prices[:49])
    veto = desk.ask().gates[1]
    assert (veto.result, "warmed up" in veto.detail) == ("abstained", True)
    desk.bar(prices[49])
    assert len(regime_of(desk.fold.state, BTC)) == 8


def test_the_regime_is_free_of_scale_and_tells_a_rise_from_a_fall():
    prices = [price * 1.01**bar for bar, price in enumerate(walk(80))]
    regime = regime_of(fed(prices, volume=3).fold.state, BTC)
    scaled = regime_of(fed([price * 1e-6 for price in prices], volume=9e9).fold.state, BTC)
    mirrored = regime_of(fed([1 / price for price in prices]).fold.state, BTC)
    assert scaled == pytest.approx(regime)
    assert np.dot(regime, mirrored) < 0


def test_a_market_that_never_moved_has_no_regime():
    assert regime_of(fed([100] * 60).fold.state, BTC) == []


def test_raw_ticks_are_sampled_into_one_minute_bars():
    desk = Desk()
    for price, gap in ((1, 0), (5, SECOND), (2, 59 * SECOND - 1), (3, 1), (4, 3 * MINUTE)):
        desk.now += gap
        desk.tick(price, volume=1)
    bars = desk.fold.state.markets[BTC].series["None@"].indicators
    assert (bars.closes, bars.highs, bars.volume) == ([2, 3], [5, 3], 1)


def test_another_series_takes_over_the_regime_only_once_the_first_has_lapsed():
    desk = fed(walk(60))
    hourly = regime_of(desk.fold.state, BTC)
    minutes = walk(181, seed=2)
    for price in minutes[:180]:
        desk.bar(price, interval_s=60)
    assert regime_of(desk.fold.state, BTC) == hourly
    desk.bar(minutes[180], interval_s=60)
    assert regime_of(desk.fold.state, BTC) == regime_of(fed(minutes).fold.state, BTC)


def test_new_spans_make_a_series_warm_up_again():
    desk = fed(walk(60))
    desk.policy(market__rsi=7)
    assert regime_of(desk.fold.state, BTC) == []
