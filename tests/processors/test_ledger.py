"""The ledger and its outcomes."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.desk import BTC, Desk, only


def position(desk, symbol=BTC):
    held = desk.agent()["positions"].get(symbol)
    return held and (held["quantity"], held["average_price"])


def test_average_cost_leaves_fees_out_and_realizes_them_pro_rata():
    desk = Desk()
    desk.buy(1, 100, fee=1)
    desk.buy(3, 120, fee=3)
    assert position(desk) == ("4", "115")
    assert only(desk.sell(1, 125, fee="0.5"), "outcome") == []
    assert desk.agent()["realized_pnl"] == {"USDT": "8.5"}
    [outcome] = only(desk.sell(3, 110), "outcome")
    assert (outcome.pnl, outcome.cost, outcome.fees) == (Decimal("-9.5"), 460, Decimal("4.5"))
    assert outcome.return_pct == pytest.approx(-9.5 / 4.6)
    assert (outcome.exit_price, len(outcome.fills)) == (Decimal("113.75"), 4)


def test_a_fill_that_crosses_zero_is_split_with_its_fee():
    desk = Desk()
    desk.buy(1, 100)
    [long] = only(desk.sell(4, 110, fee=8), "outcome")
    assert (long.side, long.pnl, position(desk)) == ("buy", 8, ("-3", "110"))
    [short] = only(desk.buy(3, 100), "outcome")
    assert (short.side, short.pnl) == ("sell", 24)


@pytest.mark.parametrize("asset", ["btc", "XBT"])
def test_a_fee_in_the_base_asset_comes_out_of_the_quantity(asset):
    desk = Desk()
    desk.buy(1, 100, fee="0.01", fee_asset=asset)
    assert position(desk) == ("0.99", "100")
    [outcome] = only(desk.sell("0.98", 200, fee="0.01", fee_asset="BTC"), "outcome")
    assert outcome.pnl == 96  # paid 100, received 196


@pytest.mark.parametrize(
    ("pair", "price"), [("BNB/USDT", 500), ("BNB/USDT:USDT", 500), ("USDT/BNB", 0.002)]
)
def test_a_fee_in_a_third_asset_is_converted_or_reported(pair, price):
    desk = Desk()
    desk.buy(1, 100, fee="0.01", fee_asset="BNB")
    desk.tick(price, pair)
    [outcome] = only(desk.sell(1, 110, fee="0.002", fee_asset="BNB"), "outcome")
    assert (outcome.pnl, outcome.unpriced_fees) == (9, {"BNB": Decimal("0.01")})
    assert desk.agent()["unpriced_fees"] == {"BNB": "0.01"}


@pytest.mark.parametrize(
    ("sold", "left"), [("998", "2"), ("998.001", None), ("1001.999", None), ("1002", "-2")]
)
def test_a_remainder_under_a_five_hundredth_of_the_peak_is_flat(sold, left):
    desk = Desk()
    desk.buy(1000, 1)
    closed = only(desk.sell(sold, 1), "outcome")
    assert position(desk) == (left and (left, "1"))
    assert [outcome.pnl for outcome in closed] == ([] if left == "2" else [0])


def test_a_draw_is_no_win_and_currencies_are_never_summed():
    desk = Desk()
    desk.trade(100)
    desk.trade(101, symbol="ETH/BTC")
    desk.trade(102, symbol="PEPE")
    agent = desk.agent()
    assert agent["realized_pnl"] == {"USDT": "0", "BTC": "1", "QUOTE": "2"}
    assert (agent["outcomes"], agent["wins"]) == (3, 2)


def test_a_position_fact_opens_corrects_and_closes():
    desk = Desk()

    def state(quantity, **fields):
        desk.given("position", agent="ann", symbol=BTC, quantity=quantity, **fields)
        return position(desk)

    assert state(2, average_price=100) == ("2", "100")
    assert state(3) == ("3", "100")
    desk.tick(90)
    assert state(-1) == ("-1", "90")
    assert state(0) is None
    assert [(each.pnl, each.estimated) for each in desk.all("outcome")] == [(-30, True), (0, True)]
    state(2, average_price=100)
    assert [outcome.pnl for outcome in only(desk.sell(2, 105), "outcome")] == [10]


def test_funding_counts_towards_the_open_trade():
    desk = Desk()
    desk.sell(1, 100)
    desk.given("funding", agent="ann", symbol=BTC, amount="-1.5")
    [outcome] = only(desk.buy(1, 99), "outcome")
    assert (outcome.pnl, outcome.funding) == (Decimal("-0.5"), Decimal("-1.5"))
    assert (desk.agent()["realized_pnl"], desk.agent()["wins"]) == ({"USDT": "-0.5"}, 0)


def test_a_fill_sets_no_price():
    desk = Desk()
    desk.buy(1, 100)
    assert desk.fold.state.markets[BTC].price is None


def amounts(low, high):
    return st.decimals(low, high, places=4)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["buy", "sell"]),
            st.one_of(st.integers(1, 4), amounts(1, 50)),
            amounts("0.0001", 70_000),
            amounts("-0.1", "0.5"),
            st.sampled_from([None, "USDT", "BTC"]),
        ),
        min_size=1,
        max_size=30,
    )
)
def test_the_ledger_agrees_with_counting_the_cash(fills):
    desk = Desk(ledger__dust_pct=0)
    cash = coins = Fraction(0)
    round_trips = 0
    for side, quantity, price, fee, asset in fills:
        desk.fill(side, quantity, price, fee=fee, fee_asset=asset)
        before, sign = coins, 1 if side == "buy" else -1
        coins += sign * Fraction(quantity) - (Fraction(fee) if asset == "BTC" else 0)
        cash -= sign * Fraction(quantity) * Fraction(price) + (
            0 if asset == "BTC" else Fraction(fee)
        )
        round_trips += before != 0 and before * coins <= 0
        assert Fraction((position(desk) or (0,))[0]) == coins
    if coins:
        desk.fill(
            "sell" if coins > 0 else "buy", abs(Decimal(coins.numerator) / coins.denominator), 7
        )
        cash, round_trips = cash + coins * 7, round_trips + 1
    assert Fraction(desk.agent()["realized_pnl"]["USDT"]) == cash
    assert sum(Fraction(outcome.pnl) for outcome in desk.all("outcome")) == cash
    assert desk.agent()["outcomes"] == round_trips


def test_a_corrected_holding_is_not_dust_beside_the_mistake():
    desk = Desk()
    for quantity in (1000, 1):
        desk.given("position", agent="ann", symbol=BTC, quantity=quantity, average_price=100)
    assert only(desk.sell("0.25", 110), "outcome") == []
    assert position(desk) == ("0.75", "100")
