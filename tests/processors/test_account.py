"""An account's equity, exposure, day and drawdown, in one currency."""

import random
from decimal import Decimal

import pytest

from hotstove.processors import wiring
from hotstove.processors.core.step import Revalued
from hotstove.processors.ledger.account import figures_of
from hotstove.processors.views.context import agent_context, prompt_text
from support.desk import BTC, DAY, HOUR, MINUTE, Desk, restored

ETH, PERP = "ETH/USDT", "BTC/USDT:USDT"


def opened(cash=1000, currency="USDT", **policy):
    desk = Desk(**policy)
    desk.now += HOUR
    desk.given("agent", agent="ann", cash=cash, currency=currency)
    return desk


def shown(desk, *keys):
    account = desk.agent()["account"]
    return tuple(account[key] for key in keys or ("equity", "day_pnl", "drawdown_pct"))


def ticks(desk, *prices, symbol=BTC):
    for price in prices:
        desk.now += MINUTE
        desk.tick(price, symbol)


def transfer(desk, amount, asset="USDT"):
    desk.given("transfer", agent="ann", asset=asset, amount=amount)


def test_a_liquidation_leaves_100_of_10000():
    desk = opened(10_000, None)
    desk.buy(3.3, 60_000, symbol=PERP)
    desk.sell(3.3, 57_000, symbol=PERP)
    assert desk.agent()["account"] == {
        "currency": "USDT",
        "equity": "100",
        "unrealized_pnl": "0",
        "exposure": "0",
        "day_pnl": "-9900",
        "drawdown_pct": 99,
        "unpriced": [],
        "unmarked": [],
    }


def test_a_position_is_marked_by_the_newer_of_a_tick_and_its_own_fill():
    desk = opened()
    desk.sell(2, 100, fee=1)
    held = desk.agent()["positions"][BTC]
    assert (held["mark"], held["mark_source"], shown(desk, "unmarked")) == ("100", "fill", ([BTC],))
    ticks(desk, 110)
    desk.buy(1, 500, "bob")
    desk.wait(90_000_000)
    held = desk.agent()["positions"][BTC]
    assert (held["mark"], held["mark_age_s"], held["unrealized_pnl"]) == ("110", 90, "-21")
    assert shown(desk, "equity", "exposure", "unmarked") == ("979", "220", [])
    prompt = prompt_text(agent_context(desk.fold.state, "ann"))
    assert "marked at 110 (tick, 90 s old), open P&L -21 USDT" in prompt
    desk.sell(1, 120)
    assert shown(desk, "exposure") == ("360",)


@pytest.mark.parametrize("others", [0, 1])
def test_ticks_move_the_peak(others):
    desk = opened()
    desk.buy(10, 100)
    if others:
        desk.buy(1, 5, symbol=ETH)
    ticks(desk, 101, 125, 110, 100)
    assert shown(desk) == ("1000", "0", 20)


def test_a_transfer_or_other_cash_is_neither_profit_nor_drawdown():
    desk = opened()
    desk.trade(0.0)
    transfer(desk, -450)
    assert shown(desk) == ("450", "-100", 10)
    transfer(desk, 8550)
    assert shown(desk) == ("9000", "-100", 10)
    desk.given("agent", agent="ann", cash=10_000)
    assert shown(desk, "currency", "equity", "day_pnl", "drawdown_pct") == (
        "USDT",
        "18000",
        "-100",
        10,
    )
    assert desk.agent()["realized_pnl"] == {"USDT": "-100"}
    desk.given("income", agent="ann", asset="USDT", amount=1000)
    assert shown(desk) == ("19000", "900", 5)


def test_what_has_no_price_is_named_and_its_first_price_is_no_profit():
    desk = opened()
    desk.trade(50)
    transfer(desk, 19, "usdc")
    assert shown(desk, "equity", "day_pnl", "drawdown_pct", "unpriced") == (
        None,
        None,
        None,
        ["USDC"],
    )
    assert 'No price for: "USDC"' in prompt_text(agent_context(desk.fold.state, "ann"))
    ticks(desk, 1, symbol="USDC/USDT")
    assert shown(desk) == ("969", "-50", 5)
    ticks(desk, 0.5, symbol="USDC/USDT")
    assert shown(desk, "day_pnl") == ("-59.5",)


@pytest.mark.parametrize(
    "rates",
    [
        {"EUR/USDT": 1.25},
        {"USDT/EUR": 0.8},
        {"EUR/USDT:USDT": 1.25},
        {"ETH/EUR": 2000, "ETH/USDT": 2500},
    ],
)
def test_another_currency_is_converted_at_the_latest_tick(rates):
    desk = opened()
    desk.buy(2, 100, symbol="SOL/EUR")
    ticks(desk, 60, symbol="SOL/EUR")
    assert shown(desk, "exposure", "unpriced") == (None, ["EUR"])
    for symbol, price in rates.items():
        ticks(desk, price, symbol=symbol)
    assert shown(desk, "unrealized_pnl", "exposure") == ("-100", "150")
    assert shown(desk) == ("900", "-100", 10)


def test_a_route_that_is_days_old_gives_way():
    desk = opened(0)
    transfer(desk, 1, "EUR")
    ticks(desk, 2, symbol="EUR/USDT")
    desk.wait(2 * DAY)
    ticks(desk, 100, symbol="SOL/EUR")
    ticks(desk, 110, symbol="SOL/USDT")
    assert shown(desk, "equity") == ("1.1",)


def test_an_inverse_contract_is_valued_in_either_currency():
    for cash, currency, expected in ((1, "BTC", ("1.1", "0.4")), (1000, "USD", ("3500", "10000"))):
        desk = opened(cash, currency)
        desk.given("instrument", symbol="BTC/USD:BTC", multiplier=100, inverse=True)
        desk.buy(100, 20_000, symbol="BTC/USD:BTC")
        ticks(desk, 25_000, symbol="BTC/USD")
        assert shown(desk, "equity", "exposure") == expected


def test_the_first_trade_names_the_currency_unless_the_agent_does():
    desk = opened(currency=None)
    assert shown(desk, "currency", "equity") == (None, "1000")
    ticks(desk, 100)
    transfer(desk, 1, "BTC")
    desk.trade(45, symbol=ETH)
    assert shown(desk, "currency", "equity", "day_pnl", "drawdown_pct") == (
        "USDT",
        "1045",
        "-55",
        5,
    )
    desk.given("agent", agent="ann", cash=10, currency="BTC")
    assert shown(desk, "currency", "equity", "day_pnl", "drawdown_pct") == (
        "BTC",
        "10.45",
        "-0.55",
        5,
    )


def test_the_day_starts_from_the_bar_that_ends_at_midnight():
    desk = opened()
    desk.buy(1, 100)
    for price in [100] * 21 + [98, 97]:
        desk.bar(price)
    assert (desk.now % DAY, shown(desk, "day_pnl")) == (0, ("0",))
    desk.bar(95)
    assert shown(desk) == ("995", "-2", 0.5)
    desk.wait(3 * DAY)
    assert shown(desk) == ("995", "0", 0.5)
    desk.sell(1, 90)
    assert shown(desk, "day_pnl") == ("-5",)


def test_an_opening_balance_and_an_earlier_day_are_not_todays():
    desk = opened()
    ticks(desk, 100)
    desk.given("position", agent="ann", symbol=BTC, quantity=1, average_price=300)
    assert shown(desk) == ("800", "0", 0)
    desk.given("income", agent="ann", asset="USDT", amount=-80, time=desk.now - DAY)
    assert shown(desk) == ("720", "0", 10)


def test_a_split_moves_no_figure():
    desk = opened()
    desk.buy(10, 100)
    ticks(desk, 125, 100)
    desk.given("split", symbol=BTC, ratio=4)
    assert shown(desk) == ("1000", "0", 20)
    ticks(desk, 25)
    assert shown(desk) == ("1000", "0", 20)


@pytest.mark.parametrize("others", [0, 1])
def test_one_wild_price_sets_no_peak(others):
    desk = opened()
    desk.buy(1, 100)
    if others:
        desk.buy(1, 5, symbol=ETH)
    ticks(desk, *[100] * 12, 1000)
    ticks(desk, 5, symbol=ETH)
    ticks(desk, 100)
    assert shown(desk) == ("1000", "0", 0)
    ticks(desk, 350, 350, 100)
    assert shown(desk) == ("1000", "0", 20)


@pytest.mark.parametrize("others", [0, 1])
def test_the_tick_that_reaches_the_floor_is_told_of_and_most_others_are_not(others, monkeypatch):
    told = []

    def listen(step, revalued):
        revalued.agent.account.floor = Decimal(900)
        told.append(revalued.figures.equity)

    monkeypatch.setitem(wiring.REACTIONS, Revalued, [listen])
    desk = opened()
    desk.buy(10, 100)
    if others:
        desk.buy(1, 5, symbol=ETH)
    ticks(desk, *(100 - Decimal(n) / 50 for n in range(501)))
    assert told[-1] == 900
    assert len(told) < 50


@pytest.mark.parametrize("seed", range(12))
def test_the_peak_and_the_day_are_as_if_every_tick_valued_the_account(seed):
    dice, desk = random.Random(seed), opened(5000)
    prices = {BTC: 100.0, "SOL/EUR": 50.0, ETH: 20.0, "ETH/EUR": 18.0, "BTC/USDT:BTC": 100.0}
    desk.given("instrument", symbol="BTC/USDT:BTC", multiplier=100, inverse=True)
    for symbol, price in prices.items():
        desk.tick(price, symbol)
    traded = [PERP, ETH, "SOL/EUR", "BTC/USDT:BTC"][: 1 + seed % 4]
    peak = start = equity = Decimal(5000)
    for number in range(400):
        day = desk.now // DAY
        desk.now += dice.choice([1, 7, 61]) * MINUTE + 1
        start = start if desk.now // DAY == day else equity
        if dice.random() < 0.06:
            symbol = dice.choice(traded)
            side, price = dice.choice(["buy", "sell"]), prices.get(symbol, prices[BTC])
            desk.fill(side, dice.randint(1, 5), price, symbol=symbol, fee=0.001)
        else:
            symbol = dice.choice(list(prices))
            prices[symbol] = round(prices[symbol] * (1 + dice.gauss(0, 0.01)), 4)
            desk.tick(prices[symbol], symbol)
        if number == 200:
            desk.fold = restored(desk.fold)
        figures = figures_of(desk.fold.state, desk.fold.state.agents["ann"])
        equity, peak = figures.equity, max(peak, figures.equity)
        assert figures.day_pnl == equity - start
        assert figures.drawdown_pct == pytest.approx(float(100 - 100 * equity / peak), abs=1e-6)
    assert not desk.all("rejected")
