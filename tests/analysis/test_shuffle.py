from itertools import pairwise

import numpy as np
import pytest

from hotstove.analysis.cores import unwatched
from hotstove.analysis.falsify import verdict
from hotstove.analysis.runs import WITHOUT_VETO, refold
from hotstove.analysis.shuffle import Shuffled, paper_facts
from hotstove.analysis.spool import spooled
from hotstove.analysis.summary import summarize
from hotstove.analysis.time_order import Figures, TimeOrder, against_shuffles, ranking
from hotstove.schemas import times
from support.simulated import History, beating_chance, dip_buyer


def dealt(facts, how):
    return list(Shuffled(facts, how, np.random.default_rng(0)))


def shapes(bars):
    return [
        [getattr(bar, name) / before.price for name in ("price", "open", "high", "low")]
        + [bar.volume]
        for before, bar in pairwise(bars)
    ]


def test_shuffled_returns_keep_the_times_the_bars_shapes_and_the_last_price():
    bars = History().bars(200).facts
    shuffled = dealt(bars, "returns")
    assert [bar.time for bar in shuffled] == [bar.time for bar in bars]
    assert np.allclose(sorted(shapes(shuffled)), sorted(shapes(bars)))
    assert not np.allclose(shapes(shuffled), shapes(bars))
    assert (shuffled[0], shuffled[-1].price) == (bars[0], pytest.approx(bars[-1].price))
    assert {bar.bid for bar in shuffled} == {None}


def test_shuffled_levels_keep_the_prices():
    bars = History().bars(200).facts
    prices, shuffled = [bar.price for bar in bars], [bar.price for bar in dealt(bars, "levels")]
    assert shuffled != prices
    assert sorted(shuffled) == sorted(prices)


@pytest.mark.parametrize("how", ["returns", "levels"])
def test_symbols_that_moved_together_still_do(how):
    shuffled = dealt(History().bars(50, symbols=("BTC/USDT", "ETH/USDT")).facts, how)
    assert [bar.price for bar in shuffled[::2]] == [bar.price for bar in shuffled[1::2]]


def test_only_what_paper_agents_act_on_is_shuffled():
    history = dip_buyer(bars=5)
    counting = list(history.facts)
    last = counting[-1]
    history.trade("outside", 5).add("tick", symbol="BTC/USDT", price=1, interval_s=86_400)
    history.facts += [last, last.model_copy(update={"time": last.time + times.DAY})]
    assert list(paper_facts(history.facts)) == counting


def test_the_true_order_is_the_desks_own_run_and_a_seed_fixes_the_shuffles():
    history = dip_buyer(bars=600)
    actual = refold(history.facts)
    summary = summarize(actual, refold(history.facts, WITHOUT_VETO))
    with spooled(history.facts) as facts:
        first, again, other = (
            against_shuffles(facts, "returns", 3, seed, unwatched).currencies["USDT"]
            for seed in (1, 1, 2)
        )
    assert first == again
    assert first.median_shuffle != other.median_shuffle
    assert first.true_order.net_pnl == summary.with_veto.currencies["USDT"].net_pnl
    assert first.true_order.veto_gain == summary.veto_gain["USDT"] != 0


def figures(trades=100, net_pnl=0, veto_gain=0):
    return Figures(trades=trades, net_pnl=net_pnl, veto_gain=veto_gain)


@pytest.mark.parametrize(
    ("shuffle", "currency", "no_effect"),
    [
        (figures(60, 50), "USDT", True),
        (figures(59, 0), "USDT", False),
        (figures(167, 0), "USDT", False),
        (figures(100, "-50.01"), "USDT", False),
        (figures(100, 1), "BTC", None),
    ],
)
def test_the_plain_criterion_includes_its_ends_and_needs_dollars(shuffle, currency, no_effect):
    assert ranking(figures(), [shuffle], currency).no_effect_of_time_order is no_effect


@pytest.mark.parametrize(
    ("gain", "p_value", "said"),
    [(40, 1 / 40, "helped"), (38, 2 / 40, "does not stand out"), (-1, 1, "without it do better")],
)
def test_shuffles_can_cast_doubt_on_a_veto_that_beats_chance(gain, p_value, said):
    found = ranking(figures(veto_gain=gain), [figures(veto_gain=n) for n in range(39)], "USDT")
    time_order = TimeOrder(shuffle="returns", shuffles=39, seed=0, currencies={"USDT": found})
    assert found.gain_p_value == p_value
    assert said in verdict(beating_chance(), time_order)
