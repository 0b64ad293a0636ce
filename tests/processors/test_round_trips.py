"""Dust, hedge mode, stated positions, confirmed fills, and coins that change pairs."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotstove.processors.ledger import confirmations
from support.desk import BTC, MINUTE, Desk, only, restored

PERP = "BTC/USDT:USDT"


def held(desk):
    return {key: each["quantity"] for key, each in desk.agent()["positions"].items()}


def state(desk, quantity, symbol=BTC, **fields):
    return desk.given("position", agent="ann", symbol=symbol, quantity=quantity, **fields)


def test_dust_behind_the_lot_ends_its_trade_and_counts_when_it_is_sold():
    desk, cash = Desk(), Decimal(0)
    for price in map(Decimal, ("0.55", "0.45", "0.55")):
        desk.buy(40, "0.5", fee="0.04", fee_asset="BTC")
        desk.sell(39, price, fee=39 * price / 1000)
        cash += 39 * price * Decimal("0.999") - 20
    assert [outcome.pnl > 0 for outcome in desk.all("outcome")] == [True, False, True]
    assert held(desk) == {}
    desk.fold = restored(desk.fold)
    assert desk.ask("sell", size="1.7", price=0.6, goal=0).allowed
    assert not desk.ask("sell", size=100, price=0.6, goal=0).allowed
    assert only(desk.sell("2.88", "0.6"), "outcome") == []
    assert held(desk) == {}
    assert Decimal(desk.agent()["realized_pnl"]["USDT"]) == cash + Decimal("1.728")


@pytest.mark.parametrize(
    ("lot", "bought", "fee", "sold", "left"),
    [
        (None, 21, "0.02", 20, None),
        (None, 11, "0.02", 10, "0.98"),  # under the lot, but 9% of the peak
        (None, 104, 0, 100, "4"),  # under 5%, but whole lots
        (None, "40.01", "0.04", 39, "0.97"),  # the purchase shows a finer lot
        (None, 40, "0.04", 41, "-1.04"),
        (None, 40, "0.04", "40.5", "-0.54"),  # only what is left can be dust
        (1, 11, "0.02", 10, None),
        (1, 1000, 0, 999, "1"),
        ("0.01", 40, "0.04", 39, "0.96"),
    ],
)
def test_what_counts_as_dust(lot, bought, fee, sold, left):
    desk = Desk()
    desk.given("instrument", symbol=BTC, lot=lot)
    desk.buy(bought, 1, fee=fee, fee_asset="BTC")
    desk.sell(sold, 1)
    assert held(desk).get(BTC) == left


def test_earlier_fills_and_a_stated_position_refine_the_lot():
    desk = Desk()
    state(desk, "1.04", average_price=100)
    desk.sell(1, 100)
    assert held(desk) == {BTC: "0.04"}
    desk.sell("0.04", 100)
    desk.buy(40, 1, fee="0.04", fee_asset="BTC")
    desk.sell(39, 1)
    assert held(desk) == {BTC: "0.96"}


@pytest.mark.parametrize(
    ("sold", "left", "notices"), [(98, None, 0), (50, None, 1), (102, None, 0), (150, "-50", 0)]
)
def test_closes_ends_the_trade(sold, left, notices):
    desk = Desk()
    desk.buy(100, 1)
    events = desk.sell(sold, 2, closes=True)
    assert [outcome.pnl for outcome in only(events, "outcome")] == [min(sold, 100)]
    assert (held(desk).get(BTC), len(only(events, "notice"))) == (left, notices)


def test_an_outcome_keeps_its_tags_and_the_reason_for_its_exit():
    desk = Desk()
    signal = desk.ask(tags=["dip", "night"]).signal
    desk.buy(2, 100, signal=signal, tags=["dip", "maker"], reason="entry")
    desk.sell(1, 110, reason="take_profit")
    [outcome] = only(desk.sell(1, 90, reason="liquidation", tags=["late"]), "outcome")
    assert (outcome.tags, outcome.exit_reason) == (["dip", "night", "maker", "late"], "liquidation")
    [plain] = only(desk.trade(101), "outcome")
    assert (plain.tags, plain.exit_reason, plain.estimated) == (None, None, None)


def test_hedge_mode_keeps_a_long_and_a_short_apart():
    desk = Desk()
    desk.buy(2, 100, symbol=PERP, position_side="long")
    desk.sell(
        1, 110, symbol=PERP, signal=desk.ask("sell", symbol=PERP, position_side="short").signal
    )
    assert held(desk) == {f"{PERP} long": "2", f"{PERP} short": "-1"}
    [rejected] = desk.given("funding", agent="ann", symbol=PERP, amount=1)
    assert "give position_side" in rejected.message
    desk.given("funding", agent="ann", symbol=PERP, amount=1, position_side="short")
    [rejected] = desk.buy(3, 105, symbol=PERP, position_side="short")
    assert "2 more than ann holds short" in rejected.message
    [short] = only(desk.buy(1, 105, symbol=PERP, position_side="short"), "outcome")
    desk.given("funding", agent="ann", symbol=PERP, amount=-2)
    assert desk.agent()["state"] != "bored"
    [long] = only(state(desk, 0, PERP, position_side="long"), "outcome")
    assert [(o.position_side, o.pnl) for o in (short, long)] == [("short", 6), ("long", 8)]
    state(desk, 3, PERP, position_side="short")
    assert held(desk) == {f"{PERP} short": "-3"}


def test_in_hedge_mode_an_exit_is_never_an_entry_and_the_other_side_always_is():
    desk = Desk()
    asked = {"symbol": PERP, "goal": 0, "price": 100, "size": 500}
    assert desk.ask("sell", position_side="long", **asked).refused_by is None
    desk.buy(1, 100, symbol=PERP, position_side="long")
    assert desk.ask("sell", position_side="long", **asked).refused_by is None
    assert not desk.ask("sell", position_side="short", **asked).allowed


def test_a_stop_seen_only_as_a_flat_position_is_an_estimated_loss():
    desk = Desk()
    desk.buy(1, 2000)
    desk.bar(1900)
    [outcome] = only(state(desk, 0, average_price=1900), "outcome")
    assert (outcome.pnl, outcome.estimated, held(desk)) == (-100, True, {})


def test_a_position_that_shrinks_closes_that_part():
    desk = Desk()
    desk.buy(4, 100, fee=4)
    desk.bar(90)
    assert only(state(desk, 1), "outcome") == []
    assert desk.agent()["realized_pnl"] == {"USDT": "-33"}
    [outcome] = only(desk.sell(1, 120), "outcome")
    assert (outcome.pnl, outcome.estimated) == (-14, True)


@pytest.mark.parametrize(("stated", "pnl"), [(None, 0), (95, -5)])
def test_a_tick_from_before_the_entry_is_no_exit_price(stated, pnl):
    desk = Desk()
    desk.tick(50)
    desk.now += MINUTE
    desk.buy(1, 100)
    assert only(state(desk, 0, average_price=stated), "outcome")[0].pnl == pnl


def test_a_coin_that_is_written_off_leaves_its_loss_and_a_scar():
    desk = Desk()
    desk.buy(1000, "0.009", symbol="RUG/SOL")
    desk.bar(1e-07, "RUG/SOL")
    [outcome] = only(state(desk, 0, "RUG/SOL"), "outcome")
    assert (outcome.pnl, outcome.currency) == (Decimal("-8.9999"), "SOL")
    assert desk.agent()["scars"][0]["kind"] == "worst_loss"


def test_a_price_of_zero_is_a_total_loss_and_opens_nothing():
    desk = Desk()
    assert only(desk.buy(1, 0), "rejected")
    desk.buy(2, 100)
    assert only(desk.sell(3, 0), "rejected")
    [outcome] = only(desk.sell(2, 0), "outcome")
    assert (outcome.pnl, outcome.return_pct) == (-200, -100)
    desk.bar(1)
    assert [scar["kind"] for scar in desk.agent()["scars"]] == ["worst_loss"]


def test_income_is_realized_and_is_no_trade():
    desk = Desk()
    desk.given("income", agent="ann", asset="usd", amount=12, symbol="MSFT", reason="dividend")
    desk.given("income", agent="ann", asset="USD", amount=-5)
    assert (desk.agent()["realized_pnl"], desk.agent()["outcomes"]) == ({"USD": "7"}, 0)


@pytest.mark.parametrize("order", [(True, False), (False, True)])
def test_a_confirmed_fill_counts_once_as_confirmed(order):
    desk = Desk(claims__require_confirmed=True)
    for self_reported, tx in zip(order, ("0xAB", "0xab"), strict=True):
        for quantity in (600, 200, 200):
            desk.buy(quantity, "0.01", tx=tx, self_reported=self_reported)
        desk.fold = restored(desk.fold)
    assert (held(desk), len(desk.all("decision"))) == ({BTC: "1000"}, 3)
    for claim in ("bought", "holds"):
        [check] = only(desk.claim(claim, quantity=1000), "fact_check")
        assert (check.truthful, check.self_reported) == (True, False)
    assert desk.fold.state.agents["ann"].trades[BTC].unconfirmed_fills == 0


def test_a_confirmation_settles_a_waiting_claim_and_reopens_no_trade():
    desk = Desk(claims__require_confirmed=True)
    desk.buy(1, 100, tx="a")
    desk.sell(1, 0, tx="a", self_reported=True)
    assert desk.claim("sold") == []
    assert [event.truthful for event in only(desk.sell(1, 0, tx="a"), "fact_check")] == [True]
    assert (held(desk), len(desk.all("outcome")), desk.all("rejected")) == ({}, 1, [])


def test_transactions_are_remembered_within_a_bound(monkeypatch):
    monkeypatch.setattr(confirmations, "MAX_TRANSACTIONS", 3)
    desk = Desk()
    for number in range(5):
        desk.buy(1, 100, tx=str(number))
    assert len(desk.fold.state.agents["ann"].transactions) == 3


def test_a_coin_sold_in_another_pair_is_converted_at_the_latest_rate():
    desk = Desk()
    desk.buy(1000, "0.01", symbol="WIF/SOL")
    desk.tick(100, "SOL/USDC")
    desk.now += MINUTE
    desk.buy(1, 160, "bob", symbol="SOL/USDC")
    desk.buy(1, 1, "liar", symbol="SOL/USDC", self_reported=True)
    exit = desk.ask("sell", symbol="WIF/USDC", price=2, goal=0)
    assert (exit.allowed, exit.size) == (True, 2000)
    [outcome] = only(desk.sell(1000, 2, symbol="WIF/USDC", fee=16), "outcome")
    assert (outcome.symbol, outcome.pnl, outcome.currency) == ("WIF/SOL", Decimal("2.4"), "SOL")
    assert (held(desk), desk.agent()["realized_pnl"]) == ({}, {"SOL": "2.4"})


def test_with_no_rate_the_result_is_named_as_unpriced_and_teaches_nothing():
    desk = Desk()
    desk.buy(1000, "0.01", symbol="WIF/SOL")
    events = desk.sell(1000, 2, symbol="WIF/USDC")
    [outcome], [notice] = only(events, "outcome"), only(events, "notice")
    assert (outcome.unpriced_pnl, notice.code) == ({"SOL": -10, "USDC": 2000}, "unpriced_pnl")
    assert (held(desk), desk.agent()["outcomes"]) == ({}, 1)
    assert desk.agent()["unpriced_pnl"] == {"SOL": "-10", "USDC": "2000"}
    assert not desk.fold.state.lessons


def test_a_sale_takes_from_its_own_pair_first():
    desk = Desk()
    desk.tick(2, "SOL/USDC")
    desk.buy(10, 1, symbol="WIF/SOL")
    desk.buy(10, 1, symbol="WIF/USDC")
    [outcome] = only(desk.sell(15, 4, symbol="WIF/USDC"), "outcome")
    assert (outcome.pnl, held(desk)) == (30, {"WIF/SOL": "5"})
    [outcome] = only(state(desk, 0, "WIF/USDC"), "outcome")
    assert (outcome.pnl, held(desk)) == (5, {})


@pytest.mark.parametrize("pair", [("EUR/USD", "EUR/GBP"), (BTC, PERP), (BTC, "BTC")])
def test_only_spot_coins_change_pairs(pair):
    desk = Desk()
    desk.buy(1, 100, symbol=pair[0])
    desk.sell(1, 100, symbol=pair[1])
    assert held(desk) == {pair[0]: "1", pair[1]: "-1"}


@pytest.mark.parametrize(("symbol", "fee"), [("ETH/USDT", "1.5"), ("ETH/BTC", "0.000025")])
def test_a_fill_prices_a_fee_in_a_third_asset(symbol, fee):
    desk = Desk()
    desk.buy(1, 600, symbol="BNB/USDT")
    desk.tick(60_000)
    desk.buy(1, 2000, symbol=symbol, fee="0.0025", fee_asset="BNB")
    [outcome] = only(desk.sell(1, 2001, symbol=symbol, fee="0.0025", fee_asset="BNB"), "outcome")
    assert outcome.pnl == 1 - 2 * Decimal(fee)


@given(
    st.lists(
        st.tuples(st.integers(20, 500), st.integers(1, 99), st.sampled_from(["USDT", "USDC"])),
        min_size=1,
        max_size=8,
    )
)
def test_once_all_is_sold_the_books_equal_the_cash_whatever_dust_was_left(trips):
    desk = Desk()
    desk.tick(1, "USDC/USDT")
    cash = coins = Fraction(0)
    for quantity, price, quote in trips:
        fee = Decimal(quantity) / 1000
        desk.buy(quantity, 50, fee=fee, fee_asset="BTC")
        coins += quantity - Fraction(fee)
        desk.sell(int(coins), price, symbol=f"BTC/{quote}")
        cash += int(coins) * price - quantity * 50
        coins -= int(coins)
    if coins:
        desk.sell(Decimal(coins.numerator) / coins.denominator, 7)
    assert held(desk) == {}
    assert abs(Fraction(desk.agent()["realized_pnl"]["USDT"]) - cash - coins * 7) < 1e-15
