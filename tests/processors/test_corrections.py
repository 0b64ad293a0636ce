"""Voids and late facts, one kind of case at a time."""

from decimal import Decimal

import pytest

from hotstove.analysis.runs import refold
from hotstove.processors.corrections import restating
from hotstove.schemas.corrections import Void
from support.desk import BTC, DAY, HOUR, MINUTE, SECOND, Desk, only
from support.restating import standing

PERP = "BTC/USDT:USDT"


def pnls(desk):
    return [outcome.pnl for outcome in only(standing(desk.events), "outcome")]


def void(desk, *ids, **fields):
    return desk.given("void", reason="a mistake", ids=list(ids), **fields)


def test_a_mistyped_price_is_voided_and_sent_again_under_its_id():
    desk = Desk()
    desk.buy(1, 100)
    desk.sell(1, 11, id="exit")
    [wrong] = desk.all("outcome")
    events = void(desk, "exit")
    [own] = [each for each in only(events, "correction") if each.agent == "ann"]
    assert own.outcomes == [wrong.id] and wrong.seq in own.withdrawn
    assert [each.state for each in only(events, "agent_state")] == ["patient"]
    expired = {each.source for each in only(events, "knowledge") if each.action == "expire"}
    assert "trade_outcome" in expired
    assert (pnls(desk), desk.fold.state.agents["ann"].worst) == ([], [])
    desk.sell(1, 110, id="exit")
    assert pnls(desk) == [10]
    assert [outcome.pnl for outcome in refold(desk.facts).outcomes] == [10]
    assert [event.seq for event in desk.events] == list(range(1, len(desk.events) + 1))


def test_a_void_of_what_does_not_stand_is_rejected_whole():
    desk = Desk()
    desk.buy(1, 100, id="a")
    desk.buy(1, 100, id="b")
    void(desk, "a", id="first")
    for ids in (["b", "typo"], ["a"], ["first"]):
        [rejected] = void(desk, *ids)
        assert repr(ids[-1]) in rejected.message
    assert desk.fold.apply(desk.facts[2], 99) == []  # the same void again is a repeat
    assert desk.fold.state.agents["ann"].holding(BTC) == 1


@pytest.mark.parametrize(
    "fields", [{}, {"ids": ["a"], "imported": 1}, {"symbol": BTC}, {"ids": ["a"], "reason": " "}]
)
def test_a_void_names_its_facts_in_one_way_and_says_why(fields):
    with pytest.raises(ValueError):
        Void(**{"time": 0, "reason": "why", **fields})


def test_voided_bars_leave_the_regime_and_a_refusal_stands():
    spans = {f"market__{n}": 3 for n in ("warmup_bars", "average", "middle_span", "long_span")}
    desk, clean = Desk(**spans), Desk(**spans)
    for number, price in enumerate((100, 101, 99, 102, 130, 131, 103, 101)):
        desk.bar(price)
        clean.now = desk.now
        if number not in (4, 5):
            clean.tick(price, interval_s=3600)
    refused = desk.ask(goal=0.0)
    events = void(desk, symbol=BTC, since=desk.now - 3 * HOUR, until=desk.now - 2 * HOUR)
    assert [len(each.voided) for each in only(events, "correction")] == [2]
    assert not only(events, "decision")
    ours, theirs = (each.fold.state.markets[BTC] for each in (desk, clean))
    assert ours.series[ours.lead].indicators == theirs.series[theirs.lead].indicators
    assert desk.fold.state.signals[refused.signal].decision_seq == refused.seq
    assert ours.shadows


def test_a_decision_stands_when_its_verdict_is_voided():
    desk = Desk(advisor__gate_buy=True)
    desk.signal(id="s", price=100)
    desk.given("verdict", id="v", signal="s", action="buy", confidence=99)
    void(desk, "v")
    desk.wait(HOUR)
    assert [decision.allowed for decision in desk.all("decision")] == [True]


def test_late_funding_goes_to_its_trade():
    desk = Desk()
    desk.buy(1, 60000, symbol=PERP)
    desk.now += 125 * MINUTE
    desk.sell(1, 60005, symbol=PERP)
    desk.buy(1, 60005, symbol=PERP)
    desk.given("funding", time=desk.now - 5 * MINUTE, agent="ann", symbol=PERP, amount=-18)
    assert pnls(desk) == [-13]
    assert len({outcome.id for outcome in desk.all("outcome")}) == 1
    assert desk.fold.state.agents["ann"].trades[PERP].funding == 0


def test_a_sale_that_comes_before_its_purchase_is_no_short():
    desk = Desk()
    desk.sell(1, 110)
    desk.buy(1, 100, time=desk.now - HOUR)
    [trade] = only(standing(desk.events), "outcome")
    assert (trade.side, trade.pnl, trade.closed_at - trade.opened_at) == ("buy", 10, HOUR)


def test_a_fill_that_is_late_only_for_the_ticks_restates_nothing():
    desk = Desk()
    desk.buy(1, 100)
    desk.bar(100)
    desk.sell(1, 101, time=desk.now - MINUTE)
    assert pnls(desk) == [1] and desk.fold.state.amendments.spans == []


def test_an_instrument_books_and_reprices_the_fills_before_it():
    desk, future = Desk(), {"symbol": "/ESM25"}
    desk.buy(1, 5000, **future)
    desk.sell(1, 5020, **future)
    assert len(desk.all("rejected")) == 2
    opened, desk.now = desk.now, desk.now + 400 * DAY
    desk.given("instrument", multiplier=5, currency="USD", **future)
    assert (pnls(desk), only(standing(desk.events), "rejected")) == ([100], [])
    desk.given("instrument", id="right", multiplier=50, currency="USD", **future)
    assert pnls(desk) == [1000] and desk.all("outcome")[-1].closed_at == opened
    spans = list(desk.fold.state.amendments.spans)
    desk.given("instrument", id="lot", multiplier="50.0", currency="USD", lot=1, **future)
    assert desk.fold.state.amendments.spans == spans
    void(desk, "right")
    assert pnls(desk) == [1000]
    void(desk, "lot")
    assert pnls(desk) == [100]


def test_a_late_alias_joins_two_holdings():
    desk = Desk()
    desk.buy(1, 100, symbol="FB")
    desk.now += DAY
    desk.sell(1, 130, symbol="META")
    desk.given("instrument", symbol="META", aliases=["FB"])
    assert pnls(desk) == [30]


def test_a_confirmation_with_other_figures_takes_the_reports_place():
    desk = Desk()
    desk.signal(id="s", price=100)
    desk.buy(1, 90, id="mine", tx="0xAB", self_reported=True, signal="s")
    bought, desk.now = desk.now, desk.now + MINUTE
    desk.sell(1, 110)
    desk.buy(1, 100, id="chain", tx="0xab", time=bought - SECOND)
    [trade] = only(standing(desk.events), "outcome")
    assert (trade.pnl, trade.signal, trade.fills[0]) == (10, "s", "chain")
    assert {desk.fold.novelty(fact) for fact in desk.facts} == {"duplicate"}
    void(desk, "chain")
    assert pnls(desk) == [20]


@pytest.mark.parametrize("after_post", [-6 * SECOND, 30 * SECOND])
def test_a_late_fill_lifts_the_penalty_of_a_true_post(after_post):
    desk = Desk()
    desk.claim("bought", symbol="WIF")
    posted = desk.now
    desk.wait(90 * SECOND)
    assert desk.agent()["reputation"]["score"] == 40
    desk.buy(1000, "0.01", symbol="WIF/SOL", time=posted + after_post)
    assert desk.agent()["reputation"]["score"] == 50
    assert [check.truthful for check in only(standing(desk.events), "fact_check")] == [True]
    assert only(standing(desk.events), "reputation") == []
    # A consumer that knows no corrections is set right as well.
    assert [(e.points, e.score) for e in desk.all("reputation")] == [(-10, 40), (10, 50)]


def test_a_clock_that_ran_ahead_is_named_once_and_taken_back():
    desk = Desk()
    desk.tick(100)
    desk.tick(100, time=desk.now + DAY, received=desk.now + DAY)
    desk.now += MINUTE
    desk.tick(101)
    desk.buy(1, 101)
    [notice] = desk.all("notice")
    assert notice.code == "clock_ahead" and "hotstove void --ahead" in notice.message
    void(desk, after=desk.now + MINUTE)
    state = desk.fold.state
    assert (state.clock, state.live, state.markets[BTC].price) == (desk.now, True, 101)
    assert only(standing(desk.events), "notice") == []


def test_a_flood_of_older_fills_takes_a_few_restatements(monkeypatch):
    desk, runs, run = Desk(), [], restating.Refold.run
    monkeypatch.setattr(restating.debt, "ALLOWANCE_FACTS", 300)
    desk.buy(1, 100)
    monkeypatch.setattr(restating.Refold, "run", lambda *given: runs.append(run(*given)))
    for number in range(200):
        desk.fill(("buy", "sell")[number % 2], 1, 100 + number % 2, time=desk.now - DAY + number)
    assert len(refold(desk.facts).outcomes) == 100
    del runs[len(runs) // 2 :]
    desk.wait(0)
    assert pnls(desk) == [Decimal(1)] * 100
    assert len(runs) < 10
