"""A signal's plan reaches its outcome and its shadow, whichever sibling brings the prices."""

import random

import pytest

from hotstove.processors.market.prices import price_of, regime_of
from support.desk import BTC, DAY, HOUR, MINUTE, Desk, only, restored

PERP = "BTC/USDT:USDT"
FREE = {"paper__fee_pct": 0, "paper__slippage_pct": 0}


def outcome(events):
    [found] = only(events, "outcome")
    return found


def excursions(events):
    return outcome(events).best_excursion_pct, outcome(events).worst_excursion_pct


@pytest.mark.parametrize(
    ("ticked", "asked", "serves"),
    [
        ("BTCUSDT", PERP, True),
        (PERP, BTC, True),
        ("BTC/USD", "BTC/USD:BTC", True),
        ("BTC/USD:USD", "BTC/USD:BTC", True),
        (BTC, "BTC/USD:BTC", False),
        (BTC, "BTC/USDT:USDT-240628", False),
        ("BTC/USDT:USDT-240628-60000-C", BTC, False),
    ],
)
def test_a_pair_and_its_perpetuals_serve_each_other(ticked, asked, serves):
    desk = Desk()
    for number in range(60):
        desk.bar(100 + number % 3, ticked)
    assert desk.ask(symbol=asked).price == (102 if serves else None)
    assert bool(regime_of(desk.fold.state, asked)) == serves


def test_a_symbols_own_ticks_win_while_they_keep_up():
    desk = Desk()
    desk.bar(101, PERP)
    for _ in range(3):
        desk.bar(100)
    assert price_of(desk.fold.state, PERP) == 101
    desk.bar(100)
    assert price_of(desk.fold.state, PERP) == 100
    desk.tick(102, PERP, interval_s=3600)
    assert price_of(desk.fold.state, PERP) == 102


def test_an_outcome_keeps_the_plan_and_the_prices_after_its_entry():
    desk = Desk()
    desk.now += 30 * MINUTE
    asked = desk.ask(symbol=PERP, price=100, stop_loss=95, leverage=5, confidence=80)
    desk.buy(2, 100, symbol=PERP, signal=asked.signal)
    desk.now -= 30 * MINUTE
    desk.bar(103, high=150, low=50)
    desk.fold = restored(desk.fold)
    desk.bar(101, high=102, low=96)
    desk.buy(1, 100, symbol=PERP, stop_loss=99)
    found = outcome(closed := desk.sell(3, 101, symbol=PERP))
    assert (found.risked, found.leverage, found.confidence, found.plan) == (11, 5, 80, None)
    assert excursions(closed) == (3, -4)


def test_a_fill_states_its_own_stop_and_with_no_prices_there_are_no_excursions():
    desk = Desk()
    desk.given("instrument", symbol="BTC/USD:BTC", multiplier=100, inverse=True)
    desk.sell(10, 100, symbol="BTC/USD:BTC", stop_loss=125, leverage=3)
    found = outcome(closed := desk.buy(10, 90, symbol="BTC/USD:BTC"))
    assert (found.risked, found.leverage, excursions(closed)) == (2, 3, (None, None))
    desk.buy(1, 100, stop_loss=105)
    assert outcome(desk.sell(1, 100)).risked is None


def test_an_exit_that_is_reported_late_takes_no_later_prices():
    desk = Desk()
    desk.buy(1, 100)
    desk.bar(101)
    desk.bar(104)
    assert excursions(desk.sell(1, 101, time=desk.now - HOUR))[0] in (None, 1)


def test_each_of_many_holders_has_its_own_excursions():
    dice, desk, price, seen, checked = random.Random(1), Desk(), 100.0, {}, 0
    for _ in range(600):
        price = round(price * (1 + dice.gauss(0, 0.01)), 2)
        wicks = [price - dice.random(), price + dice.random()]
        desk.bar(price, low=wicks[0], high=wicks[1])
        for prices in seen.values():
            prices += wicks
        name = f"a{dice.randrange(20)}"
        if prices := seen.pop(name, None):
            moves = [100 * (1 - each / prices[0]) for each in prices]
            assert excursions(desk.buy(1, price, name)) == pytest.approx((max(moves), min(moves)))
            checked += 1
        else:
            desk.sell(1, price, name)
            seen[name] = [price]
    assert checked > 250


def test_a_stop_on_the_wrong_side_refuses_an_entry_and_never_an_exit():
    desk = Desk()
    decision = desk.ask(price=100, stop_loss=101)
    assert (decision.reason, only(desk.bar(50), "outcome")) == ("plan", [])
    assert "a buy at 100 needs its stop_loss below that price, not at 101" in decision.summary
    assert desk.ask("sell", price=100, take_profit=101).reason == "plan"
    assert "plan" not in [gate.gate for gate in desk.ask(price=100, stop_loss=99).gates]
    assert desk.ask("sell", price=100, stop_loss=95, intent="stop").allowed
    desk.buy(1, 100)
    assert desk.ask("sell", price=100, stop_loss=95).allowed
    flip = desk.ask("sell", price=100, size=300, stop_loss=95)
    assert (flip.allowed, flip.size, flip.refused_by) == (True, 100, "plan")


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ({}, ("policy", "stop_loss", 98)),
        ({"leverage": 2}, ("policy", "stop_loss", 98)),
        ({"stop_loss": 90}, ("mixed", "take_profit", 103)),
        ({"take_profit": 110}, ("mixed", "stop_loss", 98)),
        ({"stop_loss": 90, "take_profit": 110}, ("signal", "take_profit", 110)),
        ({"stop_loss": 97.5, "max_hold_s": 86_400}, ("signal", "stop_loss", 97.5)),
        ({"max_hold_s": 3 * 3600}, ("signal", "max_hold", 104)),
        ({"stop_loss": 1, "take_profit": 900}, ("mixed", "max_hold", 111)),
    ],
)
def test_a_shadow_follows_the_plan_and_says_whose_it_was(plan, expected):
    desk = Desk(**FREE)
    desk.ask(symbol=PERP, price=100, size=100, goal=0, tags=["dip"], **plan)
    for before, price, gap in (
        (100, 97, 0),
        (97, 104, 0),
        (104, 104, 0),
        (104, 111, 2),
        (111, 111, 30),
    ):
        desk.now += gap * DAY
        desk.bar(price, open=before)
    found = outcome(desk.events)
    assert (found.plan, found.exit_reason, found.exit_price) == expected
    assert (found.tags, found.risked) == (
        ["dip"],
        plan.get("stop_loss") and 100 - plan["stop_loss"],
    )
    assert found.worst_excursion_pct == max(-3, found.return_pct if found.pnl < 0 else -3)
    market = desk.fold.state.markets[PERP]
    assert not (market.entering or market.wicks or market.closes)


def test_a_planned_shadow_is_not_stopped_by_a_low_from_before_it_or_by_a_wild_bar():
    desk = Desk(**FREE)
    for _ in range(12):
        desk.bar(100)
    desk.now += 30 * MINUTE
    desk.ask(goal=0, stop_loss=95, take_profit=110)
    desk.now -= 30 * MINUTE
    desk.bar(100, low=90)
    desk.bar(1000)
    assert not desk.all("outcome")
    assert outcome(desk.bar(96, low=94)).exit_price == 95
