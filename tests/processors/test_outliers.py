"""One bad price leaves the regime nearly alone, and real moves are followed."""

import csv
import gzip
import random

import numpy as np
import pytest

from hotstove.processors.market import indicators
from hotstove.processors.market.prices import regime_of
from hotstove.processors.market.records import Indicators
from hotstove.schemas.market import Tick
from support.desk import BTC, HOUR, MINUTE, Desk, only, restored

UNBOUNDED = {"market__jump_pct": 100_000}


def walk(count, deviation=0.005, seed=1):
    dice = random.Random(seed)
    return (100 * np.exp(np.cumsum([dice.gauss(0, deviation) for _ in range(count)]))).tolist()


def regimes(desk, bars):
    found = []
    for bar in bars:
        desk.bar(**bar)
        found.append(regime_of(desk.fold.state, BTC) or [0] * 8)
    return np.array(found)


def bars_of(prices):
    return [{"price": price, "volume": 10} for price in prices]


def bars_seen(desk):
    return desk.fold.state.markets[BTC].series["3600@"].indicators


@pytest.mark.parametrize("at", [0, 3, 100])
@pytest.mark.parametrize("factor", [10, 0.1, 1e9])
def test_the_regime_is_back_one_bar_after_a_bad_one(factor, at):
    bars, desk = bars_of(walk(160)), Desk()
    clean = regimes(Desk(), bars)
    bars[at] = {"price": bars[at]["price"] * factor, "volume": 10}
    off = np.abs(regimes(desk, bars) - clean).max(axis=1)
    assert off[max(at + 1, 51) :].max() < 1
    assert off[-1] < 0.1
    assert len(desk.all("notice")) == (at > 0)


@pytest.mark.parametrize("factor", [1.2, 0.8, 10])
def test_two_bad_bars_in_a_row_are_smoothed_over_across_a_checkpoint(factor):
    prices, desk = walk(110), Desk()
    clean = regimes(Desk(), bars_of(prices))
    regimes(desk, bars_of([*prices[:100], prices[100] * factor, prices[101] * factor]))
    desk.fold = restored(desk.fold)
    assert np.abs(regimes(desk, bars_of(prices[102:])) - clean[102:]).max() < 1
    assert len(desk.all("notice")) == 2


def test_one_bad_bar_does_not_turn_the_veto_on():
    def refusals(factor, **policy):
        desk, prices = Desk(veto__learn_from_shadows=False, **policy), walk(400)
        for price in prices[:60]:
            desk.bar(price)
        for _ in range(3):  # It has lost three times in a lull after a storm.
            desk.trade(90, regime=[0, 0, 0, 0, 0, 0, -1, 0])
        desk.bar(prices[60] * factor)
        refused = 0
        for price in prices[61:261]:
            desk.bar(price)
            refused += not desk.ask().allowed
        return refused

    assert refusals(10, **UNBOUNDED) > 100
    assert refusals(10) == refusals(1) == 0


@pytest.mark.parametrize("factor", [10, 0.1, 0.7])
def test_a_lasting_jump_is_followed_from_its_third_bar(factor):
    prices = walk(250)
    prices[100:] = [price * factor for price in prices[100:]]
    desk = Desk()
    regime = regimes(desk, bars_of(prices[:103]))[-1]
    assert bars_seen(desk).closes == prices[:103]
    assert regime[1] * (factor - 1) > 0
    regimes(desk, bars_of(prices[103:]))
    assert indicators.volatility(bars_seen(desk)) < 0.007


def test_a_bad_high_and_a_bad_volume_are_bounded():
    desk, prices = Desk(), walk(100)
    regimes(desk, bars_of(prices))
    [notice] = only(desk.bar(prices[-1], high=1e6, volume=1e12), "notice")
    assert "1000000" in notice.message
    assert bars_seen(desk).highs[-1] < 1.1 * prices[-1]
    assert abs(regimes(desk, bars_of(prices[-1:] * 40))[-1][7]) < 0.1
    assert only(desk.bar(prices[-1], low=0.01), "notice")
    assert abs(regimes(desk, [{"price": prices[-1], "volume": 1e9}] * 40)[-1][7]) < 0.1


def test_the_notice_names_the_bar_or_tick_and_the_way_to_take_it_back():
    desk = Desk()
    regimes(desk, bars_of([100] * 20))
    [notice] = only(desk.bar(1000), "notice")
    assert (notice.code, notice.symbol) == ("outlier", BTC)
    assert f"hotstove void '{desk.facts[-1].identity()}' --reason" in notice.message
    for price in [100] * 20 + [1000, 100]:
        desk.now += MINUTE
        desk.tick(price, "ETH/USDT", id=f"t{price}-{desk.now}")
    assert [f"void t1000-{desk.now - MINUTE} " in n.message for n in desk.all("notice")] == [0, 1]


def test_a_meme_coin_gives_few_notices_and_keeps_its_volatility():
    prices, desk = walk(905, deviation=0.15), Desk()
    regimes(desk, bars_of([price * (1 if n % 10 else 50) for n, price in enumerate(prices, 1)]))
    assert len(desk.all("notice")) == 3
    assert 0.1 < indicators.volatility(bars_seen(desk)) < 0.25


@pytest.mark.parametrize("coin", ["BTC", "ETH", "SOL"])
def test_real_crashes_are_left_alone(coin, shared_data):
    with gzip.open(shared_data / "market" / f"{coin}USDT-1h-2024.csv.gz", "rt") as file:
        rows = [[float(cell) for cell in row[3:7]] for row in list(csv.reader(file))[1:]]
    desk, plain, bent = Desk(), Indicators(), 0
    policy = desk.fold.state.policy.market
    weights = indicators.Smoothing.of(policy)
    for number, (high, low, close, volume) in enumerate(rows):
        now = desk.now + number * HOUR
        bar = {"price": close, "high": high, "low": low, "volume": volume, "interval_s": 3600}
        assert not only(
            desk.fold.apply(Tick(time=now, received=now, symbol=BTC, **bar), number), "notice"
        )
        indicators.add_bar(plain, weights, close, high, volume)
        if regime := regime_of(desk.fold.state, BTC):
            bent += np.abs(np.subtract(regime, indicators.regime(plain, policy))).max() > 0.1
    assert len(rows) == 8784
    assert bent <= 2  # The two bars for which the largest move is held.
