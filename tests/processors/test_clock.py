"""The desk's clock, and that a fact counts once."""

from dataclasses import replace
from decimal import Context, localcontext

import pytest

from hotstove.processors import applying
from hotstove.processors.core.state import dump_state
from hotstove.processors.corrections.records import Order
from hotstove.schemas.trading import Fill
from support.desk import BTC, HOUR, MINUTE, SECOND, START, Desk, only


def reasons(events):
    return [event.reason for event in only(events, "rejected")]


def test_events_carry_desk_cause_and_a_gap_free_seq():
    desk = Desk()
    desk.trade(90)
    desk.events += desk.fold.reject("garbage", 99)
    assert [event.seq for event in desk.events] == list(range(1, len(desk.events) + 1))
    assert {event.desk for event in desk.events} == {"test"}
    assert desk.all("outcome")[0].cause == desk.facts[-1].id
    assert (desk.events[-1].reason, desk.events[-1].position) == ("undecodable", 99)


@pytest.mark.parametrize(("ahead", "rejected"), [(5 * MINUTE, []), (5 * MINUTE + 1, ["future"])])
def test_a_fact_counts_for_no_later_than_it_was_received(ahead, rejected):
    desk = Desk()
    desk.wait(0)
    assert reasons(desk.given("heartbeat", time=START + ahead)) == rejected
    assert desk.fold.state.clock == START


def test_a_fact_without_a_received_stamp_is_rejected():
    assert reasons(Desk().given("heartbeat", received=None)) == ["senseless"]


def test_a_late_fact_is_applied_and_leaves_the_clock():
    desk = Desk()
    desk.wait(HOUR)
    desk.buy(1, 100, time=START)
    assert desk.agent()["positions"][BTC]["quantity"] == "1"
    assert desk.fold.state.clock == START + HOUR


def test_timers_fire_in_time_order_before_the_fact_that_passes_them():
    desk = Desk()
    desk.observe("news_feed", "later", ttl_hours=2)
    desk.observe("news_feed", "sooner", ttl_hours=1)
    desk.now += 3 * HOUR
    events = desk.given("turn", agent="ann", did="nothing")
    assert [(event.kind, event.time) for event in events] == [
        ("knowledge", START + HOUR + 1),
        ("knowledge", START + 2 * HOUR + 1),
        ("memory", START + 3 * HOUR),
    ]


def test_a_repeated_id_is_ignored_whenever_it_arrives():
    desk = Desk()
    desk.buy(1, 100, id="once")
    desk.wait(HOUR)
    assert desk.buy("1.0", "100.00", id="once", time=START) == []
    assert reasons(desk.buy(2, 100, id="once", time=START)) == ["conflict"]
    assert desk.agent()["positions"][BTC]["quantity"] == "1"


def test_only_the_latest_ids_are_remembered(monkeypatch):
    monkeypatch.setattr(applying, "MAX_IDS", 2)
    desk = Desk()
    for name in "abc":
        desk.buy(1, 100, id=name)
    assert list(desk.fold.state.ids) == ["b", "c"]


def test_a_bar_is_known_by_its_place():
    desk = Desk()
    desk.bar(100)
    assert desk.tick(100, interval_s=3600) == []
    assert reasons(desk.tick(101, interval_s=3600)) == ["conflict"]
    assert desk.fold.state.markets[BTC].series["3600@"].indicators.bars == 1


def test_raw_ticks_at_one_instant_are_told_apart_by_id():
    desk = Desk()
    for name, price in (("a", 100), ("b", 101), ("a", 100)):
        desk.tick(price, id=name)
    assert desk.fold.state.markets[BTC].price == 101
    assert reasons(desk.tick(99, id="a")) == ["conflict"]


def test_a_tick_is_late_only_against_its_own_series():
    desk = Desk()
    desk.bar(100)
    desk.tick(50, interval_s=3600, time=START)
    desk.tick(7, "ETH/USDT", interval_s=3600, time=START)
    desk.tick(60, interval_s=3600, time=START, venue="other")
    markets = desk.fold.state.markets
    assert [series.indicators.closes for series in markets[BTC].series.values()] == [[100], [60]]
    assert (markets[BTC].price, markets["ETH/USDT"].price) == (100, 7)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("verdict", {"signal": "nope", "action": "buy", "confidence": 90}),
        ("override", {"signal": "nope", "allow": True, "by": "owner", "reason": "why not"}),
        ("order_failed", {"signal": "nope", "reason": "no gas"}),
        ("funding", {"agent": "bob", "symbol": BTC, "amount": 1}),
        ("position", {"agent": "bob", "symbol": BTC, "quantity": 1}),
        ("policy", {"set": {"veto.losses": 4, "veto.nope": 1}}),
        ("agent", {"agent": "bob", "strategy": "unheard_of"}),
    ],
)
def test_a_senseless_fact_changes_nothing(kind, fields):
    desk = Desk()
    desk.wait(0)
    state = desk.fold.state
    expected = dump_state(replace(state, seq=state.seq + 1, place=state.place + 1))
    desk.now += HOUR
    assert reasons(desk.given(kind, **fields)) == ["senseless"]
    # A fact of the books keeps its place in their order, since an earlier one may make it good.
    assert dump_state(replace(state, order=Order())) == expected


def test_a_desk_is_live_only_while_its_facts_are_dated_in_the_present():
    desk = Desk()
    desk.given("heartbeat", received=START + HOUR)
    assert not desk.fold.state.live
    desk.wait(2 * HOUR)
    desk.buy(1, 100, time=START)
    assert desk.fold.state.live


def test_moves_clock_past_leaves_out_facts_that_would_be_turned_down():
    desk = Desk()
    desk.buy(1, 100, id="a")
    later = {**desk.facts[0].model_dump(), "time": START + SECOND, "received": START + SECOND}
    assert not desk.fold.moves_clock_past(Fill(**later), START)
    assert desk.fold.moves_clock_past(Fill(**later | {"id": "b"}), START)
    assert not desk.fold.moves_clock_past(Fill(**later | {"id": "b"}), START + SECOND)


def test_the_callers_decimal_context_changes_nothing():
    desk = Desk()
    with localcontext(Context(prec=3)):
        desk.buy("1.23456789", "1000.5")
        [outcome] = only(desk.sell("1.23456789", "1001.5"), "outcome")
    assert str(outcome.pnl) == "1.23456789"
