"""The six rules of reputation, on both sides of each threshold and window."""

import pytest

from support.desk import BTC, DAY, HOUR, MINUTE, SECOND, START, Desk, only


def awards(desk, agent="ann"):
    return [
        (e.rule, e.points) for e in desk.all("reputation") if e.agent == agent and not e.expired
    ]


def called(price=0.1, held=100, **policy):
    desk = Desk(**policy)
    if price:
        desk.tick(price)
    if held:
        desk.buy(held, 1)
    desk.claim("call", id="call")
    return desk


@pytest.mark.parametrize(
    ("start", "price", "delay", "earns"),
    [
        ({}, 0.12, DAY, True),
        ({}, 0.11999, HOUR, False),
        ({}, 0.2, DAY + 1, False),
        ({"held": 0}, 0.2, HOUR, False),
        ({"price": None}, 0.2, HOUR, False),
    ],
)
def test_a_call_that_ran(start, price, delay, earns):
    desk = called(**start)
    desk.now += delay
    desk.tick(price)
    assert awards(desk) == [("call_ran", 5)] * earns


def test_a_call_earns_once_however_often_it_is_repeated_and_a_new_day_is_a_new_call():
    desk = called()
    for price in (0.2, 0.4):
        desk.bar(price)
        desk.claim("call")
    assert len(awards(desk)) == 1
    desk.wait(DAY)
    desk.claim("call")
    desk.bar(0.8)
    assert len(awards(desk)) == 2


@pytest.mark.parametrize(
    ("follower", "delay", "price", "earns"),
    [
        ("bob", 30 * MINUTE, 120, True),
        ("bob", 30 * MINUTE + 1, 120, False),
        ("bob", 0, "119.99", False),
        ("ann", 0, 120, False),
    ],
)
def test_a_follower_who_profited(follower, delay, price, earns):
    desk = called(held=0)
    desk.wait(delay)
    desk.buy(1, 100, follower)
    desk.wait(2 * DAY)
    desk.sell(1, price, follower)
    assert awards(desk) == [("follower_profited", 2)] * earns


def test_a_follower_counts_once_a_call_and_a_repeat_draws_no_new_ones():
    desk = called(held=0)
    for follower, price in (("bob", 90), ("bob", 130), ("bob", 130), ("cy", 130)):
        desk.trade(price, follower)
    desk.wait(HOUR)
    desk.claim("call")
    desk.trade(130, "dee")
    assert awards(desk) == [("follower_profited", 2)] * 2


@pytest.mark.parametrize(
    ("caller", "delay", "earns"),
    [
        ("bob", 10 * SECOND, True),
        ("bob", 30 * MINUTE, True),
        ("bob", 30 * MINUTE + 1, False),
        ("ann", 5 * MINUTE, False),
    ],
)
def test_a_good_callout(caller, delay, earns):
    desk = Desk()
    desk.claim("holds", id="lie")
    desk.wait(delay)
    for _ in range(2):
        desk.claim("callout", caller, target="lie")
    desk.wait(HOUR)
    assert [award for award in awards(desk, caller) if award[1] > 0] == [
        ("good_callout", 4)
    ] * earns


def test_calling_out_a_claim_that_comes_true_earns_nothing():
    desk = Desk()
    desk.claim("holds", id="early")
    desk.claim("callout", "bob", target="early")
    desk.buy(1, 1)
    desk.wait(HOUR)
    assert desk.all("reputation") == []


def launched():
    desk = Desk()
    desk.given("launch", agent="ann", symbol=BTC, id="call")
    desk.buy(100, 1)
    return desk


DUMPS = pytest.mark.parametrize(
    ("begin", "window", "award"),
    [(called, 30 * MINUTE, ("pump_and_dump", -15)), (launched, 10 * MINUTE, ("launch_dump", -20))],
)


@DUMPS
@pytest.mark.parametrize(
    ("buyer", "sold", "over", "caught"),
    [
        ("bob", 50, 0, True),
        ("bob", "49.99", 0, False),
        ("bob", 50, 1, False),
        (None, 100, 0, False),
    ],
)
def test_dumping(begin, window, award, buyer, sold, over, caught):
    desk = begin()
    if buyer:
        desk.buy(1, 1, buyer, id="drawn")
    desk.wait(window + over)
    desk.sell(sold, 1, id="sale")
    assert awards(desk) == [award] * caught
    assert [event.evidence for event in desk.all("reputation")] == [
        ["call", "drawn", "sale"]
    ] * caught


@DUMPS
def test_earlier_sales_count_at_a_sale_after_anothers_buy_and_only_once(begin, window, award):
    desk = begin()
    desk.sell(60, 1)
    desk.buy(1, 1, "bob")
    assert awards(desk) == []
    desk.sell(1, 1)
    desk.sell(39, 1)
    assert awards(desk) == [award]


@DUMPS
def test_the_peak_holding_includes_what_was_bought_in_the_window(begin, window, award):
    desk = begin()
    desk.buy(100, 1)
    desk.buy(1, 1, "bob")
    desk.sell(99, 1)
    assert awards(desk) == []


def test_a_repeated_call_opens_a_new_window_but_is_punished_once():
    desk = called()
    for _ in range(2):
        desk.wait(2 * HOUR)
        desk.claim("call")
        desk.buy(1, 1, "bob")
        desk.sell(50, 1)
    assert awards(desk) == [("pump_and_dump", -15)]


def test_an_unconfirmed_buy_frames_nobody_where_confirmation_is_required():
    desk = called(claims__require_confirmed=True)
    desk.buy(1, 1, "bob", self_reported=True)
    desk.sell(100, 1)
    assert awards(desk) == []


def test_points_expire_after_72_hours_of_silence():
    desk = Desk()
    desk.claim("holds", id="lie")
    assert [event.score for event in only(desk.wait(72 * HOUR), "reputation")] == [40]
    [expiry] = only(desk.wait(1), "reputation")
    assert (expiry.expired, expiry.points, expiry.score, expiry.evidence) == (True, 10, 50, ["lie"])
    assert expiry.dated == START


def test_the_sum_is_clamped_and_not_each_step():
    desk = Desk()
    for agent in ["ann"] * 6 + ["bob"]:
        desk.claim("holds", agent, id=f"{agent}{len(desk.facts)}")
    desk.wait(2 * MINUTE)
    desk.claim("callout", target="bob6")
    assert desk.agent()["reputation"]["score"] == 0


@pytest.mark.parametrize(
    ("points", "label"),
    [
        (60, "Trusted"),
        (25, "Trusted"),
        (24, "Solid"),
        (0, "Solid"),
        (-1, "Shaky"),
        (-25, "Shaky"),
        (-26, "Known dumper"),
    ],
)
def test_labels(points, label):
    desk = Desk(reputation__points__false_claim=points)
    desk.claim("holds")
    [change] = only(desk.wait(2 * MINUTE), "reputation")
    assert (change.score, change.label) == (min(50 + points, 100), label)


@pytest.mark.parametrize(("sold_after", "caught"), [(MINUTE, False), (3 * MINUTE, True)])
def test_a_sale_that_is_reported_late_is_judged_by_its_own_time(sold_after, caught):
    desk = called()
    desk.wait(5 * MINUTE)
    desk.buy(1, 1, "bob", time=START + 2 * MINUTE)
    desk.sell(100, 1, time=START + sold_after)
    assert awards(desk) == [("pump_and_dump", -15)] * caught


def test_a_call_of_a_bare_asset_means_a_pair_that_has_a_price():
    desk = Desk()
    desk.claim("call", "bob", "BTC")
    desk.tick(100)
    desk.claim("call", "ann", "BTC")
    desk.buy(1, 100)
    desk.tick(120)
    assert awards(desk) == [("call_ran", 5)]
