from collections import Counter
from decimal import Decimal

import pytest

from hotstove.analysis.breakdowns import DIMENSIONS, breakdowns_of
from hotstove.schemas.buckets import buckets_of, holding_bucket
from hotstove.schemas.times import DAY, HOUR
from support.planted import closed_trade, simulated


@pytest.mark.parametrize(
    ("feature", "value", "label"),
    [
        ("size", 99.9999, "100 to 200"),
        ("size", 99, "50 to 100"),
        ("size", 0.003, "0.002 to 0.005"),
        ("size", 1.5e6, "1,000,000 to 2,000,000"),
        ("size", None, "(unknown)"),
        ("hour", 0, "00"),
        ("leverage", 10.0, "10x"),
        ("leverage", 2.5, "between 2x and 3x"),
        ("confidence", 0.3, "0.3 to 0.4"),
        ("confidence", 1.0, "0.9 to 1.0"),
        ("confidence", 85.0, "80 to 90"),
        ("streak", -1, "after 1 loss"),
        ("streak", -9, "after 4+ losses"),
        ("streak", 2, "after 2 wins"),
        ("streak", 0, "no streak"),
        ("tag", [], "(no tag)"),
        ("tag", ["dip", "dip"], "dip"),
    ],
)
def test_a_value_falls_in_one_bucket(feature, value, label):
    assert [bucket.label for bucket in buckets_of(feature, value)] == [label]


def test_a_holding_time_includes_its_lower_bound():
    labels = [holding_bucket(micros).label for micros in (0, HOUR - 1, HOUR, 400 * DAY)]
    assert labels == ["under 5 min", "15 to 60 min", "1 to 4 h", "30 days or more"]


def test_each_breakdown_adds_up_to_the_total_of_its_own_currency():
    trades = [
        *simulated("unequal sizes", 0, 200),
        closed_trade(-3),
        closed_trade(2, currency="BTC"),
    ]
    totals, counts = Counter(), Counter()
    for row in breakdowns_of(trades):
        totals[row.currency, row.by] += row.pnl
        counts[row.currency, row.by] += row.trades
    in_usdt = sum(trade.pnl for trade in trades[:-1])
    for by in DIMENSIONS:
        assert (counts["USDT", by], totals["USDT", by]) == (201, in_usdt)
        assert (counts["BTC", by], totals["BTC", by]) == (1, 2)


def test_names_come_worst_first_days_in_their_order_and_a_trade_under_each_tag():
    rows = breakdowns_of(
        [
            closed_trade(5, tags=["a", "b"], features={"weekday": "mon"}),
            closed_trade(-7, tags=["b"], features={"weekday": "fri"}),
            closed_trade(-9),
        ]
    )

    def listed(by):
        return [(row.value, row.pnl, row.wins, row.losses) for row in rows if row.by == by]

    assert listed("tag") == [("b", Decimal(-2), 1, 1), ("a", 5, 1, 0), ("(no tag)", -9, 0, 1)]
    assert listed("weekday") == [("mon", 5, 1, 0), ("fri", -7, 0, 1), ("(unknown)", -9, 0, 1)]
