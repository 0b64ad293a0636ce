"""Variants that follow one fold must give what a whole fold of each gives."""

import random

import pytest

from hotstove.analysis import variants
from hotstove.analysis.runs import refold
from hotstove.analysis.variants import with_variants
from hotstove.processors import wiring
from hotstove.processors.market import ticks
from hotstove.schemas.times import HOUR, MINUTE
from support.coins import MINT, OTHER, STRANGER, WALLETS, signature
from support.simulated import History

PRICED = ("BTC/USDT", "ETH/USDT", "SOL/USDT", "BNB/USDT")
TRADED = ("BTC/USDT", "ETH/USDT:USDT", "SOL/USDT")
POLICIES = [
    {"veto.enabled": False},
    {"veto.rule": "evidence", "veto.evidence_min": 3, "veto.stale_bars": 2},
    {"limits.daily_loss_pct": 1, "limits.max_exposure_pct": 40},
    {"limits.drawdown_pct": 6, "limits.max_order": 2000, "veto.rule": "audited"},
]
SETTINGS = {"market.warmup_bars": 5, "market.average": 3, "market.long_span": 6}
SETTINGS |= {"market.middle_span": 4, "veto.losses": 2, "veto.similarity": 0.2}


def trading(seed, halfway=lambda history: None, hours=120, **fill):
    """A bot asks or does not, obeys or does not, and pays no heed to gaps and wild or late bars."""
    chance, prices, held = random.Random(seed), dict.fromkeys(PRICED, 100.0), {}
    history = (
        History().add("policy", set=SETTINGS).add("instrument", symbol=PRICED[2], aliases=["SOL"])
    )
    start = history.time = history.time // HOUR * HOUR + HOUR
    for hour in range(hours):
        for symbol in chance.sample(PRICED, chance.choice((3, 4, 4))):
            was = prices[symbol]
            close = prices[symbol] = round(was * (1 + chance.gauss(0, 0.015)), 2)
            close *= chance.choices((1, 1.3, 4), (200, 2, 1))[0]
            history.time = start + hour * HOUR - chance.choice((0, 0, 0, MINUTE))
            bar = {"open": was, "price": close, "volume": chance.random(), "interval_s": 3600}
            history.add("tick", 0, symbol=symbol.replace("SOL/USDT", "SOL"), **bar)
        history.time = start + hour * HOUR
        if hour == hours // 2:
            halfway(history)
        if chance.random() < 0.6:
            continue
        symbol = chance.choice(TRADED)
        order = {"agent": "bot", "symbol": symbol, "price": prices[symbol.partition(":")[0]]}
        if side := held.pop(symbol, None):
            history.add("fill", side="sell" if side == "buy" else "buy", quantity=30, **order)
            continue
        order["side"], style = chance.choice(("buy", "buy", "sell")), chance.random()
        if style < 0.7:
            history.add("signal", id=f"s{hour}", size=round(30 * order["price"]), **order)
            order["signal"] = f"s{hour}"
        if style > 0.25:
            history.add("fill", quantity=30, **order, **fill)
            held[symbol] = order["side"]
    return history


def essentials(run):
    unseen = {"best_excursion_pct": None, "worst_excursion_pct": None}
    trades = [trade._replace(**unseen) for trade in run.outcomes]
    return run.decisions, trades, run.blind, run.cut, run.unjudged, run.is_obeyed


def followed(history, monkeypatch):
    """Checks each run against a whole fold, and gives them with the number that could follow."""
    again, whole_runs = [], variants.whole_runs
    monkeypatch.setattr(variants, "whole_runs", lambda f, p: again.extend(p) or whole_runs(f, p))
    actual, *runs = with_variants(history.facts, {}, POLICIES)
    assert actual == refold(history.facts)
    for run, policy in zip(runs, POLICIES, strict=True):
        assert essentials(run) == essentials(refold(history.facts, policy)), policy
    return runs, len(POLICIES) - len(again)


def test_followers_decide_and_earn_as_whole_folds_do(monkeypatch):
    gates = set()
    for seed in range(3):
        runs, following = followed(trading(seed), monkeypatch)
        assert following == len(POLICIES) and runs[3].cut
        gates |= {(trade.refused_by, trade.shadow) for run in runs for trade in run.outcomes}
    assert gates >= {(g, shadow) for g in ("memory_veto", "limit", "halted") for shadow in (0, 1)}


def test_a_tick_that_names_a_coin_without_its_chain_reaches_the_followers(monkeypatch):
    address = "0x" + "12" * 20
    history, pair = History().add("coin", chain="ethereum", address=address), f"{address}/USDT"
    history.add("tick", symbol=pair, price=100).ask("weak", symbol=pair, goal=0)
    runs, following = followed(history.add("tick", symbol=pair, price=80), monkeypatch)
    assert following == len(POLICIES) and "@ethereum" in runs[0].outcomes[0].symbol


def on_chain(currency):
    """A sniper's coins go by ticker or address, come and go as transfers, and cost gas."""
    chance, history = random.Random(0), History()
    rule = {"rules.young.when": "token_age < 1h or unknown", "rules.young.mode": "enforce"}
    history.add("policy", set=SETTINGS | rule | {"claims.require_confirmed": True})
    history.add("agent", agent="bot", cash=5000, currency=currency, wallets=WALLETS["ann"])
    prices, tickers = {MINT: 100.0, OTHER: 100.0, "SOL": 1.0}, {MINT: "WIF", OTHER: "BONK"}
    for step in range(150):
        coin = chance.choice((MINT, OTHER))
        name = chance.choice((coin, coin, tickers[coin]))
        quote = chance.choice(("SOL", "SOL", currency))
        order = {"agent": "bot", "symbol": f"{name}/{quote}", "price": prices[coin]}
        match chance.choice("ttttttssffmcgor"):
            case "t":
                ticked = chance.choice((coin, coin, coin, "SOL"))
                prices[ticked] = round(prices[ticked] * (1 + chance.gauss(0, 0.04)), 2)
                symbol = order["symbol"] if ticked == coin else "SOL/USDC"
                history.add("tick", 5 * MINUTE, symbol=symbol, price=prices[ticked])
            case "s":
                history.add("signal", side="buy", size=1000, **order)
            case "f":
                side, is_own = chance.choice(("buy", "sell")), chance.random() < 0.2
                terms = {"quantity": 10, "fee": 1, "fee_asset": "SOL", "self_reported": is_own}
                history.add("fill", side=side, tx=signature(step), **terms, **order)
            case "m":
                history.add("transfer", agent="bot", asset=coin, amount=chance.choice((-4, 3)))
            case "c" if step > 40:
                coin = {"address": coin, "ticker": tickers[coin], "created": "2024-01-01T03:00:00Z"}
                history.add("coin", chain="solana", **coin)
            case "g":
                history.add("income", agent="bot", asset="SOL", amount=-1)
            case "o":
                history.add("outside_buy", symbol=coin, wallet=STRANGER)
            case "r":
                history.add("chain_cursor", chain="solana", cursor=str(step))
    return history


@pytest.mark.parametrize(("currency", "able"), [("SOL", 4), ("USDC", 2)])
def test_followers_of_a_chains_facts_decide_as_whole_folds_do(currency, able, monkeypatch):
    runs, following = followed(on_chain(currency), monkeypatch)
    assert following == able
    assert {trade.refused_by for trade in runs[0].outcomes} >= {None, "rule"}


def late_fill(history):
    first = next(fact for fact in history.facts if fact.kind == "fill")
    history.facts.append(first.model_copy(update={"id": "late", "time": first.time - 1}))


def adding(kind, **fields):
    return lambda history: history.add(kind, **fields)


@pytest.mark.parametrize(
    ("halfway", "following"),
    [
        (adding("policy", set={"advisor.gate_buy": True, "market.rsi": 5}), 4),
        (adding("halt", by="owner", reason="a test"), 4),
        (adding("policy", agent="bot", set={"limits.drawdown_pct": 3}), 2),
        (adding("transfer", agent="bot", asset="BNB", amount=50), 2),
        (adding("void", ids=["policy-0"], reason="a slip"), 0),
        (adding("agent", agent="dipper", strategy="ema_dip"), 0),
        (adding("split", symbol="BTC/USDT", ratio=2), 0),
        (late_fill, 0),
    ],
)
def test_a_variant_that_cannot_follow_is_folded_whole(halfway, following, monkeypatch):
    assert followed(trading(7, halfway, hours=60), monkeypatch)[1] == following


def test_a_variant_folds_no_bar_that_cannot_matter_to_it(monkeypatch):
    history, seen, extend = History().bars(300).trade("held", 1).bars(300), [], ticks.extend_series
    monkeypatch.setattr(wiring.ticks, "extend_series", lambda *a: seen.append(1) or extend(*a))
    with_variants(history.facts, {}, POLICIES)
    assert len(seen) == 600
