"""An agent's own instrument fills in what is unknown, for its own books alone."""

import pytest

from support.desk import BTC, Desk, only

ES = "/ESM25"


def round_trip(desk, agent, symbol=ES, sold=2):
    trade = {"agent": agent, "symbol": symbol}
    desk.given("fill", **trade, side="buy", quantity=2, price=5800)
    return desk.given("fill", **trade, side="sell", quantity=sold, price=5810)


def results(events):
    return [(outcome.pnl, outcome.currency) for outcome in only(events, "outcome")]


def test_each_agent_has_its_own_terms_until_the_desk_has_some():
    desk = Desk()
    desk.given("instrument", agent="ann", symbol=ES, multiplier=5, currency="USD")
    desk.given("instrument", agent="bob", symbol=ES, multiplier=50, currency="USD")

    assert results(round_trip(desk, "ann")) == [(100, "USD")]
    assert results(round_trip(desk, "bob")) == [(1000, "USD")]
    assert [event.reason for event in round_trip(desk, "cy")] == ["unknown_instrument"]

    restated = desk.given("instrument", symbol=ES, multiplier=50, currency="USD")
    assert {o.agent: o.pnl for o in only(restated, "outcome")} == {"ann": 1000, "cy": 1000}


def test_it_books_the_agents_waiting_fills_and_no_others():
    desk = Desk()
    for agent in ("ann", "bob"):
        round_trip(desk, agent)

    for agent in ("ann", "bob"):
        booked = desk.given("instrument", agent=agent, symbol=ES, multiplier=50, currency="USD")
        assert [(o.agent, o.pnl) for o in only(booked, "outcome")] == [(agent, 1000)]


@pytest.mark.parametrize("symbol", [BTC, ES])
def test_it_cannot_shrink_a_past_result(symbol):
    desk = Desk()
    desk.given("instrument", agent="ann", symbol=ES, multiplier=50, currency="USD")
    round_trip(desk, "ann", symbol)

    events = desk.given("instrument", agent="ann", symbol=symbol, multiplier="0.001")

    assert [event.kind for event in events] == ["rejected"]


def test_it_has_no_aliases():
    with pytest.raises(ValueError, match="whole desk"):
        Desk().given("instrument", agent="ann", symbol=ES, multiplier=50, aliases=[BTC])


def test_its_lot_makes_dust_for_it_alone():
    desk = Desk()
    desk.given("instrument", agent="ann", symbol=BTC, lot=1)

    assert results(round_trip(desk, "ann", BTC, sold="1.5")) == [(15, "USDT")]
    assert results(round_trip(desk, "bob", BTC, sold="1.5")) == []


@pytest.mark.parametrize(
    ("terms", "is_taken"),
    [
        ({"symbol": ES, "multiplier": "50.0", "lot": 1}, True),
        ({"symbol": "/NQM25", "multiplier": 20}, True),
        ({"symbol": "MSFT", "currency": "USD"}, True),
        ({"symbol": ES, "multiplier": 5}, False),
        ({"symbol": ES, "multiplier": 50, "currency": "JPY"}, False),
        ({"symbol": "/NQM25", "multiplier": 2}, False),
        ({"symbol": "/NQM25", "multiplier": 20, "lot": 100}, False),
        ({"symbol": "/YMM25", "lot": 1}, False),
        ({"symbol": BTC, "multiplier": "0.001"}, False),
        ({"symbol": BTC, "inverse": True}, False),
    ],
)
def test_it_changes_no_terms_that_are_known(terms, is_taken):
    desk = Desk()
    desk.given("instrument", symbol=ES, multiplier=50, currency="USD")
    desk.given("instrument", agent="ann", symbol="/NQM25", multiplier=20, lot=1)

    assert (not only(desk.given("instrument", agent="ann", **terms), "rejected")) == is_taken
