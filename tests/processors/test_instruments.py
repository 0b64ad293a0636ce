"""Contracts, aliases and splits."""

import json
import re
from decimal import Decimal
from math import sin

import pytest

from hotstove.processors.market.prices import regime_of
from support.desk import BTC, DAY, Desk, only, restored

INVERSE = "BTC/USD:BTC"
CALL = "AAPL240621C00190000"


def round_trip(desk, symbol, quantity, bought, sold, **fields):
    desk.buy(quantity, bought, symbol=symbol, **fields)
    [outcome] = only(desk.sell(quantity, sold, symbol=symbol, **fields), "outcome")
    return outcome


def test_an_inverse_contract_gains_in_its_base_asset():
    desk = Desk()
    desk.given("instrument", symbol=INVERSE, multiplier=100, inverse=True)
    outcome = round_trip(desk, INVERSE, 100, 60000, 61000)
    assert (round(outcome.pnl, 8), outcome.currency) == (Decimal("0.00273224"), "BTC")
    assert (outcome.entry_price, outcome.exit_price) == (60000, 61000)
    assert desk.agent()["scars"][0]["text"].startswith("won 0.002732 BTC")


@pytest.mark.parametrize("terms", [{}, {"currency": "BTC"}, {"currency": "USD"}])
def test_an_inverse_short_averages_harmonically_and_pays_in_the_coin(terms):
    desk = Desk()
    desk.given("instrument", symbol=INVERSE, multiplier=100, **terms)
    desk.sell(100, 40000, symbol=INVERSE, fee="0.001")
    desk.sell(100, 10000, symbol=INVERSE, fee="0.002", fee_asset="BTC")
    held = desk.agent()["positions"][INVERSE]
    assert (held["quantity"], held["average_price"]) == ("-200", "16000")
    desk.given("funding", agent="ann", symbol=INVERSE, amount="0.01")
    [outcome] = only(desk.buy(200, 8000, symbol=INVERSE, fee=8, fee_asset="USD"), "outcome")
    assert (outcome.pnl, outcome.fees) == (Decimal("1.256"), Decimal("0.004"))


@pytest.mark.parametrize(
    ("symbol", "terms", "prices", "pnl", "currency"),
    [
        (CALL, None, ("3.5", 5), 300, "USD"),
        ("SPY   240621P00500000", None, ("3.5", 5), 300, "USD"),
        (CALL, {"lot": 1}, ("3.5", 5), 300, "USD"),
        (CALL, {"multiplier": 10}, ("3.5", 5), 30, "USD"),
        ("/ESM25", {"multiplier": 50, "currency": "USD"}, (5800, 5810), 1000, "USD"),
        ("USDJPY", {"multiplier": 100_000, "lot": "0.01"}, (150, "150.1"), 20_000, "JPY"),
        ("BTC/USDT:USDT", {"multiplier": "0.01"}, (100, 200), 2, "USDT"),
        ("BTC/USD:USDC", None, (100, 200), 200, "USDC"),
        ("BTC-PERPETUAL", {"multiplier": 10}, (10, 20), 1, "BTC"),
        ("SAP", {"currency": "EUR"}, (100, 101), 2, "EUR"),
    ],
)
def test_two_contracts_gain_by_their_terms(symbol, terms, prices, pnl, currency):
    desk = Desk()
    if terms is not None:
        desk.given("instrument", symbol=symbol, **terms)
    outcome = round_trip(desk, symbol, 2, *prices)
    assert (outcome.pnl, outcome.currency) == (pnl, currency)
    assert (outcome.entry_price, outcome.exit_price) == tuple(map(Decimal, prices))
    assert desk.agent()["realized_pnl"] == {currency: str(pnl)}


def test_a_stock_with_fees_in_dollars_trades_in_dollars():
    outcome = round_trip(Desk(), "MSFT", 1, 400, "400.5", fee=1, fee_asset="USD")
    assert (outcome.pnl, outcome.currency, outcome.unpriced_fees) == (Decimal("-1.5"), "USD", {})


def test_a_later_fee_names_the_currency_of_the_whole_trade():
    desk = Desk()
    desk.buy(3, 400, symbol="MSFT")
    desk.sell(1, 410, symbol="MSFT")
    desk.now += DAY
    desk.sell(1, 420, symbol="MSFT")
    [outcome] = only(desk.sell(1, 430, symbol="MSFT", fee=1, fee_asset="usd"), "outcome")
    assert (outcome.pnl, outcome.currency) == (59, "USD")
    assert desk.agent()["realized_pnl"] == {"USD": "59"}
    assert desk.agent()["scorecard"]["realized_today"] == "49"


def test_a_fee_in_the_coin_takes_no_contracts_off_a_perpetual():
    outcome = round_trip(Desk(), "BTC/USDT:USDT", 1, 100, 110, fee="0.01", fee_asset="BTC")
    assert (outcome.quantity, outcome.pnl) == (1, Decimal("7.9"))


@pytest.mark.parametrize(
    "symbol",
    [
        *(INVERSE, "ETH/USD:BTC", "BTC/USDT:USDT-240628", "BTC/USD:BTC-240628-60000-C"),
        *("/ESM25", "/ES", "/MNQZ5:XCME", "ESM5", "MESM25", "KCH25", "CLZ2025", "ES=F", "ES 06-25"),
        *("CME_MINI:ES1!", "BTCUSD_PERP", "BTCUSDT_240628", "BTC-USD-SWAP", "BTC-USDT-SWAP"),
        *("BTC-PERPETUAL", "BTC-28JUN24", "BTC-28JUN24-60000-C", "PI_XBTUSD", "AAPL 21JUN24 190 C"),
    ],
)
def test_a_contract_of_unknown_size_is_rejected_with_the_fact_that_books_it(symbol):
    desk = Desk()
    [rejected] = only(desk.buy(1, 100, symbol=symbol), "rejected")
    assert (rejected.reason, desk.fold.state.agents) == ("unknown_instrument", {})
    fact = json.loads(re.search(r"\{.*\}", rejected.message)[0]) | {"multiplier": 5}
    desk = Desk()
    desk.given(**fact)
    assert round_trip(desk, symbol, 1, 100, 125).pnl in (125, Decimal("0.01"))


@pytest.mark.parametrize(
    "symbol",
    [
        *(BTC, "BTC/USD", "BTC/USDT:USDT", "1000PEPE/USDC:USDC", "BTC/USD:USD", "BTC-PERP", "WIF"),
        *("ES", "CL", "BRK.B", "BRK/B", "BF-B", "ABEV3", "KLBN11", "HEN3", "MUV2.DE", "7203.T"),
        *(
            "600519",
            "SH-600519",
            "005930.KS",
            "NASDAQ:MSFT",
            "EURUSD=X",
            "API3",
            "AI16Z/SOL",
            "C98",
        ),
        "EKpQGSJtjMFqKZ9KQanSqYXRcF8fBopzLHYxdM65zcjm/SOL",
    ],
)
def test_ordinary_symbols_need_no_instrument(symbol):
    assert round_trip(Desk(), symbol, 1, 100, 125).pnl == 25


@pytest.mark.parametrize(
    ("symbol", "terms", "whole"),
    [("/ESM25", {"multiplier": 50}, 10_000), (INVERSE, {"multiplier": 10}, 20)],
)
def test_a_signals_size_is_notional_whatever_the_contract(symbol, terms, whole):
    desk = Desk()
    desk.given("instrument", symbol=symbol, **terms)
    [advisory] = only(desk.buy(2, 100, symbol=symbol), "decision")
    assert advisory.size == desk.ask("sell", symbol=symbol).size == whole
    assert desk.ask("sell", symbol=symbol, size=whole, goal=0).refused_by is None
    flip = desk.ask("sell", symbol=symbol, size=3 * whole, goal=0)
    assert (flip.size, flip.refused_by) == (whole, "two_key")


@pytest.mark.parametrize(
    ("symbol", "quantity", "pnl", "currency"), [(CALL, 1, 10_000, "USD"), (INVERSE, 100, 50, "BTC")]
)
def test_a_shadow_trades_contracts(symbol, quantity, pnl, currency):
    desk = Desk(paper__fee_pct=0, paper__slippage_pct=0)
    desk.given("instrument", symbol=symbol, multiplier=100)
    desk.ask(symbol=symbol, size=10_000, price=100, goal=0)
    [outcome] = only(desk.bar(200, symbol), "outcome")
    assert (outcome.quantity, outcome.pnl, outcome.currency) == (quantity, pnl, currency)


def test_a_paper_agent_makes_the_same_money_in_fewer_contracts():
    outcomes = []
    for multiplier in (1, 50):
        desk = Desk(veto__enabled=False)
        desk.given("instrument", symbol=BTC, multiplier=multiplier)
        desk.given("agent", agent="ann", strategy="ema_dip")
        for bar in range(150):
            desk.bar(100 + 8 * sin(bar / 5))
        outcomes.append(desk.all("outcome")[0])
    plain, contracts = outcomes
    assert float(contracts.quantity * 50) == pytest.approx(float(plain.quantity))
    assert float(contracts.pnl) == pytest.approx(float(plain.pnl))


def test_an_alias_stands_for_its_instrument_in_every_fact():
    desk = Desk()
    desk.given("instrument", symbol="/ESM25", multiplier=50, currency="USD", aliases=["ESM5"])
    desk.tick(5800, "ESM5")
    desk.fold = restored(desk.fold)
    assert desk.fold.novelty(desk.facts[-1]) == "duplicate"
    decision = desk.ask(symbol="ESM5")
    desk.buy(2, 5800, symbol="/ESM25", signal=decision.signal)
    [check] = only(desk.claim("holds", symbol="ESM5", quantity=2), "fact_check")
    desk.given("funding", agent="ann", symbol="ESM5", amount=-1)
    [outcome] = only(desk.sell(2, 5810, symbol="ESM5"), "outcome")
    assert (outcome.symbol, outcome.signal, outcome.pnl) == ("/ESM25", decision.signal, 999)
    assert (check.truthful, list(desk.fold.state.markets)) == (True, ["/ESM25"])
    assert desk.fold.apply(desk.facts[-1], 99) == []


@pytest.mark.parametrize(
    ("fact", "why"),
    [
        ({"symbol": "B"}, "is an alias of A"),
        ({"symbol": "C", "aliases": ["B"]}, "is an alias of A already"),
        ({"symbol": "C", "aliases": ["A"]}, "aliases of its own"),
        ({"symbol": "C", "inverse": True}, "BASE/QUOTE:BASE"),
    ],
)
def test_an_instrument_that_cannot_be_meant_is_rejected(fact, why):
    desk = Desk()
    desk.given("instrument", symbol="A", aliases=["B"])
    [rejected] = desk.given("instrument", **fact)
    assert why in rejected.message


@pytest.mark.parametrize(
    ("ratio", "held", "price"), [(4, 120, 110), ("0.1", 3, 4400), ("0.333333", 10, 1320)]
)
def test_a_split_restates_the_holding_and_no_money(ratio, held, price):
    desk = Desk()
    desk.buy(40, 400, symbol="XYZ")
    desk.sell(10, 400, symbol="XYZ")
    desk.tick(440, "XYZ")
    tick = desk.facts[-1]
    desk.given("split", symbol="XYZ", ratio=ratio)
    assert desk.agent()["positions"]["XYZ"]["quantity"] == str(held)
    assert (desk.fold.state.markets["XYZ"].price, desk.fold.novelty(tick)) == (price, "duplicate")
    [outcome] = only(desk.sell(held, price, symbol="XYZ"), "outcome")
    assert (outcome.pnl, desk.agent()["positions"]) == (1200, {})


@pytest.mark.parametrize("interval_s", [3600, None])
def test_after_a_split_the_desk_goes_on_as_if_prices_had_always_been_so(interval_s):
    def run(before):
        desk = Desk(paper__slippage_pct=0)
        desk.given("agent", agent="paper", strategy="ema_dip")
        for bar in range(130):
            scale = before if bar < 70 else 1
            if bar == 69:
                desk.ask(size=1000, goal=0)
                desk.ask(agent="bob", size=1000, stop_loss=50 * scale, take_profit=108 * scale)
                desk.buy(Decimal(8) / scale, 100 * scale, "bob", signal=desk.facts[-1].id)
            if bar == 70:
                desk.given("split", symbol=BTC, ratio=before)
            desk.now += 3600 * 10**6
            price = round(100 + 8 * sin(bar / 5), 2) * scale
            desk.tick(price, interval_s=interval_s, volume=(8 + bar % 3) / scale)
        desk.sell(8, 100, "bob")
        return desk

    def figures(desk):
        found = regime_of(desk.fold.state, BTC)
        for outcome in desk.all("outcome"):
            found += [outcome.pnl, outcome.cost, outcome.risked or 0]
            found += [outcome.best_excursion_pct or 0, outcome.worst_excursion_pct or 0]
        return [float(figure) for figure in found]

    split, never = run(4), run(1)
    assert {(o.agent, o.shadow) for o in split.all("outcome")} >= {("ann", True), ("paper", False)}
    assert [event.kind for event in split.events] == [event.kind for event in never.events]
    assert figures(split) == pytest.approx(figures(never))


def test_a_split_restates_a_bar_that_is_still_in_doubt():
    def regime(before):
        desk = Desk()
        for bar in range(75):
            if bar == 70:
                desk.given("split", symbol=BTC, ratio=before)
            price = 1000 if bar == 69 else round(100 + sin(bar), 2)
            desk.bar(price * (before if bar < 70 else 1))
        return regime_of(desk.fold.state, BTC), len(desk.all("notice"))

    (split, notices), (never, usual) = regime(4), regime(1)
    assert (split, notices) == (pytest.approx(never), usual)


def test_a_split_that_leaves_nothing_is_rejected():
    desk = Desk()
    desk.buy("0.001", 100)
    assert only(desk.given("split", symbol=BTC, ratio="1e-18"), "rejected")
