"""Fact checks."""

import pytest

from support.desk import BTC, DAY, MINUTE, SECOND, START, Desk, only


def check(desk, claim, **fields):
    [result] = only(desk.claim(claim, **fields) + desk.wait(61 * SECOND), "fact_check")
    assert bool(result.evidence_against) is not result.truthful
    return result


@pytest.mark.parametrize(
    ("quantity", "truthful"),
    [
        (None, True),
        (95, True),
        ("94.99", False),
        (315, True),
        ("315.01", False),
        (420, True),
        ("420.01", False),
    ],
)
def test_a_quantity_is_within_five_percent_of_a_fill_or_their_sum(quantity, truthful):
    desk = Desk()
    desk.buy(100, 1)
    desk.buy(300, 1)
    assert check(desk, "bought", quantity=quantity).truthful is truthful
    assert not check(desk, "sold").truthful


@pytest.mark.parametrize(("age", "truthful"), [(DAY, True), (DAY + 1, False)])
@pytest.mark.parametrize("claim", ["sold", "dumped"])
def test_fills_count_for_a_day(claim, age, truthful):
    desk = Desk()
    desk.trade(100)
    desk.wait(age)
    assert check(desk, claim, agent="bob", about="ann").truthful is truthful
    assert desk.agent("bob")["reputation"]["score"] == (50 if truthful else 40)
    assert desk.agent("ann")["reputation"]["score"] == 50


@pytest.mark.parametrize(
    ("side", "quantity", "truthful"),
    [("buy", 105, True), ("buy", "105.1", False), ("sell", None, False)],
)
def test_holds_means_a_long_position_now(side, quantity, truthful):
    desk = Desk()
    desk.fill(side, 100, 1)
    desk.wait(9 * DAY)
    assert check(desk, "holds", quantity=quantity).truthful is truthful


@pytest.mark.parametrize(
    ("second", "gap", "truthful"),
    [
        (25, 30 * MINUTE, True),
        ("24.9", 30 * MINUTE, False),
        (25, 30 * MINUTE + 1, False),
        ("37.5", 31 * MINUTE, True),
    ],
)
def test_dumped_means_half_the_holding_inside_half_an_hour(second, gap, truthful):
    desk = Desk()
    desk.buy(100, 1)
    desk.sell(25, 1)
    desk.wait(gap)
    desk.sell(second, 1)
    assert check(desk, "dumped").truthful is truthful


@pytest.mark.parametrize(("delay", "truthful"), [(60 * SECOND, True), (60 * SECOND + 1, False)])
def test_a_claim_has_a_minute_for_its_fill(delay, truthful):
    desk = Desk()
    assert only(desk.claim("bought"), "fact_check") == []
    desk.now += delay
    desk.buy(1, 1)
    desk.wait(5 * MINUTE)
    assert [result.truthful for result in desk.all("fact_check")] == [truthful]
    assert [(r.points, r.dated) for r in desk.all("reputation")] == (
        [] if truthful else [(-10, START)]
    )


@pytest.mark.parametrize("claim", ["bought", "holds"])
def test_a_self_reported_fill_is_marked_and_counts_unless_confirmation_is_required(claim):
    desk = Desk()
    desk.buy(1, 1, self_reported=True)
    result = check(desk, claim)
    assert (result.truthful, result.self_reported) == (True, True)
    assert "self-reported" in result.evidence_for[0]
    desk.policy(claims__require_confirmed=True)
    assert not check(desk, claim).truthful
    desk.buy(2, 1)
    result = check(desk, claim, quantity=2)
    assert (result.truthful, result.self_reported) == (True, False)


def test_a_bare_asset_stands_for_its_pairs():
    desk = Desk()
    desk.buy(1, 1)
    desk.buy(2, 1, symbol="BTC/EUR")
    assert check(desk, "bought", symbol="btc", quantity=3).truthful
    assert check(desk, "holds", symbol="BTC", quantity=3).truthful
    assert check(desk, "holds", symbol="BTC/GBP").truthful
    desk.claim("call", symbol="BTC")
    assert list(desk.fold.state.markets[BTC].calls) == ["ann"]


def test_a_post_that_claims_nothing_costs_nothing():
    desk = Desk()
    desk.claim("none", symbol=None, text="gm")
    desk.wait(DAY)
    assert desk.all("fact_check") + desk.all("reputation") + desk.all("rejected") == []


def test_a_claim_older_than_the_evidence_is_rejected_and_not_judged():
    desk = Desk()
    desk.wait(4 * DAY)
    assert [event.kind for event in desk.claim("bought", time=START)] == ["rejected"]
