from decimal import Decimal

import pytest

from support.desk import BTC, Desk, only, restored


def test_tickets_of_one_symbol_stay_apart_on_either_side():
    desk = Desk()
    desk.buy(1, 100)
    desk.buy(2, 110, ticket="a")
    desk.buy(1, 120, ticket="b")
    desk.sell(3, 130, ticket="c")
    assert list(desk.agent()["positions"]) == [BTC, f"{BTC} #a", f"{BTC} #b", f"{BTC} #c"]
    desk.fold = restored(desk.fold)
    desk.given("funding", agent="ann", symbol=BTC, amount=-1, ticket="b")
    desk.sell(1, 125, ticket="b")
    desk.buy(3, 125, ticket="c")
    desk.sell(1, 125)
    desk.sell(2, 125, ticket="a")
    assert [outcome.pnl for outcome in desk.all("outcome")] == [4, 15, 25, 30]
    assert not desk.agent()["positions"]
    assert not desk.fold.state.agents["ann"].tickets


@pytest.mark.parametrize("symbol", ["USD/JPY", "/ESM25"])
def test_a_stated_result_is_kept_in_the_tickets_currency(symbol):
    desk = Desk()
    terms = {"symbol": symbol, "ticket": "7", "multiplier": 600, "currency": "EUR"}
    desk.buy(1, 150, **terms)
    desk.sell(1, 151, fee=3, closes=True, pnl=Decimal("601.23"), **terms)
    [outcome] = desk.all("outcome")
    assert (outcome.pnl, outcome.currency, outcome.cost) == (Decimal("601.23"), "EUR", 90_000)
    agent = desk.fold.state.agents["ann"]
    assert agent.realized == {"EUR": Decimal("601.23")}
    assert agent.account.first_traded == "EUR"


def test_a_ticket_with_no_prices_is_worth_nothing_until_it_states_its_pnl():
    desk = Desk()
    [rejected] = only(desk.buy(1, 0, ticket="a", self_reported=True), "rejected")
    assert "opens nothing" in rejected.message
    desk.buy(1, 0, ticket="a")
    desk.given("tick", symbol=BTC, price=60_000)
    assert desk.agent()["positions"][f"{BTC} #a"]["unrealized_pnl"] == "0"
    [rejected] = only(desk.sell(1, 60_000, ticket="a"), "rejected")
    assert "close it at price 0, with its pnl" in rejected.message
    [outcome] = only(desk.sell(1, 0, ticket="a", closes=True, pnl=-5), "outcome")
    assert (outcome.pnl, outcome.cost, outcome.best_excursion_pct) == (-5, 0, None)
    assert not desk.fold.state.lessons


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"ticket": "a", "closes": True, "pnl": 5, "self_reported": True}, "cannot state its own"),
        ({"ticket": "b", "multiplier": 2, "self_reported": True}, "cannot state its own"),
        ({"ticket": "a", "pnl": 5}, "whole round trip"),
        ({"currency": "EUR"}, "a ticket's terms"),
        ({"ticket": "b", "closes": True}, "not open"),
    ],
)
def test_a_fill_that_misuses_a_ticket_is_rejected(fields, told):
    desk = Desk()
    desk.buy(1, 100, ticket="a")
    [rejected] = only(desk.sell(1, 90, **fields), "rejected")
    assert told in rejected.message


@pytest.mark.parametrize(("limit", "bound"), [("max_position", 1500), ("max_open_trades", 3)])
def test_every_ticket_of_a_symbol_counts_against_a_limit(limit, bound):
    desk = Desk(**{f"limits__{limit}": bound})
    desk.fill("buy", 5, 100, ticket="a")
    desk.fill("sell", 5, 100, ticket="b")
    desk.fill("buy", 5, 100, ticket="c")
    assert desk.all("decision")[-1].allowed
    assert desk.ask("buy", size=100, price=100).codes == [f"limits.{limit}"]
