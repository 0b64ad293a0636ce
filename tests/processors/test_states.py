"""The eight states, on both sides of each threshold and window."""

import pytest

from support.desk import BTC, HOUR, MINUTE, START, Desk, only


def state(desk):
    shown = desk.agent()["state"]
    assert [event.state for event in desk.all("agent_state")][-1:] in ([shown], [])
    return shown


def after(*exits, **traits):
    desk = Desk()
    desk.given("agent", agent="ann", **traits)
    for price in exits:
        desk.trade(price)
    return desk


@pytest.mark.parametrize(
    ("exits", "traits", "expected", "clock"),
    [
        ((), {}, "bored", 1),
        ((90,), {}, "cooked", 2),
        (("90.01",), {}, "bored", 1),
        ((99, 90), {}, "cooked", 2),
        ((90, 101), {}, "bored", 1),
        ((99, 99), {}, "tilted", 0.5),
        ((99, 99), {"tilt": 0.49}, "bored", 1),
        ((99, 100, 99), {}, "bored", 1),
        ((101, 101), {}, "bored", 1),
        ((101, 101, 101), {}, "euphoric", 1),
        ((120,), {}, "euphoric", 1),
        (("119.99",), {}, "bored", 1),
    ],
)
def test_states_that_follow_from_outcomes(exits, traits, expected, clock):
    desk = after(*exits, **traits)
    assert (state(desk), desk.agent()["clock"]) == (expected, clock)


@pytest.mark.parametrize(
    ("exits", "window", "then"),
    [
        ((90,), HOUR, "bored"),
        ((99, 90), HOUR, "tilted"),
        ((99, 99), 3 * HOUR, "bored"),
        ((120,), 3 * HOUR, "bored"),
        ((101, 101, 101), 3 * HOUR, "bored"),
    ],
)
def test_a_state_ends_on_the_clock_alone(exits, window, then):
    desk = after(*exits)
    assert only(desk.wait(window), "agent_state") == []
    [change] = only(desk.wait(1), "agent_state")
    assert (change.state, change.time) == (then, START + window + 1)


def churned(fills, exit_price):
    desk = after(tilt=0)
    for _ in range(fills - 1):
        desk.buy(1, 100)
        desk.now += MINUTE
    desk.sell(1, exit_price)
    return desk


@pytest.mark.parametrize(
    ("fills", "price", "expected"),
    [(30, 99, "burned_out"), (29, 99, "patient"), (30, 100, "patient")],
)
def test_burned_out(fills, price, expected):
    assert state(churned(fills, price)) == expected


def test_burnout_ends_when_the_first_fill_ages_out():
    desk = churned(30, 99)
    desk.wait(START + 3 * HOUR - desk.now)
    assert (state(desk), desk.agent()["clock"]) == ("burned_out", 4)
    desk.wait(1)
    assert state(desk) == "patient"


def test_burnout_begins_when_the_one_good_trade_ages_out():
    desk = after(110, tilt=0)
    desk.wait(HOUR)
    for _ in range(15):
        desk.trade("99.9")
    assert state(desk) == "bored"
    desk.wait(2 * HOUR + 1)
    assert state(desk) == "burned_out"


@pytest.mark.parametrize(
    ("regret", "price", "expected"),
    [(0.5, 1.1, "regretful"), (0.5, 1.0999, "bored"), (0.49, 2, "bored")],
)
def test_regretful(regret, price, expected):
    desk = after(regret=regret)
    desk.buy(1, 1)
    desk.sell(1, 1)
    desk.tick(price)
    assert state(desk) == expected


def test_regret_lasts_while_the_price_stays_up_and_for_three_hours():
    desk = after(100)
    for price, expected in ((110, "regretful"), (109, "bored"), (111, "regretful")):
        desk.bar(price, interval_s=1800)
        assert state(desk) == expected
    assert only(desk.wait(90 * MINUTE), "agent_state") == []
    desk.wait(1)
    assert state(desk) == "bored"


def test_a_closed_short_brings_no_regret():
    desk = Desk()
    desk.trade(100, side="sell")
    desk.tick(150)
    assert state(desk) == "bored"


@pytest.mark.parametrize(
    ("price", "gap", "expected"),
    [
        (0.102, 15 * MINUTE, "tense"),
        (0.098, 15 * MINUTE, "tense"),
        (0.10199, MINUTE, "patient"),
        (0.09801, MINUTE, "patient"),
        (0.2, 15 * MINUTE + 1, "patient"),
    ],
)
def test_tense(price, gap, expected):
    desk = Desk()
    desk.tick(0.1)
    desk.buy(1, 1)
    desk.now += gap
    desk.tick(price)
    assert state(desk) == expected


def test_tension_is_for_holders_and_passes_with_the_window():
    desk = after()
    for price in (100, 103):
        desk.bar(price, interval_s=60)
    assert state(desk) == "bored"
    desk.sell(1, 103)
    desk.bar(100, interval_s=60)
    desk.wait(14 * MINUTE)
    assert (state(desk), desk.agent()["clock"]) == ("tense", 0.5)
    desk.wait(1)
    assert state(desk) == "patient"


def test_the_first_row_that_holds_wins_and_a_policy_change_looks_again():
    desk = after(101, 101, 101)
    desk.tick(120)
    assert state(desk) == "regretful"
    desk.policy(states__regret_from=0.9)
    assert state(desk) == "euphoric"
    desk.given("position", agent="ann", symbol=BTC, quantity=1)
    desk.wait(4 * HOUR)
    assert state(desk) == "patient"


def test_an_older_outcome_that_is_reported_late_is_not_the_latest():
    desk = after(80)
    desk.buy(1, 100, symbol="ETH/USDT", time=START - 5 * HOUR)
    desk.sell(1, 101, symbol="ETH/USDT", time=START - 4 * HOUR)
    assert (state(desk), desk.agent()["scorecard"]["streak"]) == ("cooked", -1)
    assert desk.agent()["wins"] == 1
