"""Paper agents."""

from decimal import Decimal

import pytest

from hotstove.processors import strategies
from hotstove.schemas.agents import Agent
from hotstove.schemas.errors import BadInput, HotstoveError
from support.desk import BTC, Desk, only

FREE = {"paper__fee_pct": 0, "paper__slippage_pct": 0}


def seated(strategy="ema_dip", **policy):
    """A warm market near 100, with an agent that takes a turn at every bar."""
    desk = Desk(**{"paper__turn_bars": 1, **policy})
    desk.given("agent", agent="ann", strategy=strategy, size=1000)
    for bar in range(60):
        desk.bar(100 + 0.5 * (bar % 2))
    assert desk.all("signal") == []
    return desk


def entered(**policy):
    """Long from 100, with its stop at 98 and its target at 103."""
    desk = seated(**FREE, **policy)
    desk.bar(98.5)
    desk.bar(100, open=100)
    held = desk.agent()["positions"][BTC]
    assert (held["quantity"], held["average_price"]) == ("10", "100")
    return desk


def test_ema_dip_buys_at_the_next_open_with_slippage_and_a_fee():
    desk = seated()
    events = desk.bar(98.5)
    [signal], [decision] = only(events, "signal"), only(events, "decision")
    assert (signal.strategy, signal.strategy_version, decision.allowed) == ("ema_dip", "1", True)
    assert min(signal.goal, signal.momentum) >= 0.7
    assert only(events, "fill") == []
    [fill] = only(desk.bar(99.5, open=99), "fill")
    assert (fill.signal, fill.price, fill.fee) == (signal.id, Decimal("99.0495"), 1)
    assert "bought" in desk.agent()["memory"][-1] and "under its EMA" in desk.agent()["memory"][-1]


def test_breakout_needs_a_close_above_the_earlier_highs():
    desk = seated("breakout")
    assert only(desk.bar(100.5, high=100.9), "signal") == []
    assert only(desk.bar(100.9), "signal") == []
    [signal] = only(desk.bar(102), "signal")
    assert (signal.side, signal.goal > 0, signal.momentum > 0) == ("buy", True, True)


@pytest.mark.parametrize(
    ("bar", "intent", "price"),
    [
        ({"open": 100, "low": 98, "high": 100}, "stop", 98),
        ({"open": 100, "low": 99, "high": 103}, "exit", 103),
        ({"open": 100, "low": 90, "high": 110}, "stop", 98),
        ({"open": 95, "low": 94, "high": 100}, "stop", 95),
        ({"open": 105, "low": 100, "high": 106}, "exit", 105),
        ({"open": 100, "low": 98.01, "high": 102.99}, None, None),
    ],
)
def test_stops_and_targets(bar, intent, price):
    events = entered().bar(100, **bar)
    exits = zip(only(events, "signal"), only(events, "fill"), strict=True)
    assert [(signal.intent, fill.price) for signal, fill in exits] == (
        [(intent, price)] if intent else []
    )


def test_the_time_limit_exits_at_the_next_open():
    desk = entered(paper__max_bars=3)
    assert only(desk.bar(100), "signal") == []
    assert [signal.text for signal in only(desk.bar(100), "signal")] == ["time limit"]
    assert [outcome.pnl for outcome in only(desk.bar(100, open=101), "outcome")] == [10]


def test_a_shadow_ends_as_the_trade_would_have():
    results = []
    for goal in (0.7, 1):
        desk = seated(two_key__goal=goal, paper__max_bars=3)
        for price in (98.5, 100, 100.2, 100.4, 100.6):
            desk.bar(price, open=price - 0.1)
        [outcome] = desk.all("outcome")
        results.append((outcome.shadow, outcome.pnl, outcome.opened_at, outcome.closed_at))
    assert [result[0] for result in results] == [False, True]
    assert results[0][1:] == results[1][1:]


@pytest.mark.parametrize(
    ("losses", "state", "turns"), [((), "bored", 4), ((99, 99), "tilted", 8), ((80,), "cooked", 2)]
)
def test_an_agent_thinks_at_the_clock_of_its_state(losses, state, turns):
    desk = Desk(two_key__goal=1, two_key__momentum=1)
    desk.given("agent", agent="ann", strategy="ema_dip", symbols=[BTC])
    for _ in range(49):
        desk.bar(100, interval_s=60)
    for price in losses:
        desk.trade(price, symbol="ETH/USDT")
    for bar in range(8):
        desk.bar(90 - bar, interval_s=60)
    assert (desk.agent()["state"], len(desk.all("signal"))) == (state, turns)


def test_an_override_places_or_withdraws_the_order():
    for goal, allow in ((1, True), (0.7, False)):
        desk = seated(two_key__goal=goal)
        [signal] = only(desk.bar(98.5), "signal")
        desk.given("override", signal=signal.id, allow=allow, by="owner", reason="a test")
        assert len(only(desk.bar(100), "fill")) == allow


def test_a_stop_overtakes_an_exit_that_the_advisor_holds_back():
    desk = entered(advisor__gate_sell=True)
    [review] = only(desk.bar(103, open=100), "review")
    desk.given("verdict", signal=review.signal, action="hold", confidence=90)
    assert [outcome.pnl for outcome in only(desk.bar(97, open=100), "outcome")] == [-20]


def test_an_agent_spends_no_more_than_its_cash_and_keeps_to_its_symbols():
    desk = seated()
    desk.given("agent", agent="ann", strategy="ema_dip", size=1000, cash=300)
    desk.given("agent", agent="bob", strategy="ema_dip", symbols=["ETH/USDT"])
    assert [(s.agent, s.size) for s in only(desk.bar(98.5), "signal")] == [("ann", 300)]


PLUGIN = """
from hotstove.processors.strategies import Proposal, Strategy
always = Strategy("7", lambda bars, policy: Proposal("sell", "always short"))
"""


def test_a_strategy_comes_in_through_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "shorty.py").write_text(PLUGIN)
    info = tmp_path / "shorty-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: shorty\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hotstove.strategies]\nshorty = shorty:always\n")
    monkeypatch.syspath_prepend(tmp_path)

    fact = strategies.with_strategy_version(Agent(time=0, agent="ann", strategy="shorty"))
    desk = Desk(**FREE)
    desk.given("agent", agent="ann", strategy="shorty", strategy_version=fact.strategy_version)
    for price in [100] * 53 + [97]:
        desk.bar(price)
    assert (desk.all("signal")[0].strategy_version, desk.all("outcome")[0].pnl) == ("7", 30)

    desk.given("agent", agent="bob", strategy="shorty", strategy_version="6")
    desk.bar(100)
    with pytest.raises(HotstoveError, match="version 6 of the strategy 'shorty'"):
        desk.bar(100)
    with pytest.raises(BadInput, match="ema_dip, breakout, shorty"):
        strategies.with_strategy_version(Agent(time=0, agent="ann", strategy="longy"))


def test_an_agent_goes_on_after_a_signal_under_review_is_filled_from_outside():
    desk = seated(advisor__gate_buy=True)
    [review] = only(desk.bar(98.5), "review")
    desk.buy(1, 99, signal=review.signal)
    desk.given("verdict", signal=review.signal, action="buy", confidence=90)
    desk.sell(1, 99)
    events = desk.bar(98.4)
    assert (len(only(events, "signal")), only(events, "fill")) == (1, [])
