import json
from decimal import Decimal
from itertools import product

import numpy as np
import pytest
from pytest import approx

from hotstove.analysis.costs import costs_of
from hotstove.analysis.diagnosis_text import costs_text, luck_text
from hotstove.analysis.edge import edge_of
from hotstove.analysis.uncertainty import Estimate, Overlaps
from hotstove.schemas.times import DAY, from_iso
from support.planted import START, closed_trade, simulated, without_edge


def daily(*pnls):
    return [closed_trade(pnl, START + day * DAY) for day, pnl in enumerate(pnls)]


@pytest.mark.parametrize(("bets", "quantile"), [(5, 2.776), (11, 2.228), (121, 1.980)])
def test_with_no_skew_the_interval_is_that_of_students_table(bets, quantile):
    assert Estimate(0, 1, (), bets).interval() == approx((-quantile, quantile), rel=0.005)


@pytest.mark.parametrize("skew", [-0.4, 0, 0.4])
def test_the_p_value_is_a_twentieth_where_the_interval_touches_zero(skew):
    for bound in Estimate(0, 2, (skew,), 12).interval():
        assert Estimate(-bound, 2, (skew,), 12).p_value() == approx(0.05)


def test_the_error_sums_over_exactly_the_pairs_that_were_open_together():
    random = np.random.default_rng(0)
    opened = np.sort(random.integers(0, 300, 50))
    closed, values = opened + random.integers(0, 25, 50), np.cumsum(random.normal(size=50))
    pairs = [
        (a, b)
        for a, b in product(range(50), repeat=2)
        if opened[a] == opened[b] or (opened[a] < closed[b] and opened[b] < closed[a])
    ]
    errors, bets = values - values.mean(), 50**2 / len(pairs)
    variance = sum(errors[a] * errors[b] for a, b in pairs) / 50**2 * bets / (bets - 1)
    trades = [
        closed_trade(0, start, end - start) for start, end in zip(opened, closed, strict=True)
    ]
    mean = Overlaps(trades).mean(values, np.ones(50, bool))
    assert (mean.bets, mean.error**2) == approx((bets, variance))


def test_copies_of_a_trade_add_no_certainty():
    trades = without_edge("plain", 0, 50)
    copied = edge_of("USDT", [trade for trade in trades for _ in range(10)])
    low, high = edge_of("USDT", trades).expectancy_interval
    assert copied.bets == approx(50)
    assert copied.expectancy_interval[1] - copied.expectancy_interval[0] > 0.9 * (high - low)


@pytest.mark.parametrize("market", ["bursts", "chain", "skewed"])
def test_no_edge_is_seldom_taken_for_one_and_a_true_one_is_seen(market):
    edges = [edge_of("USDT", without_edge(market, seed, 400)) for seed in range(100)]
    assert sum(edge.p_value < 0.05 for edge in edges) <= 8  # 5%, and the noise of 100 seeds
    good = edge_of("USDT", simulated(market, 0, 1500, mean=0.4))
    assert "luck alone is unlikely to explain that profit" in luck_text(good)


def test_a_few_trades_never_rule_out_luck():
    edge = edge_of("USDT", daily(*[1, 2] * 6))
    assert edge.p_value < 0.001 and edge.luck_could_explain
    assert "too few to tell" in luck_text(edge)


def test_a_drawdown_runs_from_its_peak_to_its_recovery_or_the_end():
    fall = edge_of("USDT", daily(5, -1, 2, -3, -4, 6, 1, 1)).drawdown
    assert (fall.depth, fall.days, fall.trough_at - fall.peak_at) == (7, 4, 2 * DAY)
    fall = edge_of("USDT", daily(-2, -3, 1)).drawdown
    assert (fall.depth, fall.peak_at, fall.recovered_at) == (5, START, None)


@pytest.mark.parametrize(
    ("trades", "field", "why"),
    [
        (daily(1, 2, 3), "profit_factor", "no trade lost"),
        (daily(-1, -2), "payoff", "no trade won"),
        (daily(1, -2, 3), "sharpe", "fewer than 7 days"),
        (daily(1, -2, 3), "expectancy_interval", "fewer than 10 trades"),
        (daily(*[0.1] * 40), "p_value", "same result"),
        (daily(*[0] * 40), "sharpe", "same result"),
        ([closed_trade(pnl) for pnl in range(40)], "p_value", "open together"),
    ],
)
def test_what_cannot_be_measured_is_null_and_says_why(trades, field, why):
    edge = edge_of("USDT", trades)
    assert why in edge.unmeasured[field] and edge.luck_could_explain
    assert {name for name, value in edge if value is None} == edge.unmeasured.keys()


def test_the_break_even_fee_would_take_all_that_funding_leaves():
    trade = closed_trade(3, fees=Decimal(4), funding=Decimal(-1), turnover=Decimal(2000))
    costs = costs_of("USDT", [trade])
    assert (costs.gross_pnl, costs.share_of_gross) == (8, 5 / 8)
    assert (costs.fee_rate, costs.break_even_fee_rate) == (0.002, 0.0035)
    assert "62.5% of a gross profit of 8.00 USDT" in costs_text(costs)
    losing = costs_of("USDT", [trade._replace(pnl=Decimal(-9))])
    assert (losing.share_of_gross, losing.break_even_fee_rate) == (None, None)
    assert "lose even with no fee" in costs_text(losing)
    in_kind = costs_of("USDT", [closed_trade(1, unpriced_fees={"BNB": Decimal("0.25")})] * 2)
    assert "Fees of 0.50 BNB had no price" in costs_text(in_kind)


def test_the_figures_agree_with_those_of_freqtrade_and_quantstats(shared_data):
    result = json.loads((shared_data / "backtest/result.json").read_text())
    [stated] = result["strategy"].values()
    trades = []
    for row in sorted(stated["trades"], key=lambda row: row["open_date"]):
        opened, closed = from_iso(row["open_date"]), from_iso(row["close_date"])
        trades.append(closed_trade(row["profit_abs"], opened, closed - opened))
    edge = edge_of("USDT", trades)
    assert (edge.wins, edge.losses) == (stated["wins"], stated["losses"])
    assert edge.expectancy == approx(stated["profit_total_abs"] / stated["total_trades"])
    assert float(edge.drawdown.depth) == approx(stated["max_drawdown_abs"])
    assert edge.drawdown.peak_at == from_iso(stated["drawdown_start"])
    assert edge.drawdown.trough_at == from_iso(stated["drawdown_end"])
    # quantstats 0.0.86 gave these: the first two of the trades, and `sharpe(periods=365)` of each
    # day's P&L over the starting balance.
    assert (edge.profit_factor, edge.payoff, edge.sharpe) == approx((2.135492, 0.506727, 4.4352))
